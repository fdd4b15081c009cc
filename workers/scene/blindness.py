"""Whether a camera's pictures can show anybody at all."""

import math

import numpy as np

from workers.bus.messages import Frame
from workers.common.kernels import kernel

_MIN_RANGE_COUNTS = 4
_CLIPPED_SHARE = 0.9
_BLINK_S = 0.6
_TOP_OF_14_BITS = 16383


class Sight:
    def __init__(self) -> None:
        self.is_saturated = self.is_repeat = False
        self.repeats, self.unchanged_s = 0, 0.0
        self._lit_s = -math.inf

    def judge(self, frame: Frame, previous: Frame | None) -> None:
        pixels = frame.pixels
        self.is_saturated = any(map(_is_saturated, pixels)) if pixels.ndim == 3 else _is_saturated(pixels)
        self._lit_s = self._lit_s if self.is_saturated else frame.time_s
        # A 9 Hz camera sends each picture three times, and a closed shutter holds one for up to a second.
        self.is_repeat = previous is not None and _are_equal(pixels.ravel(), previous.pixels.ravel())
        self.repeats += self.is_repeat
        self.unchanged_s = (
            self.unchanged_s + frame.time_s - previous.time_s if previous and self.is_repeat else 0.0
        )

    def is_more_than_a_blink(self, time_s: float) -> bool:
        return self.is_saturated and time_s - self._lit_s > _BLINK_S


@kernel()
def _are_equal(now: np.ndarray, before: np.ndarray) -> bool:
    if len(now) != len(before):
        return False
    for start in range(0, len(now), 4096):  # a piece at a time, as the first one nearly always tells
        a, b, differences = now[start : start + 4096], before[start : start + 4096], 0
        for i in range(len(a)):
            differences |= a[i] ^ b[i]
        if differences:
            return False
    return True


@kernel()
def _is_saturated(image: np.ndarray) -> bool:
    """Blank, or nearly all at the top or the bottom of its range: lights off, a lens cap, the sun."""
    top, least, most = 256**image.itemsize - 1, 1 << 16, 0
    count = dark = clipped = clipped_at_14_bits = 0
    for y in range(0, image.shape[0], max(1, image.shape[0] // 12)):
        for x in range(0, image.shape[1], max(1, image.shape[1] // 12)):
            value = int(image[y, x])
            least, most, count = min(least, value), max(most, value), count + 1
            dark += value <= 8
            clipped += value >= top - 1
            clipped_at_14_bits += value >= _TOP_OF_14_BITS - 1
    clipped = clipped_at_14_bits if most == _TOP_OF_14_BITS else clipped
    return most - least < _MIN_RANGE_COUNTS or max(dark, clipped) > _CLIPPED_SHARE * count
