"""Whatever a source's pixels are, as 8-bit or 16-bit grey."""

import cv2
import numpy as np

from gaitid.workers.capture.palettes import Palette

_FULL_SCALE = 65_535
_ZERO_CELSIUS_K = 273.15
_COUNTS_PER_DEGREE = 100  # as radiometric cameras count
_LEAST_KELVIN, _MOST_KELVIN = 200, 600  # of a scene's middling pixel


class Greyer:
    """For one source. Its first picture decides how all are converted, so that equal values stay equal."""

    def __init__(self, first: np.ndarray) -> None:
        is_colour = first.ndim == 3 and first.dtype == np.uint8
        self.palette = Palette.of(first) if is_colour else None
        self._gain, self._offset = _scale_for(first)

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        """From (H, W), or (H, W, 3) in blue, green and red."""
        if pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        elif pixels.dtype not in (np.uint8, np.uint16):
            counts = np.nan_to_num((pixels.astype(np.float32) + self._offset) * self._gain)
            pixels = np.rint(counts.clip(0, _FULL_SCALE)).astype(np.uint16)
        if pixels.ndim == 2:
            return pixels
        return self.palette.undone(pixels) if self.palette else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def _scale_for(first: np.ndarray) -> tuple[float, float]:
    """Gain and offset. Only differences matter later, so Fahrenheit may pass for Celsius."""
    if first.dtype in (bool, np.uint8, np.uint16):
        return 1, 0
    values = first[np.isfinite(first)]
    if not values.size or (values.min() >= 0 and values.max() <= 1):  # shares, or a mask
        return _FULL_SCALE / 2, 0
    middle = float(np.median(values))
    if first.dtype.kind == "f" and middle < _MOST_KELVIN:
        return _COUNTS_PER_DEGREE, _ZERO_CELSIUS_K if middle < _LEAST_KELVIN else 0
    if first.dtype == np.int16:
        return 1, -np.iinfo(np.int16).min
    return min(1, _FULL_SCALE / 2 / max(middle, 1)), max(0, -2 * float(values.min()))
