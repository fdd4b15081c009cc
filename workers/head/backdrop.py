"""A rig's empty scene at full size, so that the floor's pattern is not taken for a head's outline."""

import numpy as np

from workers.scene.picture import shrink_of
from workers.scene.scene import View

_REFRESH_S = 0.51


class Backdrop:
    """Whole rows are kept or refreshed, as a walker fills about the same rows in both cameras."""

    def __init__(self, view: View) -> None:
        self.pixels = np.zeros_like(view.frame.pixels)  # until a row has been seen empty
        self._refreshed_s = -np.inf

    def refresh(self, view: View) -> None:
        if abs(view.frame.time_s - self._refreshed_s) < _REFRESH_S:
            return
        self._refreshed_s, shrink = view.frame.time_s, shrink_of(view.frame)
        free = np.ones(self.pixels.shape[1], bool)
        for _, top, _, bottom in (track.box for track in view.tracks):
            margin = 5 + (bottom - top) // 3
            free[max(top - margin, 0) * shrink : (bottom + margin) * shrink] = False
        self.pixels[:, free] = view.frame.pixels[:, free]
