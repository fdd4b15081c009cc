"""Whether a camera's pictures can show anybody at all."""

import numpy as np

from workers.bus.messages import Frame

_MIN_RANGE_COUNTS = 4
_CLIPPED_SHARE = 0.9


def is_repeat(frame: Frame, previous: Frame) -> bool:
    """A 9 Hz camera sends each picture three times, and a closed shutter holds one for up to a second."""
    now, before = (each.pixels.reshape(-1, each.pixels.shape[-1]) for each in (frame, previous))
    row = len(now) // 2
    return now[row].tobytes() == before[row].tobytes() and np.array_equal(now, before)


def is_saturated(pixels: np.ndarray) -> bool:
    """Blank, or nearly all at the top or the bottom of its range: lights off, a lens cap, the sun."""
    for image in pixels.reshape(-1, *pixels.shape[-2:]):
        sample = np.sort(image[:: len(image) // 12, :: image.shape[1] // 12], axis=None)
        count = int(_CLIPPED_SHARE * len(sample))
        top = 16383 if sample[-1] == 16383 else np.iinfo(image.dtype).max  # 14-bit cameras clip there
        if sample[-1] - sample[0] < _MIN_RANGE_COUNTS or sample[count] <= 8 or sample[-count] >= top - 1:
            return True
    return False
