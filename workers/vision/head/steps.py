"""Finds the steps in a head trajectory: the troughs of its height."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.head.equations import solve

RATE_HZ = 60.0
MIN_STEP_HZ, MAX_STEP_HZ = 0.6, 2.9
MIN_BOB_M = 0.002
MIN_STEP_M = 0.15
_SPIKE_REACH_S = 0.09


def evened(samples: np.ndarray) -> np.ndarray:
    """Rows of (t, x, y, z) at any rising times, less their spikes and resampled to `RATE_HZ`."""
    if samples.ndim != 2 or samples.shape[1] != 4 or len(samples) < 2:
        raise ValueError("expected at least two rows of t, x, y, z")
    samples = samples[_inliers(np.ascontiguousarray(samples, np.float64))]
    times_s = samples[0, 0] + np.arange(int((samples[-1, 0] - samples[0, 0]) * RATE_HZ) + 1) / RATE_HZ
    return np.stack(
        [times_s, *(np.interp(times_s, samples[:, 0], samples[:, axis]) for axis in (1, 2, 3))], axis=1
    )


def find_troughs(path: np.ndarray) -> np.ndarray:
    """Rows of (t, x, y, z) at the lowest point of each step of an `evened` path: its longest unbroken run."""
    times_s = _trough_times(np.ascontiguousarray(path[:, 3])) + path[0, 0]
    troughs = np.stack(
        [times_s, *(np.interp(times_s, path[:, 0], path[:, axis]) for axis in (1, 2, 3))], axis=1
    )
    if len(troughs) < 2:
        return troughs
    steps = np.diff(troughs, axis=0)
    walked = (np.hypot(steps[:, 1], steps[:, 2]) > MIN_STEP_M) & (
        np.abs(steps[:, 0] / np.median(steps[:, 0]) - 1) < 0.35
    )
    return max(np.split(troughs, np.flatnonzero(~walked) + 1), key=len)


def warm_up_steps() -> None:
    find_troughs(evened(np.arange(400.0).reshape(100, 4) / 100))


@kernel()
def _inliers(samples: np.ndarray) -> np.ndarray:
    """Hampel's filter, on what is left once the local speed is taken off."""
    count = len(samples)
    keep = np.ones(count, np.bool_)
    if count < 7:
        return keep
    reach = min(max(2, int(_SPIKE_REACH_S * count / (samples[-1, 0] - samples[0, 0]))), 12, (count - 1) // 2)
    for axis in (1, 2, 3):
        speeds = (samples[reach:, axis] - samples[:-reach, axis]) / (samples[reach:, 0] - samples[:-reach, 0])
        misses = np.empty(count)
        for n in range(count):
            first = min(max(n - reach, 0), count - 2 * reach - 1)
            near = samples[first : first + 2 * reach + 1]
            speed = np.median(speeds[max(first - reach, 0) : first + 2 * reach + 1])
            misses[n] = abs(
                samples[n, axis] - np.median(near[:, axis] - speed * (near[:, 0] - samples[n, 0]))
            )
        # At a low rate the window spans much of a step, and the bob itself stands out from it.
        is_brief = reach * (samples[-1, 0] - samples[0, 0]) / count <= _SPIKE_REACH_S
        keep &= misses < max(0.012 if axis == 3 and is_brief else 0.04, 6 * np.median(misses))
    return keep if keep.sum() >= 2 else np.ones(count, np.bool_)


@kernel(fastmath=True)
def _local_wave(heights: np.ndarray, centre_s: float, step_hz: float) -> complex:
    """Amplitude and phase of the bob round one moment, fitted over a sloping floor."""
    equations, terms = np.zeros((4, 5)), np.ones(5)
    reach_s = 1.15 / step_hz
    for n in range(
        max(0, int((centre_s - reach_s) * RATE_HZ) + 1),
        min(len(heights), int((centre_s + reach_s) * RATE_HZ)),
    ):
        offset_s = n / RATE_HZ - centre_s
        angle, weight = 2 * np.pi * step_hz * offset_s, 1 - (offset_s / reach_s) ** 2
        terms[1], terms[2], terms[3], terms[4] = offset_s, np.cos(angle), np.sin(angle), heights[n]
        for i in range(4):
            for j in range(5):
                equations[i, j] += weight * terms[i] * terms[j]
    solution = solve(equations)
    return complex(solution[2], solution[3])


@kernel(fastmath=True)
def _step_hz(heights: np.ndarray) -> float:
    # The change over 0.1 s holds the bob, without the slow rise and fall of an uneven floor.
    rises = heights[6:] - heights[:-6]
    rises = (rises - rises.mean()) * np.sqrt(np.hanning(len(rises) + 2)[1:-1])
    best_hz, best = MIN_STEP_HZ, -1.0
    for step_hz in np.arange(MIN_STEP_HZ, MAX_STEP_HZ, 0.03):
        total, turn = 0j, np.exp(2j * np.pi * step_hz / RATE_HZ)
        for rise in rises:
            total = total * turn + rise
        if abs(total) > best:
            best_hz, best = step_hz, abs(total)
    return best_hz


@kernel()
def _trough_times(heights: np.ndarray) -> np.ndarray:
    span_s = (len(heights) - 1) / RATE_HZ
    times_s, count = np.empty(int(3 * MAX_STEP_HZ * span_s) + 2), 0
    if span_s < 0.8:
        return times_s[:0]
    step_hz = _step_hz(heights)
    guess_s = 0.5 / step_hz
    while guess_s < span_s + 0.3 / step_hz:
        time_s, wave = guess_s, 0j
        for _ in range(3):
            centre_s = min(max(time_s, 0.0), span_s)
            wave = _local_wave(heights, centre_s, step_hz)
            time_s = centre_s + np.angle(-wave) / (2 * np.pi * step_hz)
        is_new = count == 0 or time_s - times_s[count - 1] > 0.5 / step_hz
        if abs(wave) > MIN_BOB_M and 0 <= time_s <= span_s and is_new:
            times_s[count], count = time_s, count + 1
        guess_s = max(time_s + 1 / step_hz, guess_s + 0.4 / step_hz)
    return times_s[:count]
