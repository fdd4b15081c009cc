"""Notices a jump in a figure's place, direction or height that no walker can make.

A camera that records only on motion, or a stream that is spliced, can put one walker where another was a frame ago,
and the tracker then follows on. A few sights on each side are compared, so that one bad outline is no jump.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2

from gaitid.workers.vision.segmentation.outlines import Outline

_SIGHTS_EACH_SIDE = 3
_MIDDLE = _SIGHTS_EACH_SIDE // 2
_SIGHT_INTERVAL_S = 0.055  # or more; over less, a speed is mostly noise
# In body heights. Walking is 0.5 to 0.9 a second, and whoever turns round slows down first.
_REVERSAL_HEIGHTS_PER_S = 0.4
_REVERSAL_HEIGHTS_PER_S2 = 2.8  # about 5 m/s²; a turn of 0.5 m radius at full pace takes 3.6
_LEAP_HEIGHTS = 0.25  # beyond where their speed could take them; a step is about 0.4
# A stride changes a height by up to 5%, and coming nearer changes it evenly.
_HEIGHT_STEP_SHARE, _HEIGHT_STEP_SPREADS = 0.08, 3
_MAX_HIDDEN_SHARE, _MIN_CERTAINTY = 0.03, 0.8  # of an outline whose height is believed


class Jump(NamedTuple):
    since_s: float  # the last sight before it
    is_certain: bool  # a jump in height alone is not, as a shadow may have joined the outline


class _Sight(NamedTuple):
    time_s: float
    trunk_x_px: float
    height_px: float
    is_height_sure: bool


class JumpDetector:
    """For one track."""

    def __init__(self, max_gap_s: float) -> None:
        """Sights are not compared across a longer gap, in which a walker can do anything."""
        self._max_gap_s = max_gap_s
        self._sights: deque[_Sight] = deque(maxlen=2 * _SIGHTS_EACH_SIDE)
        self._offered_s = -math.inf

    def add(self, outline: Outline, time_s: float) -> Jump | None:
        """Takes the outlines that show the figure clearly. A jump is told two sights after it."""
        sights = self._sights
        if time_s - self._offered_s > self._max_gap_s:
            sights.clear()
        self._offered_s = time_s
        if sights and time_s - sights[-1].time_s < _SIGHT_INTERVAL_S:
            return None
        if sight := _sight_of(outline, time_s):
            sights.append(sight)
        if len(sights) < 2 * _SIGHTS_EACH_SIDE:
            return None
        recent = list(sights)
        before, after = recent[:_SIGHTS_EACH_SIDE], recent[_SIGHTS_EACH_SIDE:]
        is_certain = _reverses(before, after) or _leaps(before, after)
        if not (is_certain or _changes_height(before, after)):
            return None
        return Jump(before[-1].time_s, is_certain)


def _sight_of(outline: Outline, time_s: float) -> _Sight | None:
    """The upper half gives the place, as the legs swing the middle of the whole to and fro."""
    if body := outline.body:
        is_height_sure = body.hidden_share < _MAX_HIDDEN_SHARE and body.certainty > _MIN_CERTAINTY
        return _Sight(time_s, body.trunk_x_px, body.height_px, is_height_sure)
    moments = cv2.moments(outline.mask[: outline.height_px // 2 + 1])
    if not moments["m00"]:
        return None
    return _Sight(time_s, outline.box[0] + moments["m10"] / moments["m00"], outline.height_px, False)


def _reverses(before: Sequence[_Sight], after: Sequence[_Sight]) -> bool:
    old, new = _heights_per_s(before), _heights_per_s(after)
    if old * new >= 0 or min(abs(old), abs(new)) < _REVERSAL_HEIGHTS_PER_S:
        return False
    return abs(new - old) / (after[_MIDDLE].time_s - before[_MIDDLE].time_s) > _REVERSAL_HEIGHTS_PER_S2


def _leaps(before: Sequence[_Sight], after: Sequence[_Sight]) -> bool:
    last, first = before[-1], after[0]
    moved_heights = abs(first.trunk_x_px - last.trunk_x_px) / max(last.height_px, first.height_px)
    fastest = max(abs(_heights_per_s(before)), abs(_heights_per_s(after)))
    return moved_heights > fastest * (first.time_s - last.time_s) + _LEAP_HEIGHTS


def _heights_per_s(sights: Sequence[_Sight]) -> float:
    first, last = sights[0], sights[-1]
    return (last.trunk_x_px - first.trunk_x_px) / (last.time_s - first.time_s) / last.height_px


def _changes_height(before: Sequence[_Sight], after: Sequence[_Sight]) -> bool:
    if not all(sight.is_height_sure for sight in (*before, *after)):
        return False
    old_px, new_px = (sorted(sight.height_px for sight in side) for side in (before, after))
    step_px = abs(new_px[_MIDDLE] - old_px[_MIDDLE])
    spread_px = max(old_px[-1] - old_px[0], new_px[-1] - new_px[0])
    return step_px > max(_HEIGHT_STEP_SHARE * old_px[_MIDDLE], _HEIGHT_STEP_SPREADS * spread_px)
