"""Cuts one head's samples into pieces of about a stride, and joins such pieces again."""

from collections.abc import Sequence

import numpy as np

from gaitid.workers.bus.messages import Stride
from gaitid.workers.vision.head.steps import evened, find_troughs

MAX_GAP_S = 0.45
_FIRST_TRY_S = 1.55
_RETRY_S = 0.26
_CONTEXT_S, _SLOW_CONTEXT_S = 3.0, 6.0  # of samples kept: enough for two strides
_LATEST_TROUGH_S = 1.0
_MIN_SAMPLE_S = 1 / 130


class StrideCutter:
    def __init__(self, camera: str, track: int) -> None:
        self.objection = "too short"
        self._camera, self._track = camera, track
        self._samples: list[tuple[float, float, float, float]] = []
        self._sent = 0  # how many of them have gone out
        self._next_try_s = 0.0

    def add(self, time_s: float, position_m: Sequence[float]) -> list[Stride]:
        since_s = time_s - self._samples[-1][0] if self._samples else np.inf
        if since_s < _MIN_SAMPLE_S:
            return []
        strides = self.flush() if since_s > MAX_GAP_S else []
        if not self._samples:
            self._next_try_s = time_s + _FIRST_TRY_S
        self._samples.append((time_s, position_m[0], position_m[1], position_m[2]))
        return strides + self._cut() if time_s >= self._next_try_s else strides

    def retract(self, since_s: float) -> None:
        """Drops the unsent samples from after this time, which have turned out not to be of the head."""
        self._samples[self._sent :] = [each for each in self._samples[self._sent :] if each[0] <= since_s]

    def flush(self) -> list[Stride]:
        strides = self._cut() if len(self._samples) > max(self._sent + 2, 8) else []
        self._samples, self._sent = [], 0
        return strides

    def _cut(self) -> list[Stride]:
        samples = np.array(self._samples)
        now_s = float(samples[-1, 0])
        samples[:, 0] -= now_s
        troughs = find_troughs(evened(samples))
        stride_s = troughs[-1, 0] - troughs[-3, 0] if len(troughs) >= 3 else None
        is_walking = stride_s is not None and troughs[-1, 0] > -max(_LATEST_TROUGH_S, 0.75 * stride_s)
        strides = [Stride(self._camera, now_s, self._track, samples[self._sent :])] if is_walking else []
        if stride_s and is_walking:
            self._sent, self._next_try_s = len(samples), now_s + stride_s
        else:
            self._next_try_s = now_s + _RETRY_S
            self.objection = "not walking" if samples[0, 0] < -_CONTEXT_S else self.objection
        context_s = max(_CONTEXT_S, 2 * stride_s) if stride_s and is_walking else _SLOW_CONTEXT_S
        stale = int(samples[:, 0].searchsorted(-context_s))
        self._samples, self._sent = self._samples[stale:], max(self._sent - stale, 0)
        return strides


def joined(strides: Sequence[Stride]) -> np.ndarray:
    """The longest unbroken run of samples in one track's strides, as rows of (t, x, y, z)."""
    samples = np.concatenate(
        [each.samples + np.array([each.time_s - strides[0].time_s, 0, 0, 0]) for each in strides]
    )
    steps_s = np.diff(samples[:, 0])
    return max(np.split(samples, np.flatnonzero((steps_s > MAX_GAP_S) | (steps_s <= 0)) + 1), key=len)
