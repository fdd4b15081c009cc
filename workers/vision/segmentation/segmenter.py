"""What every way of finding figures offers, and the part of the picture that it looks at."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.boxes import Box
from gaitid.workers.vision.segmentation.detections import Expected
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.picture import picture_of, scale_of

Polygon = Sequence[tuple[float, float]]
FAR_HEIGHT_PX = 29  # too small to give a cycle
SURVEY_INTERVAL_S = 0.19  # between outlines of those who need only be followed
_PIXELS_PER_SPECK = 3000  # a figure smaller than this share of the picture is noise
_LEAST_AREA_PX = 8
_SQUARE = np.ones((3, 3), np.uint8)


class Occupied(NamedTuple):
    """Where somebody is, and so where the background must not be learnt."""

    box: Box
    outline: Outline | None  # None while they are merged with somebody else


class Segmenter(Protocol):
    """For one scene. When the scene is no longer the same, a new segmenter is made."""

    @property
    def is_upset(self) -> bool:
        """Whether so much changed in the last frame that this is another scene."""

    @property
    def background(self) -> np.ndarray | None: ...

    def fits(self, frame: Frame) -> bool:
        """Whether a frame after a break still shows this scene."""

    @property
    def interval_s(self) -> float:
        """A frame that comes sooner after the last one to be segmented would tell too little that is new."""

    def admit(self, frame: Frame | None) -> list[Frame]:
        """The frames to segment now. It may hold some back at first, until it is given None."""

    def segment(self, picture: np.ndarray, time_s: float, expected: Expected) -> list[Outline]: ...

    def learn(self, picture: np.ndarray, time_s: float, occupied: Iterable[Occupied], is_empty: bool) -> None:
        """Called after each `segment`, once it is known where people are."""


class WatchedArea:
    """The picture, less its ignore-masks."""

    def __init__(self, first: Frame, ignore: Sequence[Polygon]) -> None:
        self.mask: np.ndarray = np.ones(picture_of(first).shape, np.uint8)
        self.min_area_px = max(_LEAST_AREA_PX, self.mask.size // _PIXELS_PER_SPECK)
        self._has_holes = bool(ignore)
        for polygon in ignore:
            cv2.fillPoly(self.mask, [np.round(np.divide(polygon, scale_of(first))).astype(np.int32)], 0)

    def cuts(self, outline: Outline) -> bool:
        left, top, right, bottom = outline.box
        if left <= 0 or top <= 0 or right >= self.mask.shape[1] or bottom >= self.mask.shape[0]:
            return True
        if not self._has_holes:
            return False
        ignored = 1 - self.mask[top - 1 : bottom + 1, left - 1 : right + 1]
        return bool((cv2.dilate(ignored, _SQUARE)[1:-1, 1:-1] & outline.mask).any())
