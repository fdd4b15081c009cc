"""A rig's empty scene at full size, so that the floor's pattern is not taken for a head's outline."""

import cv2
import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.head.vertex import Pair
from gaitid.workers.vision.segmentation.picture import shrink_of
from gaitid.workers.vision.tracking.analyser import TrackedFrame

_REFRESH_S = just_over(0.5)
_NEW_SHARE = 0.4
_MARGIN_PX, _MARGIN_SHARE = 5, 3  # round a track: so many pixels, and a third of its height


class Backdrop:
    """Whole rows are kept or refreshed, as a walker fills about the same rows in both cameras."""

    def __init__(self) -> None:
        self._pixels = np.zeros(0)
        self._is_known = np.zeros(0, bool)  # by row
        self._refreshed_s = -np.inf

    def pair_of(self, frame: Frame) -> Pair:
        if (self._pixels.shape, self._pixels.dtype) != (frame.pixels.shape, frame.pixels.dtype):
            self._pixels = np.zeros_like(frame.pixels)
            self._is_known = np.zeros(frame.pixels.shape[1], bool)
        return Pair(frame.pixels, self._pixels)

    def refresh(self, seen: TrackedFrame) -> None:
        if abs(seen.frame.time_s - self._refreshed_s) < _REFRESH_S:
            return
        self._refreshed_s, shrink = seen.frame.time_s, shrink_of(seen.frame)
        images, backdrops = self.pair_of(seen.frame)
        is_free = np.ones(images.shape[1], bool)
        for _, top, _, bottom in (track.box for track in seen.tracks):
            margin = _MARGIN_PX + (bottom - top) // _MARGIN_SHARE
            is_free[max(top - margin, 0) * shrink : (bottom + margin) * shrink] = False
        # A share of each new picture, which thins the noise. A row that has never been seen is taken whole.
        backdrops[:, is_free & ~self._is_known] = images[:, is_free & ~self._is_known]
        for image, backdrop in zip(images, backdrops, strict=True):
            backdrop[is_free] = cv2.addWeighted(backdrop, 1 - _NEW_SHARE, image, _NEW_SHARE, 0)[is_free]
        self._is_known |= is_free
