"""Notices that a camera has been moved, by following the fixed corners of its first picture into later ones."""

import math

import cv2
import numpy as np

from gaitid.workers.bus.messages import CameraMessage, Stride, TimeMark, TrackEnd
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.tracking.analyser import TrackedFrame

# How far it may move, as a share of the picture's width. A rig's is a fifth of a degree, or 13 mm of height at 4 m.
CAMERA_TOLERANCE, RIG_TOLERANCE = 0.03, 0.003
_INTERVAL_S = just_over(5.0)
_MAX_WIDTH_PX = 256
_MIN_CORNERS, _MAX_CORNERS = 8, 48
_WINDOW_PX = (15, 15)
_ALIKE_SHARE = 0.7  # of the contrast: a corner that differs by more has not been found
_OTHER_VIEW_SHARE = 0.1  # of the corners: with fewer in their places, this is another view


class MovementMonitor:
    def __init__(self, tolerance: float, landmarks: np.ndarray | None) -> None:
        self.has_moved = False
        self.landmarks: np.ndarray | None = None  # a small edge map of the empty scene
        self._tolerance = tolerance
        self._corners: np.ndarray = np.empty((0, 1, 2), np.float32)
        self._latest: TrackedFrame | None = None
        self._checked_s = -math.inf
        if landmarks is not None:
            self._adopt(landmarks)

    def note(self, seen: TrackedFrame) -> None:
        self._latest = seen
        if abs(seen.frame.time_s - self._checked_s) > _INTERVAL_S:
            self.check()

    def check(self) -> None:
        """Brings `has_moved` up to the latest frame."""
        seen = self._latest
        if seen is None or seen.background is None or seen.frame.time_s == self._checked_s:
            return
        self._checked_s, edges = seen.frame.time_s, _edges(seen.picture)
        if self.landmarks is None or self.landmarks.shape != edges.shape:
            self._adopt(_edges(seen.background))
        else:
            self.has_moved = self._differs(self.landmarks, edges)

    def _adopt(self, edges: np.ndarray) -> None:
        corners = cv2.goodFeaturesToTrack(edges, _MAX_CORNERS, 0.05, edges.shape[1] / 16, blockSize=7)
        self.landmarks, self.has_moved = None, False
        if corners is not None and len(corners) >= _MIN_CORNERS:
            self.landmarks, self._corners = edges, corners

    def _differs(self, landmarks: np.ndarray, edges: np.ndarray) -> bool:
        """Walkers and shadows disturb some corners; only the camera can move nearly all of them."""
        found, tracked, errors = cv2.calcOpticalFlowPyrLK(
            landmarks, edges, self._corners, self._corners.copy(), winSize=_WINDOW_PX, maxLevel=2
        )
        least_contrast = _ALIKE_SHARE * cv2.meanStdDev(landmarks)[1].item()
        is_same = (tracked.ravel() > 0) & (errors.ravel() < least_contrast)
        is_far = np.linalg.norm(found - self._corners, axis=2).ravel() > self._tolerance * edges.shape[1]
        stayed, moved = np.count_nonzero(is_same & ~is_far), np.count_nonzero(is_same & is_far)
        is_other_view = (
            stayed < _OTHER_VIEW_SHARE * len(found) and cv2.meanStdDev(edges)[1].item() > least_contrast
        )
        return bool((moved >= _MIN_CORNERS / 2 and moved > 2 * stayed) or is_other_view)


def without_measurements(messages: list[CameraMessage], is_rig: bool) -> list[CameraMessage]:
    """Less all that rests on the calibration of a camera that has moved."""
    for message in messages:
        if isinstance(message, TimeMark):
            for place in message.positions:
                place.floor_m = None
        elif isinstance(message, TrackEnd) and is_rig and not message.reason:
            message.reason = "camera moved"
    return [message for message in messages if not isinstance(message, Stride)]


def _edges(picture: np.ndarray) -> np.ndarray:
    """Detail alone, at one strength whatever the gain and the lighting."""
    small: np.ndarray = picture.astype(np.float32)
    while small.shape[1] > _MAX_WIDTH_PX:
        small = cv2.pyrDown(small)
    small = cv2.blur(small, (3, 3))
    detail = small - cv2.blur(small, (13, 13))
    strength = cv2.blur(np.abs(detail), (31, 31))
    return cv2.convertScaleAbs(
        detail / (strength + np.float32(0.3 * strength.mean() + 0.3)), alpha=40, beta=128
    )
