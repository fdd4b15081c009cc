"""The segmenter that has a network outline each person, among what background subtraction finds.

Whoever is being followed is outlined where they are expected. What stirs elsewhere is shown to the network from
time to time, to find newcomers. What it refuses there is a shadow if somebody is near, and otherwise a figure that is
no person.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common import boxes
from gaitid.workers.common.boxes import Extent
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.networks import Network
from gaitid.workers.vision.segmentation.crops import Window, add_hint, cut_crops, read_outline
from gaitid.workers.vision.segmentation.network_inputs import HINT_SHAPE, network_inputs
from gaitid.workers.vision.segmentation.newcomers import places_to_search, unexplained
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.segmenter import Expected, Occupied, WatchedArea
from gaitid.workers.vision.segmentation.spot_checks import SpotChecks, lone_figures
from gaitid.workers.vision.segmentation.subtraction import SubtractionSegmenter

DEFAULT_NETWORK = Path(__file__).with_name("outline_network.onnx")
# Fewer than 12 outlines a second cost accuracy, so a camera at 20 fps has every frame outlined, and a faster one half.
OUTLINE_INTERVAL_S, RIG_OUTLINE_INTERVAL_S = 0.045, 0.06
_FAR_HEIGHT_PX, _FAR_INTERVAL_S = 29, 0.19  # people too small to give a cycle need only be kept track of
_SHADOW_SEARCH_INTERVAL_S = 0.29
_MAX_SEARCHES = 4  # in one frame
# The least certainty, and the most that may be hidden, to go on following somebody and to take on a newcomer.
_FOLLOWED_CERTAINTY, _FOLLOWED_HIDDEN = 0.4, 0.85
_NEWCOMER_CERTAINTY, _NEWCOMER_HIDDEN = 0.65, 0.55
_SAME_PERSON_OVERLAP = 0.6  # of two outlines, over their union
_SHRUNK_SHARE = 0.6  # of their expected height
_PART_SHARE = 0.75  # of an outline: with more of it inside a larger one, it is no person of its own
_KNOWN_SHARE = 0.6  # of a newcomer's outline: with more of it inside others', they are no newcomer
_GRAZE_ROOM, _GRAZE_HIDDEN = 0.17, 0.05  # heights from their middle to the border, and the share beyond it
_SHADOW_REACH = 0.9  # in body heights


@functools.cache
def load_network(path: Path = DEFAULT_NETWORK) -> Network:
    try:
        return Network(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not a network from `gaitid train --outlines`") from error


class LearnedSegmenter:
    def __init__(self, area: WatchedArea, network: Network, interval_s: float = OUTLINE_INTERVAL_S) -> None:
        self._usual_interval_s = interval_s
        self._area, self._network = area, network
        self._subtraction = SubtractionSegmenter(area)
        self._checks = SpotChecks()
        self._shadows: list[Outline] = []
        self._shadows_searched_s = -math.inf
        self._searches, self._interval_s = 0, interval_s

    @property
    def is_upset(self) -> bool:
        return self._subtraction.is_upset

    @property
    def background(self) -> np.ndarray | None:
        return self._subtraction.background

    def fits(self, frame: Frame) -> bool:
        return self._subtraction.fits(frame)

    @property
    def interval_s(self) -> float:
        return 0.0 if self.background is None else max(self._subtraction.interval_s, self._interval_s)

    def admit(self, frame: Frame | None) -> list[Frame]:
        return self._subtraction.admit(frame)

    def segment(self, picture: np.ndarray, time_s: float, expected: Sequence[Expected]) -> list[Outline]:
        self._shadows = []
        are_far = expected and all(each.extent[3] - each.extent[1] < _FAR_HEIGHT_PX for each in expected)
        self._interval_s = _FAR_INTERVAL_S if are_far else self._usual_interval_s
        stirring = self._subtraction.segment(picture, time_s, ())
        if self.is_upset or not (stirring or expected):
            return []
        lone, people = lone_figures(expected, stirring), []
        self._checks.keep_only(lone)
        for each in expected:
            if each.track in lone and (plain := self._checks.stand_in(each, lone[each.track], time_s)):
                people.append(plain)
                stirring.remove(lone[each.track])
        spared = {each.follows for each in people}
        for outline in self._followed(
            picture, [each for each in expected if each.track not in spared], expected
        ):
            people.append(outline)
            if outline.follows in lone:
                self._checks.compare(
                    outline, lone[outline.follows], self._difference(picture, outline), time_s
                )
        people += self._newcomers(
            picture, time_s, unexplained(stirring, people, self._area.min_area_px), people
        )
        others: list[Outline] = []
        somebody: list[Outline | Expected] = [*people, *expected]
        for figure in stirring:
            is_near_somebody = any(_is_near(figure, each) for each in somebody)
            (self._shadows if is_near_somebody else others).append(figure)
        for figure in others:
            figure.is_refused = True
        return people + others

    def learn(self, picture: np.ndarray, time_s: float, occupied: Iterable[Occupied], is_empty: bool) -> None:
        """A shadow is no more part of the empty scene than whoever casts it."""
        held = list(occupied)
        shadows = [
            Occupied(each.box, each) for each in self._shadows if any(_is_near(each, one) for one in held)
        ]
        self._subtraction.learn(picture, time_s, held + shadows, is_empty)

    def _difference(self, picture: np.ndarray, outline: Outline) -> np.ndarray:
        (left, top, right, bottom), levels = outline.box, self._subtraction.levels
        area = np.s_[top:bottom, left:right]
        return picture[area] - (levels.gain * levels.level[area] + levels.offset)

    def _followed(
        self, picture: np.ndarray, expected: list[Expected], everybody: Sequence[Expected]
    ) -> list[Outline]:
        found = self._outline(picture, [(each.extent, each) for each in expected], everybody)
        ranked = []
        for outline, each in zip(found, expected, strict=True):
            if (
                outline
                and _passes(outline, _FOLLOWED_CERTAINTY, _FOLLOWED_HIDDEN)
                and not _has_shrunk(outline, each)
            ):
                outline.follows = each.track
                ranked.append((boxes.overlap_share(outline.extent, each.extent) - each.unseen_s, outline))
        # Asked for somebody who is hidden, the network may give whoever hides them, or a part of them.
        people: list[Outline] = []
        for _, outline in sorted(ranked, key=lambda each: -each[0]):
            if not any(_overlap_share(outline, other) > _SAME_PERSON_OVERLAP for other in people):
                people.append(outline)
        return [one for one in people if not any(_is_part_of(one, other) for other in people)]

    def _newcomers(
        self, picture: np.ndarray, time_s: float, figures: list[Outline], people: list[Outline]
    ) -> list[Outline]:
        if not figures:
            return []
        if time_s - self._shadows_searched_s < _SHADOW_SEARCH_INTERVAL_S:
            figures = [figure for figure in figures if not any(_is_near(figure, each) for each in people)]
            # Where the foreground is clean, whoever is coming in can wait until they are whole.
            figures = [figure for figure in figures if not (figure.is_cut and self._checks.trusts_camera)]
        else:
            self._shadows_searched_s = time_s
        self._searches += 1
        places = places_to_search(figures, people, self._searches)[:_MAX_SEARCHES]
        known = [Expected.as_seen(each) for each in people]
        guesses = [
            each for each in self._outline(picture, [(place, None) for place in places], known) if each
        ]
        # A second look, now at the right size and place.
        asked = [
            Expected.as_seen(each) for each in guesses if _passes(each, _FOLLOWED_CERTAINTY, _FOLLOWED_HIDDEN)
        ]
        newcomers: list[Outline] = []
        for outline in self._outline(picture, [(each.extent, each) for each in asked], known):
            if outline and _passes(outline, _NEWCOMER_CERTAINTY, _NEWCOMER_HIDDEN):
                known_px = sum(_shared_px(outline, other) for other in (*people, *newcomers))
                if known_px < _KNOWN_SHARE * outline.area_px:
                    newcomers.append(outline)
        return newcomers

    def _outline(
        self, picture: np.ndarray, asked: list[tuple[Extent, Expected | None]], known: Sequence[Expected]
    ) -> list[Outline | None]:
        """For each extent, the person who is meant there, or else whoever is nearest its middle."""
        if not asked:
            return []
        levels, windows, batch = self._subtraction.levels, [Window.round(extent) for extent, _ in asked], []
        for window, (_, meant) in zip(windows, asked, strict=True):
            hints = np.zeros((2, *HINT_SHAPE), np.float32)
            if meant:
                add_hint(hints[0], window, meant.shape, meant.extent)
            for other in known:
                if other is not meant:
                    add_hint(hints[1], window, other.shape, other.extent)
            frame, background = cut_crops(picture, levels, self._area.mask, window)
            batch.append(network_inputs(frame, background, hints, least_contrast=levels.floor))
        (logits,) = self._network.run(np.array(batch))
        outlines = [
            read_outline(maps, window, picture.shape) for maps, window in zip(logits, windows, strict=True)
        ]
        for outline in filter(None, outlines):
            outline.is_cut = self._area.cuts(outline) and not _only_grazes_a_side(outline, picture.shape)
        return outlines


def _passes(outline: Outline, certainty: float, hidden_share: float) -> bool:
    return (
        outline.body is not None
        and outline.body.certainty > certainty
        and outline.body.hidden_share < hidden_share
    )


def _has_shrunk(outline: Outline, person: Expected) -> bool:
    """Nobody does so in a moment: the network has taken a part of them for the whole."""
    return outline.extent[3] - outline.extent[1] < _SHRUNK_SHARE * (person.extent[3] - person.extent[1])


def _only_grazes_a_side(outline: Outline, shape: tuple[int, ...]) -> bool:
    """The network can tell where a toe or a hand just beyond the picture is, but not how tall somebody is."""
    left, top, right, bottom = outline.box
    assert outline.body
    is_at_a_side, has_headroom = left <= 0 or right >= shape[1], top > 0 and bottom < shape[0]
    room_px = (
        min(outline.extent[0] + outline.extent[2], 2 * shape[1] - outline.extent[0] - outline.extent[2]) / 2
    )
    return (
        is_at_a_side
        and has_headroom
        and room_px > _GRAZE_ROOM * (bottom - top)
        and outline.body.hidden_share < _GRAZE_HIDDEN
    )


def _is_near(figure: Outline, person: Outline | Expected | Occupied) -> bool:
    left, top, right, bottom = person.box if isinstance(person, Occupied) else person.extent
    reach_px = _SHADOW_REACH * (bottom - top)
    a, b, c, d = figure.box
    return a < right + reach_px and left - reach_px < c and b < bottom + reach_px / 3 and top < d


def _shared_px(one: Outline, other: Outline) -> int:
    if not boxes.overlap_px(one.box, other.box):
        return 0
    shared = boxes.intersection(one.box, other.box)
    return cv2.countNonZero(one.part(shared) & other.part(shared))


def _is_part_of(one: Outline, other: Outline) -> bool:
    return one.area_px < other.area_px and _shared_px(one, other) > _PART_SHARE * one.area_px


def _overlap_share(one: Outline, other: Outline) -> float:
    shared_px = _shared_px(one, other)
    return shared_px / (one.area_px + other.area_px - shared_px)
