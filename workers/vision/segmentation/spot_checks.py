"""Spares the network where it adds nothing: for somebody who walks alone, before a camera whose foreground is clean.

Their plain foreground stands in for the network's outline for as long as spot checks show that the two agree. Blur
makes foreground a little too fat, so it is trimmed to the area that the network gives.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.vision.segmentation.outlines import Body, Outline
from gaitid.workers.vision.segmentation.segmenter import Expected

CHECK_INTERVAL_S = 1.0
_MAX_STRAY_SHARE = 0.02
_FAINT, _MAX_FAINT_SHARE = 0.4, 0.01  # of a body's usual contrast; and of the body, that may be fainter
_EDGE_SHARE = 0.015  # of a person's height: so far, two good outlines may differ
_TRUSTED_SHARE, _CHECK_WEIGHT = 0.6, 0.15  # of the camera's recent checks, that agreed
_MAX_HIDDEN_SHARE = 0.03
# More since the last check may be a shadow, a post or company.
_MAX_HEIGHT_CHANGE, _MAX_AREA_CHANGE = 0.06, 0.25
_ZOOM = 2
_MIDDLE_LEVEL, _LEVEL_RANGE = 160.0, (110.0, 215.0)  # of 255: where the blurred foreground is cut
_LEVEL_GAIN = 200.0  # for each share of area too much


class _Check(NamedTuple):
    time_s: float
    certainty: float
    fullness: float  # area over height squared


class SpotChecks:
    def __init__(self) -> None:
        self._agreed: dict[int, _Check] = {}  # by track
        self._agreeing_share, self._level = 0.0, _MIDDLE_LEVEL

    @property
    def trusts_camera(self) -> bool:
        return self._agreeing_share > _TRUSTED_SHARE

    def stand_in(self, person: Expected, figure: Outline, time_s: float) -> Outline | None:
        """None if the network must look."""
        check = self._agreed.get(person.track)
        if not (check and self.trusts_camera and time_s - check.time_s < CHECK_INTERVAL_S):
            return None
        outline = self._trimmed(figure, person.track, check.certainty)
        heights = (outline.extent[3] - outline.extent[1]) / (person.extent[3] - person.extent[1])
        is_as_before = (
            abs(heights - 1) < _MAX_HEIGHT_CHANGE
            and abs(_fullness(figure) / check.fullness - 1) < _MAX_AREA_CHANGE
        )
        return outline if is_as_before and outline.body else None

    def compare(self, outlined: Outline, figure: Outline, difference: np.ndarray, time_s: float) -> None:
        """The network's outline of somebody who is alone, with their foreground. `difference` fills its box."""
        assert outlined.body and outlined.follows is not None
        body, track = outlined.body, outlined.follows
        agrees = (
            body.hidden_share < _MAX_HIDDEN_SHARE
            and _is_distinct(outlined, difference)
            and _stray_share(outlined, figure) < _MAX_STRAY_SHARE
        )
        self._agreeing_share += _CHECK_WEIGHT * ((1.0 if agrees else 0.0) - self._agreeing_share)
        self._agreed.pop(track, None)
        if agrees and (plain := self._trimmed(figure, track, body.certainty).body):
            self._agreed[track] = _Check(time_s, body.certainty, _fullness(figure))
            level = self._level + _LEVEL_GAIN * (_area_px(plain) / _area_px(body) - 1)
            self._level = min(max(level, _LEVEL_RANGE[0]), _LEVEL_RANGE[1])

    def keep_only(self, tracks: Collection[int]) -> None:
        """Whoever has not been alone must be checked again."""
        self._agreed = {track: check for track, check in self._agreed.items() if track in tracks}

    def _trimmed(self, figure: Outline, track: int, certainty: float) -> Outline:
        blurred = cv2.GaussianBlur(255 * figure.mask, (3, 3), 0, borderType=cv2.BORDER_CONSTANT)
        shape = (cv2.resize(blurred, None, fx=_ZOOM, fy=_ZOOM) > int(self._level)).view(np.uint8)
        x, y, width, height = cv2.boundingRect(shape)
        if not width:
            return figure
        left, top = figure.box[0] + x / _ZOOM, figure.box[1] + y / _ZOOM
        extent = left, top, left + width / _ZOOM, top + height / _ZOOM
        body = Body(shape[y : y + height, x : x + width].copy(), extent, certainty, 0.0, True)
        return Outline(figure.box, figure.mask, figure.area_px, body=body, follows=track)


def lone_figures(expected: Sequence[Expected], figures: Sequence[Outline]) -> dict[int, Outline]:
    """By track: the one figure where they are expected, if it is whole and nobody else is expected in it."""
    touched = [
        [figure for figure in figures if boxes.overlap_share(figure.box, each.extent)] for each in expected
    ]
    claims = [id(figure) for own in touched for figure in own]
    return {
        each.track: own[0]
        for each, own in zip(expected, touched, strict=True)
        if len(own) == 1 and claims.count(id(own[0])) == 1 and not (own[0].is_cut or each.unseen_s)
    }


def _is_distinct(outlined: Outline, difference: np.ndarray) -> bool:
    """Whether all of the body stands out, as a warm one does. Where a part is faint, the foreground comes and goes."""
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
    left, top, right, bottom = body.extent
    return cv2.countNonZero(body.shape) / body.shape.size * (right - left) * (bottom - top)
