"""Evens out the bands that a rolling shutter makes of lamps that flicker with the mains."""

import numpy as np
from msgspec.structs import replace

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.kernels import kernel

_COLUMNS, _SPARSE_ROWS, _SPARSE_COLUMNS = 31, 24, 7
_BANDED, _STEADY = 0.012, 0.004  # how far rows' gains stray from one look to the next: to begin, and to end
_LOOK_WEIGHT = 0.1
_MEMORY_LOOKS = 60
_GAIN_RANGE = 0.4, 2.5


class FlickerFilter:
    """For one camera. A row's gain is the median over its samples, so walkers must leave half of the row clear."""

    def __init__(self) -> None:
        self.is_flickering = False
        self._banding, self._looks = 0.0, 0
        self._earlier: np.ndarray | None = None
        self._usual = np.empty((0, _COLUMNS), np.float32)  # samples of each row

    def steadied(self, frame: Frame) -> Frame:
        earlier, pixels, self._earlier = self._earlier, frame.pixels, frame.pixels
        if earlier is None or (earlier.shape, earlier.dtype) != (pixels.shape, pixels.dtype):
            self.is_flickering, self._banding = False, 0.0
            return frame
        self._banding += _LOOK_WEIGHT * (_banding(pixels, earlier) - self._banding)
        was_flickering = self.is_flickering
        self.is_flickering = self._banding > (_STEADY if was_flickering else _BANDED)
        if not self.is_flickering:
            return frame
        if not was_flickering:
            self._usual, self._looks = np.zeros((len(pixels), _COLUMNS), np.float32), 0
        self._looks += 1
        return replace(frame, pixels=_evened(pixels, self._usual, 1 / min(self._looks, _MEMORY_LOOKS)))


@kernel(fastmath=True)
def _banding(pixels: np.ndarray, earlier: np.ndarray) -> float:
    """By what share the usual row's gain has changed, beyond the whole picture's and beyond its own noise."""
    height, width = pixels.shape
    changes, ratios = np.empty(_SPARSE_ROWS, np.float32), np.empty(_SPARSE_COLUMNS, np.float32)
    noises = np.empty(_SPARSE_ROWS, np.float32)
    for row in range(_SPARSE_ROWS):
        y = (2 * row + 1) * height // (2 * _SPARSE_ROWS)
        for column in range(_SPARSE_COLUMNS):
            x = (2 * column + 1) * width // (2 * _SPARSE_COLUMNS)
            ratios[column] = (pixels[y, x] + 1.0) / (earlier[y, x] + 1.0)
        changes[row] = _median(ratios)
        noises[row] = (ratios[-3] - ratios[2]) / 2
    changes = np.abs(changes - _median(changes))
    return _median(changes) - _median(noises)


@kernel(fastmath=True)
def _evened(pixels: np.ndarray, usual: np.ndarray, share: float) -> np.ndarray:
    """`usual` moves toward this picture's samples by this share."""
    height, width = pixels.shape
    even, ratios, top = np.empty_like(pixels), np.empty(_COLUMNS, np.float32), np.iinfo(pixels.dtype).max
    for y in range(height):
        for column in range(_COLUMNS):
            sample = pixels[y, (2 * column + 1) * width // (2 * _COLUMNS)] + 1.0
            usual[y, column] += share * (sample - usual[y, column])
            ratios[column] = usual[y, column] / sample
        gain = np.float32(min(max(_median(ratios), _GAIN_RANGE[0]), _GAIN_RANGE[1]))
        for x in range(width):
            even[y, x] = min(gain * np.float32(pixels[y, x]) + np.float32(0.5), np.float32(top))
    return even


@kernel(fastmath=True, inline="always")
def _median(values: np.ndarray) -> float:
    """It sorts them in place. They are too few for np.median to pay."""
    for n in range(1, len(values)):
        for m in range(n, 0, -1):
            values[m - 1], values[m] = min(values[m - 1], values[m]), max(values[m - 1], values[m])
    return values[len(values) // 2]
