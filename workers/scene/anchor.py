"""Notices that a camera has been moved, by holding its pictures against the fixed corners of its first."""

import cv2
import numpy as np

_MAX_WIDTH_PX = 256
_MIN_CORNERS = 8
_WINDOW_PX = (15, 15)


class Anchor:
    def __init__(self, tolerance_share: float) -> None:
        """The tolerance is a share of the picture's width."""
        self._tolerance_share = tolerance_share
        self._reference: np.ndarray | None = None
        self._corners: np.ndarray = np.empty((0, 1, 2), np.float32)

    @property
    def reference(self) -> np.ndarray | None:
        """A small edge map of the empty scene. Set it to carry one over a restart."""
        return self._reference

    @reference.setter
    def reference(self, edges: np.ndarray | None) -> None:
        self._reference = None
        if edges is not None:
            corners = cv2.goodFeaturesToTrack(edges, 48, 0.05, edges.shape[1] / 16, blockSize=7)
            if corners is not None and len(corners) >= _MIN_CORNERS:
                self._reference, self._corners = edges, corners

    def has_moved(self, picture: np.ndarray, background: np.ndarray) -> bool:
        """Walkers and shadows disturb some corners; only the camera can move nearly all of them."""
        edges = _edges(picture)
        if self._reference is None or self._reference.shape != edges.shape:
            self.reference = _edges(background)
            return False
        found, tracked, errors = cv2.calcOpticalFlowPyrLK(
            self._reference, edges, self._corners, self._corners.copy(), winSize=_WINDOW_PX, maxLevel=2
        )
        contrast = cv2.meanStdDev(self._reference)[1].item()
        is_same = (tracked.ravel() > 0) & (errors.ravel() < 0.7 * contrast)
        is_far = (
            np.linalg.norm(found - self._corners, axis=2).ravel() > self._tolerance_share * edges.shape[1]
        )
        stayed, moved = (is_same & ~is_far).sum(), (is_same & is_far).sum()
        is_other_view = stayed < 0.1 * len(found) and cv2.meanStdDev(edges)[1].item() > 0.7 * contrast
        return bool((moved >= _MIN_CORNERS / 2 and moved > 2 * stayed) or is_other_view)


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
