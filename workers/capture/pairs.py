"""Stereo pairs, from one side-by-side picture or from two cameras."""

import statistics
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from gaitid.workers.common.errors import InputError

Stamped = tuple[float, np.ndarray]
Pair = tuple[float, np.ndarray, float]  # time, (2, H, W) pixels and skew

_RECENT_STEPS = 15


def halves(pixels: np.ndarray) -> np.ndarray:
    """(H, 2W) as (2, H, W)."""
    height, width = len(pixels), pixels.shape[1] // 2
    return pixels[:, : 2 * width].reshape(height, 2, width).swapaxes(0, 1).copy()


def paired(left: Iterator[Stamped], right: Iterator[Stamped], frame_s: float) -> Iterator[Pair]:
    """Pairing goes by time, so a frame lost on one side costs only its own partner."""
    return _paired(left, right, lambda: frame_s)


def paired_at_seen_rate(left: Iterator[Stamped], right: Iterator[Stamped]) -> Iterator[Pair]:
    """For live cameras, which state no rate, or a wrong one, or slow down in the dark."""
    meters = _IntervalMeter(), _IntervalMeter()
    return _paired(
        meters[0].measured(left),
        meters[1].measured(right),
        lambda: min((meter.frame_s for meter in meters if meter.frame_s), default=0.0),
    )


def _paired(
    left: Iterator[Stamped], right: Iterator[Stamped], frame_s: Callable[[], float]
) -> Iterator[Pair]:
    a, b = next(left, None), next(right, None)
    while a and b:
        skew_s, max_skew_s = b[0] - a[0], frame_s() / 2
        if abs(skew_s) <= max_skew_s:
            if (a[1].shape, a[1].dtype) != (b[1].shape, b[1].dtype):
                raise InputError("the left and right pictures differ in size or depth")
            yield a[0], np.stack([a[1], b[1]]), skew_s
        a = next(left, None) if skew_s >= -max_skew_s else a
        b = next(right, None) if skew_s <= max_skew_s else b


class _IntervalMeter:
    """The usual time between a camera's recent frames. A median, so that lost frames do not count."""

    def __init__(self) -> None:
        self.frame_s: float | None = None

    def measured(self, frames: Iterator[Stamped]) -> Iterator[Stamped]:
        steps_s: deque[float] = deque(maxlen=_RECENT_STEPS)
        last_s = None
        for time_s, pixels in frames:
            if last_s is not None and time_s > last_s:
                steps_s.append(time_s - last_s)
                self.frame_s = statistics.median_low(steps_s)
            last_s = time_s
            yield time_s, pixels
