"""Spares the network where it adds nothing: for somebody who touches nobody, before a camera whose foreground is clean.

Their plain foreground stands in for the network's outline for as long as spot checks show that the two agree. Blur
makes foreground too fat, most of all where it is warm. So its edge is put where the contrast falls to a share of that
just inside, and the share is tuned until its area is the network's.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import (
    BOTTOM,
    CERTAINTY,
    IS_FRAMED,
    LEFT,
    MEASURE_COLUMNS,
    RIGHT,
    SILHOUETTE_HEIGHT,
    SILHOUETTE_WIDTH,
    TOP,
    Expected,
    body_of,
)
from gaitid.workers.vision.segmentation.fields import describe
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.outlines import Body, Check, Outline

CHECK_INTERVAL_S = 1.0  # for a camera. Its walkers take turns
_DOUBTED_SHARE, _DOUBTED_INTERVAL_S = 0.1, 0.25  # a camera that hardly ever agrees is seldom compared
_MAX_STRAY_SHARE = 0.02
_FAINT, _MAX_FAINT_SHARE = 0.4, 0.01  # of a body's usual contrast; and of the body, that may be fainter
_EDGE_SHARE = 0.015  # of a person's height: so far, two good outlines may differ
_TRUSTED_SHARE, _CHECK_WEIGHT = 0.6, 0.15  # of the camera's recent checks, that agreed
_MAX_HIDDEN_SHARE = 0.03
# More since the last check may be a shadow, a post or company.
_MAX_HEIGHT_CHANGE, _MAX_AREA_CHANGE = 0.06, 0.25
_TOUCHING_SHARE = 0.3  # of the smaller of two boxes
_MIDDLE_LEVEL, _LEVEL_RANGE = 0.45, (0.25, 0.75)  # that share
_LEVEL_GAIN = 0.8  # for each share of area too much
_LEAST_CONTRAST = np.float32(1e-3)  # to divide by


class SpotChecks:
    def __init__(self) -> None:
        self._agreeing_share, self._level = 0.0, _MIDDLE_LEVEL
        self._compared_s = -math.inf

    @property
    def trusts_camera(self) -> bool:
        return self._agreeing_share > _TRUSTED_SHARE

    def lone_figures(
        self, expected: Expected, figures: Sequence[Outline], time_s: float
    ) -> dict[int, Outline]:
        """By row: the one figure where they are expected, if it is whole and nobody else is expected in it."""
        is_doubted = self._agreeing_share < _DOUBTED_SHARE and time_s - self._compared_s < _DOUBTED_INTERVAL_S
        if is_doubted or not (figures and expected.bodies):
            return {}
        owned = _owned_figures(expected.places, np.array([each.box for each in figures])).tolist()
        return {row: figures[own] for row, own in enumerate(owned) if own >= 0 and not figures[own].is_cut}

    def stand_ins(
        self, expected: Expected, lone: dict[int, Outline], picture: np.ndarray, levels: Levels, time_s: float
    ) -> dict[int, Outline]:
        """By row. The network must look at the rest."""
        checks = {row: check for row in lone if (check := expected.bodies[row].check)}
        if not (checks and self.trusts_camera):
            return {}
        if time_s - self._compared_s > CHECK_INTERVAL_S:
            del checks[min(checks, key=checks.__getitem__)]
        plain = {}
        for row, check in checks.items():
            figure, earlier = lone[row], expected.bodies[row]
            body = self.trimmed(figure, picture, levels, earlier.certainty)
            if (
                abs(body.height_px / earlier.height_px - 1) < _MAX_HEIGHT_CHANGE
                and abs(_fullness(figure) / check.fullness - 1) < _MAX_AREA_CHANGE
            ):
                body.check = check
                plain[row] = Outline(figure.box, figure.mask, figure.area_px, body=body)
        return plain

    def compare(
        self, outlined: Outline, figure: Outline, picture: np.ndarray, levels: Levels, time_s: float
    ) -> None:
        """The network's outline of somebody who is alone, with their foreground. If they agree, its body says so."""
        assert outlined.body
        body, self._compared_s = outlined.body, time_s
        agrees = (
            body.hidden_share < _MAX_HIDDEN_SHARE
            and _is_distinct(outlined, picture, levels)
            and _stray_share(outlined, figure) < _MAX_STRAY_SHARE
        )
        self._agreeing_share += _CHECK_WEIGHT * ((1.0 if agrees else 0.0) - self._agreeing_share)
        if agrees:
            body.check = Check(time_s, _fullness(figure))
            excess = _area_px(self.trimmed(figure, picture, levels, 1.0)) / _area_px(body) - 1
            level = self._level + _LEVEL_GAIN * excess
            self._level = min(max(level, _LEVEL_RANGE[0]), _LEVEL_RANGE[1])

    def trimmed(self, figure: Outline, picture: np.ndarray, levels: Levels, certainty: float) -> Body:
        """It has no height, if nothing is left."""
        measures, silhouette = _trimmed(picture, levels, figure.mask, *figure.box[:2], self._level, certainty)
        return body_of(measures.tolist(), silhouette)


