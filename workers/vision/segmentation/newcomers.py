"""Where in the foreground to look for people who are not yet followed."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.boxes import Box, Extent
from gaitid.workers.vision.segmentation.outlines import Outline, find_outlines

MIN_HEIGHT_PX = 16
_MARGIN_SHARE = 0.04  # of a person's height: foreground so near their outline is their blurred edge
_LEAST_SHARE = 0.12  # of a person's area: less than this beside them is not worth a look
_GROUP_WIDTH = 0.6  # of its height: a wider figure may be several people
_SIZES = (1.0, 0.7, 1.0, 1.5)  # in turn, of a figure's height: it may be two people in file, or half of one
_NEAR_REACH = 0.9  # in body heights: so far a shadow may lie
_NEAR_INTERVAL_S = 0.29  # between searches beside people, where it is mostly their shadows that stir
_REFUSED_INTERVAL_S, _SAME_FIGURE_OVERLAP = 0.29, 0.6  # and of a figure that has been tried at every size
_MAX_SEARCHES = 4  # in one frame
_DOUBTFUL_CERTAINTY, _ENTRY_REACH = 0.85, 0.6  # the second in their heights, from a side
_DROPS_TO_FEET = (0.45, 2.3)  # the least and the most, in heights of what was taken for the person


class Searches:
    """For one camera."""

    def __init__(self, min_area_px: int) -> None:
        self._min_area_px, self._turn = min_area_px, 0
        self._near_s = -math.inf
        self._tried: list[tuple[Box, int, float]] = []  # the last frame's figures, how often, and when last

    def places(
        self,
        figures: list[Outline],
        people: list[Outline],
        extents: Sequence[Extent],
        time_s: float,
        is_survey: bool,
        is_clean: bool,
    ) -> list[tuple[float, ...]]:
        """`people` were outlined in this frame, as everybody is in a survey. `extents` are where anybody may be."""
        if is_survey and time_s - self._near_s >= _NEAR_INTERVAL_S:
            self._near_s, figures = time_s, _unexplained(figures, people, self._min_area_px)
        else:
            figures = [one for one in figures if not any(is_near(one.box, each) for each in extents)]
            # Where the foreground is clean, whoever is coming in can wait until they are whole.
            figures = self._not_lately_refused(
                [each for each in figures if not (each.is_cut and is_clean)], time_s
            )
        self._turn += bool(figures)
        return _places_to_search(figures, people, self._turn)[:_MAX_SEARCHES]

    def _not_lately_refused(self, figures: list[Outline], time_s: float) -> list[Outline]:
        earlier, self._tried, due = self._tried, [], []
        for figure in figures:
            same = (
                each for each in earlier if boxes.overlap_share(each[0], figure.box) > _SAME_FIGURE_OVERLAP
            )
            _, tries, tried_s = next(same, (figure.box, 0, time_s))
            if tries < len(_SIZES) or time_s - tried_s > _REFUSED_INTERVAL_S:
                tries, tried_s = tries + 1, time_s
                due.append(figure)
            self._tried.append((figure.box, tries, tried_s))
        return due


def is_near(box: Box, person: Extent) -> bool:
    left, top, right, bottom = person
    reach_px = _NEAR_REACH * (bottom - top)
    return (
        box[0] < right + reach_px
        and left - reach_px < box[2]
        and box[1] < bottom + reach_px / 3
        and top < box[3]
    )


def place_of_whole(
    person: Outline, people: list[Outline], figures: list[Outline], width_px: int
) -> tuple[float, ...] | None:
    """As somebody slides in at a side, their upper body may pass for a small person, with the feet far below.

    Further in, it is likelier to be two people in file.
    """
    left, top, right, bottom = person.box
    is_at_a_side = min(left, width_px - right) < _ENTRY_REACH * person.height_px
    if not (is_at_a_side and person.body and person.body.certainty <= _DOUBTFUL_CERTAINTY):
        return None
    nearest_px, farthest_px = (bottom + drop * person.height_px for drop in _DROPS_TO_FEET)
    feet_px = [
        each.box[3]
        for each in figures
        if each.box[0] < right
        and left < each.box[2]
        and nearest_px < each.box[3] < farthest_px
        and not any(boxes.overlap_px(each.box, other.box) for other in people if other is not person)
    ]
    return _place_under((left + right) / 2, top, max(feet_px) - top) if feet_px else None


def _unexplained(figures: list[Outline], people: list[Outline], min_area_px: int) -> list[Outline]:
    """What is left of the foreground without these people."""
    left_over = []
    for figure in figures:
        inside = [each for each in people if boxes.overlap_px(each.box, figure.box)]
        if not inside:
            left_over.append(figure)
            continue
        covered = np.zeros_like(figure.mask)
        for person in inside:
            left, top, right, bottom = shared = boxes.intersection(person.box, figure.box)
            x, y = figure.box[:2]
            covered[top - y : bottom - y, left - x : right - x] |= person.part(shared)
        margin_px = 1 + round(_MARGIN_SHARE * max(each.height_px for each in inside))
        rest = figure.mask > cv2.dilate(covered, np.ones((2 * margin_px + 1,) * 2, np.uint8))
        least_px = max(min_area_px, round(_LEAST_SHARE * min(each.area_px for each in inside)))
        if np.count_nonzero(rest) >= least_px:
            left_over += [
                each.shifted(*figure.box[:2]) for each in find_outlines(rest.view(np.uint8), least_px)
            ]
    return left_over


def _places_to_search(figures: list[Outline], people: list[Outline], turn: int) -> list[tuple[float, ...]]:
    """Where a person might stand, the likeliest first. Each turn tries others, as any one may miss."""
    places: list[tuple[float, ...]] = []
    for figure in sorted(figures, key=lambda each: -each.area_px):
        beside = [
            each.extent[3] - each.extent[1] for each in people if boxes.overlap_px(each.box, figure.box)
        ]
        height_px = figure.height_px * _SIZES[turn % len(_SIZES)]
        if beside and turn % 2:  # what shows of somebody behind them is only their upper part
            height_px = max(height_px, 0.85 * min(beside))
        if height_px >= MIN_HEIGHT_PX:
            places.append(_place_under(*_a_head_of(figure, turn), height_px))
    return places


def _place_under(x: float, top: float, height_px: float) -> tuple[float, ...]:
    return x - 1, top, x + 1, top + height_px, x


def _a_head_of(figure: Outline, turn: int) -> tuple[float, float]:
    """The middle of a figure's upper half, and its top. A wide figure is taken a slice at a time."""
    slices = max(1, round(figure.width_px / (_GROUP_WIDTH * figure.height_px) + 0.3))
    first = (turn // len(_SIZES) + turn) % slices * figure.width_px // slices
    part = figure.mask[:, first : first + max(1, figure.width_px // slices)]
    top = int(part.any(axis=1).argmax())
    counts = part[top : top + 1 + (len(part) - top) // 2].sum(axis=0) + 1e-6
    return figure.box[0] + first + float(counts @ np.arange(len(counts)) / counts.sum()) + 0.5, figure.box[
        1
    ] + top
