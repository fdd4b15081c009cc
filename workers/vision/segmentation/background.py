"""What the empty scene looks like, and how far each pixel strays from it by chance.

One running mean and one mean absolute deviation for each pixel, after Wren et al., Pfinder (1997). A pixel is
foreground where |frame - (gain * level + offset)| > max(3.5 * deviation, floor).
The gain and offset are fitted to every frame.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.boxes import Box
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.foreground import Grid, mark_cells, segment
from gaitid.workers.vision.segmentation.ghosts import attached_ghosts
from gaitid.workers.vision.segmentation.learning import FROZEN, Levels, fit_levels, hold, learn, median_of
from gaitid.workers.vision.segmentation.outlines import Outline, outlines_from
from gaitid.workers.vision.segmentation.pieces import MIN_ACTIVE_CELLS
from gaitid.workers.vision.segmentation.segmenter import Occupied, WatchedArea

MIN_THRESHOLD_COUNTS = 6.0  # compressed video shows no noise at all until the next key frame
LEVEL_TIME_S = 0.8
NOISE_TIME_S = 3.0
UPDATE_INTERVAL_S = just_over(0.1)
_CELLS_ACROSS = 60  # the picture's shorter side
_PRIMING_SAMPLES = 9
_MEAN_OVER_MEDIAN = 1.3  # of absolute deviations, in so few samples
_RANGE_SHARE = 0.025  # of the scene's range of levels; a smaller difference is never foreground
_UPSET_SHARE, _FITTING_SHARE = 0.5, 0.12  # of the picture, differing from the background
_PEOPLED_UPSET_SHARE = 0.75  # somebody near, with their shadows, may cover half of it
_SQUARE = np.ones((3, 3), np.uint8)


class Background:
    def __init__(self, frames: Sequence[np.ndarray], area: WatchedArea) -> None:
        """Start from the median of some frames, which leaves out whoever walks through them."""
        height, width = frames[0].shape
        cell_px = max(2, round(min(height, width) / _CELLS_ACROSS))
        self._grid = Grid(
            np.empty((height // cell_px, width // cell_px), np.uint8), cell_px, area.mask, area.min_area_px
        )
        self._held = np.zeros((height, width), np.uint8)
        self._updated_s: float | None = None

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
        self._deviation = np.clip(_MEAN_OVER_MEDIAN * cv2.blur(spread, (3, 3)), typical, 3 * typical + 1)
        darkest, brightest = np.percentile(self.level[::4, ::4], [2, 98])
        self._floor = max(MIN_THRESHOLD_COUNTS, _RANGE_SHARE * float(brightest - darkest))
        # As fitted to the last frame.
        self.levels = Levels(self.level, self._deviation, 1.0, 0.0, self._floor)

    def outlines(
        self, pixels: np.ndarray, earlier: np.ndarray | None, has_people: bool
    ) -> list[Outline] | None:
        """The figures in a frame, or None if most of it has changed. With an earlier frame, ghosts are forgotten."""
        active = self._mark(pixels)
        if active > (_PEOPLED_UPSET_SHARE if has_people else _UPSET_SHARE) * self._grid.cells.size:
            return None
        if active < MIN_ACTIVE_CELLS:
            return []
        seeks_ghosts = earlier is not None
        return outlines_from(
            *segment(pixels, pixels if earlier is None else earlier, seeks_ghosts, self.levels, self._grid)
        )

    def fits(self, pixels: np.ndarray) -> bool:
        """Whether a frame differs by no more than a walker or two would explain."""
        return self._mark(pixels) < _FITTING_SHARE * self._grid.cells.size

    def erase_attached_ghosts(self, pixels: np.ndarray, earlier: np.ndarray, outline: Outline) -> None:
        for mask in attached_ghosts(pixels, earlier, self.levels, outline):
            self._absorb(pixels, outline.box, mask)

    def update(self, pixels: np.ndarray, time_s: float, occupied: Iterable[Occupied]) -> None:
        """Learn from the frame: slowly in the boxes round people, and not at all under their outlines."""
        if self._updated_s is None:
            self._updated_s = time_s
        elapsed_s = time_s - self._updated_s
        if elapsed_s < UPDATE_INTERVAL_S:
            return
        self._updated_s = time_s
        self._held[:] = 0
        for box, outline in occupied:
            if outline is None:
                self._held[box[1] : box[3], box[0] : box[2]] = FROZEN
            else:
                hold(self._held, box, outline.mask, outline.box[0], outline.box[1])
        level_rate, noise_rate = (min(0.5, elapsed_s / span_s) for span_s in (LEVEL_TIME_S, NOISE_TIME_S))
        learn(pixels, self.levels, self._held, level_rate, noise_rate)

    def _mark(self, pixels: np.ndarray) -> int:
        if pixels.shape != self.level.shape:
            raise ValueError("the frame must fit the background")
        self.levels = Levels(
            self.level, self._deviation, *fit_levels(pixels, self.level, self._held), self._floor
        )
        return mark_cells(pixels, self.levels, self._grid)

    def _absorb(self, pixels: np.ndarray, box: Box, mask: np.ndarray) -> None:
        left, top, right, bottom = boxes.padded(box, 1, pixels.shape)
        where = cv2.copyMakeBorder(
            mask, box[1] - top, bottom - box[3], box[0] - left, right - box[2], cv2.BORDER_CONSTANT
        )
        area = np.s_[top:bottom, left:right]
        unfitted = (pixels[area] - self.levels.offset) / self.levels.gain
        np.copyto(self.level[area], unfitted, where=cv2.dilate(where, _SQUARE) > 0)