@kernel(fastmath=True, error_model="numpy")
def _trimmed(
    picture: np.ndarray, levels: Levels, mask: np.ndarray, left: int, top: int, level: float, certainty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The measures and the silhouette of where a mask's contrast is over this share of the highest next to it."""
    height, width = mask.shape
    stride, gain, offset = width + 2, np.float32(levels.gain), np.float32(levels.offset)
    contrast = np.zeros(
        (height + 4) * stride + 2, np.float32
    )  # padded and flat, so that each pass is one loop
    for y in range(height):
        row, seen, empty = (
            contrast[(y + 2) * stride + 2 :],
            picture[top + y, left:],
            levels.level[top + y, left:],
        )
        for x in range(width):
            row[x] = mask[y, x] * abs(np.float32(seen[x]) - gain * empty[x] - offset)
    across, field = np.empty((height + 4) * stride, np.float32), np.empty((height + 2) * stride, np.float32)
    for i in range(len(across)):
        across[i] = max(contrast[i], contrast[i + 1], contrast[i + 2], _LEAST_CONTRAST)
    own, middle, below = contrast[stride + 1 :], across[stride:], across[2 * stride :]
    for i in range(len(field)):
        field[i] = own[i] / max(across[i], middle[i], below[i]) - np.float32(level)
    measures, silhouette = np.zeros(MEASURE_COLUMNS), np.zeros(SILHOUETTE_WIDTH, np.uint64)
    describe(field.reshape(height + 2, stride), (left - 1.0, top - 1.0, 1.0), measures, silhouette)
    measures[CERTAINTY], measures[IS_FRAMED] = certainty, 1
    return measures, silhouette


@kernel()
def _owned_figures(places: np.ndarray, figures: np.ndarray) -> np.ndarray:
    """For each place, the one box that touches it and no other. -1 if there is none."""
    owned, own_counts = np.full(len(places), -1), np.zeros(len(places), np.int64)
    figure_counts = np.zeros(len(figures), np.int64)
    for row, place in enumerate(places):
        for number, box in enumerate(figures):
            width = min(place[RIGHT], box[RIGHT]) - max(place[LEFT], box[LEFT])
            height = min(place[BOTTOM], box[BOTTOM]) - max(place[TOP], box[TOP])
            own_px = (place[RIGHT] - place[LEFT]) * (place[BOTTOM] - place[TOP])
            least_px = min(own_px, (box[RIGHT] - box[LEFT]) * (box[BOTTOM] - box[TOP]))
            if width > 0 and width * height > _TOUCHING_SHARE * least_px:
                owned[row] = number
                own_counts[row] += 1
                figure_counts[number] += 1
    for row in range(len(places)):
        if own_counts[row] != 1 or figure_counts[owned[row]] != 1:
            owned[row] = -1
    return owned


def _is_distinct(outlined: Outline, picture: np.ndarray, levels: Levels) -> bool:
    """Whether all of the body stands out, as a warm one does. Where a part is faint, the foreground comes and goes."""
    left, top, right, bottom = outlined.box
    area = np.s_[top:bottom, left:right]
    difference = picture[area] - (levels.gain * levels.level[area] + levels.offset)
    inside = difference[cv2.erode(outlined.mask, np.ones((3, 3), np.uint8), borderValue=(0,)).view(bool)]
    usual = float(inside.mean()) if inside.size else 0.0
    return int(np.count_nonzero(inside * usual <= _FAINT * usual**2)) < _MAX_FAINT_SHARE * inside.size


def _stray_share(outlined: Outline, figure: Outline) -> float:
    """How much of either lies beyond the edge of the other, as a shadow or a lost limb does."""
    left, top, right, bottom = boxes.union([outlined.box, figure.box])
    one, other = np.zeros((2, bottom - top, right - left), np.uint8)
    outlined.paint(one, left, top)
    figure.paint(other, left, top)
    edge = np.ones((2 * max(1, round(_EDGE_SHARE * outlined.height_px)) + 1,) * 2, np.uint8)
    strays = (one > cv2.dilate(other, edge)) | (other > cv2.dilate(one, edge))
    return int(np.count_nonzero(strays)) / outlined.area_px


def _fullness(figure: Outline) -> float:
    return figure.area_px / figure.height_px**2


def _area_px(body: Body) -> float:
    return int(np.bitwise_count(body.silhouette).sum()) * (body.height_px / SILHOUETTE_HEIGHT) ** 2
