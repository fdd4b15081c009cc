"""What can be wrong with a camera's frames before anybody is sought in them."""

import math

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.capture.settings import Kind
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.stage import MAX_FRAME_GAP_S

_MIN_RANGE_COUNTS = 4
_DARK_COUNTS = 8
_CLIPPED_SHARE = 0.9
_SAMPLES_ACROSS = 12
_BLINK_S = 0.6
_TOP_OF_14_BITS = 16383
_COMPARED_AT_ONCE = 4096  # pixels; the first piece nearly always tells


class FaultMonitor:
    """Its attributes describe the last frame that it judged."""

    def __init__(self, kind: Kind, calibrated_size_px: tuple[int, int] | None) -> None:
        self.last: Frame | None = None
        self.wrong_size = ""
        self.is_saturated = self.is_repeat = self.is_dark_for_long = False
        self.repeats, self.unchanged_s = 0, 0.0
        self._kind, self._calibrated_size_px = kind, calibrated_size_px
        self._lit_s = -math.inf

    def accepts(self, frame: Frame) -> bool:
        return frame.is_pair == (self._kind == "stereo")

    def follows_on(self, frame: Frame) -> bool:
        """Whether it comes soon after the last one, and is of the same size and depth."""
        last = self.last
        return last is None or (
            0 <= frame.time_s - last.time_s < MAX_FRAME_GAP_S
            and (frame.pixels.shape, frame.pixels.dtype) == (last.pixels.shape, last.pixels.dtype)
        )

    def judge(self, frame: Frame) -> None:
        previous, pixels = self.last if self.follows_on(frame) else None, frame.pixels
        self.last, self.wrong_size = frame, ""
        if self._calibrated_size_px and frame.size_px != self._calibrated_size_px:
            sizes = *frame.size_px, *self._calibrated_size_px
            self.wrong_size = "pictures are {}x{}, but the calibration is for {}x{}".format(*sizes)
        if self._kind == "silhouettes":  # they are blank, and repeat, whenever nobody is there
            return
        self.is_saturated = any(map(_is_saturated, pixels)) if frame.is_pair else _is_saturated(pixels)
        self._lit_s = self._lit_s if self.is_saturated else frame.time_s
        self.is_dark_for_long = frame.time_s - self._lit_s > _BLINK_S
        # A 9 Hz camera sends each picture three times, and a closed shutter holds one for up to a second.
        if previous and _are_equal(pixels.ravel(), previous.pixels.ravel()):
            self.is_repeat, self.repeats = True, self.repeats + 1
            self.unchanged_s += frame.time_s - previous.time_s
        else:
            self.is_repeat, self.unchanged_s = False, 0.0


@kernel()
def _are_equal(now: np.ndarray, before: np.ndarray) -> bool:
    for start in range(0, len(now), _COMPARED_AT_ONCE):
        a = now[start : start + _COMPARED_AT_ONCE]
        b = before[start : start + _COMPARED_AT_ONCE]
        differences = 0
        for i in range(len(a)):
            differences |= a[i] ^ b[i]
        if differences:
            return False
    return True


@kernel()
def _is_saturated(image: np.ndarray) -> bool:
    """Blank, or nearly all at the top or the bottom of its range: lights off, a lens cap, the sun."""
    samples = image[
        :: max(1, image.shape[0] // _SAMPLES_ACROSS), :: max(1, image.shape[1] // _SAMPLES_ACROSS)
    ]
    least, most = int(samples.min()), int(samples.max())
    top = _TOP_OF_14_BITS if most == _TOP_OF_14_BITS else 256**image.itemsize - 1
    clipped = max(np.count_nonzero(samples <= _DARK_COUNTS), np.count_nonzero(samples >= top - 1))
    return bool(most - least < _MIN_RANGE_COUNTS or clipped > _CLIPPED_SHARE * samples.size)
