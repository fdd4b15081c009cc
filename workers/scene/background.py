"""What the empty scene looks like, and how far each pixel strays from it by chance."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from workers.bus.messages import Box
from workers.scene import boxes
from workers.scene.blobs import Blob, blobs_from
from workers.scene.ghosts import attached_ghosts
from workers.scene.learning import FROZEN, fit_levels, hold, learn, median_of
from workers.scene.pieces import MIN_ACTIVE_CELLS
from workers.scene.segmentation import mark_cells, segment

MIN_THRESHOLD_COUNTS = 6.0  # compressed video shows no noise at all until the next key frame
LEVEL_TIME_S = 0.8
NOISE_TIME_S = 3.0
UPDATE_INTERVAL_S = 0.11
_PRIMING_SAMPLES = 9
_UPSET_SHARE, _FITTING_SHARE = 0.5, 0.12  # of the picture, differing from the background
_SQUARE = np.ones((3, 3), np.uint8)


class Background:
    """One level and one deviation per pixel, under a gain and offset that are fitted to every frame."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        """Start from the median of some frames, which leaves out whoever walks through them."""
        height, width = frames[0].shape
        self._cell_px = max(2, round(min(height, width) / 60))
        self._cells = np.empty((height // self._cell_px, width // self._cell_px), np.uint8)
        self._held = np.zeros((height, width), np.uint8)
        self._updated_s: float | None = None
        self._gain, self._offset = 1.0, 0.0

        picks = np.linspace(0, len(frames) - 1, min(len(frames), _PRIMING_SAMPLES)).astype(int)
        samples = [frames[index].astype(np.float32) for index in picks]
        middle = samples[len(samples) // 2].copy()
        for sample in samples:
            gain, offset = fit_levels(sample, middle, self._held)
            sample -= offset
            sample /= gain
        self.level = median_of(samples)
        spread = median_of([np.abs(sample - self.level) for sample in samples])
        typical = float(np.median(spread[::4, ::4]))
        self.deviation = np.clip(1.3 * cv2.blur(spread, (3, 3)), typical, 3 * typical + 1)
        darkest, brightest = np.percentile(self.level[::4, ::4], [2, 98])
        self._floor = max(MIN_THRESHOLD_COUNTS, 0.025 * float(brightest - darkest))

    def blobs(
        self, pixels: np.ndarray, earlier: np.ndarray | None, watched: np.ndarray, min_area_px: int
    ) -> list[Blob] | None:
        """The figures in a frame, or None if most of it has changed. With an earlier frame, ghosts are forgotten."""
        active = self._mark(pixels, watched)
        if active > _UPSET_SHARE * self._cells.size:
            return None
        if active < MIN_ACTIVE_CELLS:
            return []
        frames: Any = pixels, pixels if earlier is None else earlier, earlier is not None
        model: Any = self.level, self.deviation, self._gain, self._offset, self._floor
        grid: Any = self._cells, self._cell_px, watched, min_area_px
        return blobs_from(*segment(*frames, *model, *grid))

    def fits(self, pixels: np.ndarray, watched: np.ndarray) -> bool:
        """Whether a frame differs by no more than a walker or two would explain."""
        return self._mark(pixels, watched) < _FITTING_SHARE * self._cells.size

    def _mark(self, pixels: np.ndarray, watched: np.ndarray) -> int:
        if not pixels.shape == watched.shape == self.level.shape:
            raise ValueError("the frame and the mask must fit the background")
        self._gain, self._offset = gain, offset = fit_levels(pixels, self.level, self._held)
        return mark_cells(
            pixels, self.level, self.deviation, gain, offset, self._floor, self._cell_px, watched, self._cells
        )

    def erase_attached_ghosts(self, pixels: np.ndarray, earlier: np.ndarray, blob: Blob) -> None:
        for mask in attached_ghosts(pixels, earlier, self.level, self._gain, self._floor, blob):
            self._absorb(pixels, blob.box, mask)

    def _absorb(self, pixels: np.ndarray, box: Box, mask: np.ndarray) -> None:
        left, top, right, bottom = boxes.padded(box, 1, pixels.shape)
        where = cv2.copyMakeBorder(
            mask, box[1] - top, bottom - box[3], box[0] - left, right - box[2], cv2.BORDER_CONSTANT
        )
        area = np.s_[top:bottom, left:right]
        np.copyto(
            self.level[area], (pixels[area] - self._offset) / self._gain, where=cv2.dilate(where, _SQUARE) > 0
        )

    def update(self, pixels: np.ndarray, time_s: float, people: Iterable[tuple[Box, Blob | None]]) -> None:
        """Learn from the frame: slowly in the boxes round people, and not at all under their blobs."""
        if self._updated_s is None:
            self._updated_s = time_s
        elapsed_s = time_s - self._updated_s
        if elapsed_s < UPDATE_INTERVAL_S:
            return
        self._updated_s = time_s
        self._held[:] = 0
        for box, blob in people:
            if blob is None:
                self._held[box[1] : box[3], box[0] : box[2]] = FROZEN
            else:
                hold(self._held, box, blob.mask, blob.box[0], blob.box[1])
        level_rate, noise_rate = (min(0.5, elapsed_s / span_s) for span_s in (LEVEL_TIME_S, NOISE_TIME_S))
        learn(
            pixels,
            self.level,
            self.deviation,
            self._held,
            self._gain,
            self._offset,
            self._floor,
            level_rate,
            noise_rate,
        )
        self._gain, self._offset = 1.0, 0.0
