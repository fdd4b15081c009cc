"""The length of a stride, from the volume's autocorrelation.

After Makihara et al., Gait Identification Using a View Transformation Model in the Frequency Domain (2007):
C(N) = sum g(n) g(n + N) / sqrt(sum g(n)² * sum g(n + N)²), over the pixels and frames of the volume g.
"""

import numpy as np

from gaitid.workers.common.bits import bit_count
from gaitid.workers.common.kernels import kernel

MIN_STRIDE_S, MAX_STRIDE_S = 0.7, 3.2
BRISK_STRIDE_S = 1.8  # nearly everybody's is shorter
_MIN_STEP_S, _MAX_LAG_S = 0.42 * MIN_STRIDE_S, 1.5 * MAX_STRIDE_S
_LONGEST_SLOW_STEP = 0.5  # in body heights; whoever covers more in a slow repeat has taken two steps
_SIDEWAYS_TRAVEL, _SIDEWAYS_SWING_SHARE = 0.15, 0.4
_NEAR_SHARE = 0.3  # a peak so near twice a step is the stride's own
_SLOW_S, _SLOW_SPAN = 1.5, 1.6
_CLEAR_RISE = 0.7
MIN_OVERLAP_S = 0.4  # a lag with less than this in common is mostly noise
MIN_RISE = 0.25  # how far the correlation must climb back from its dip, as a share of the dip
LAST_CHANCE_RISE = 0.07
_SIDE_ON_SWING_PX = 2.4  # of the shins' spread, which only a view from the side reaches
_SHINS = np.uint64(0xFFFF) << np.uint64(48)


def autocorrelation(volume: np.ndarray, offsets_s: np.ndarray, frame_s: float, max_lag: int) -> np.ndarray:
    """C(0)..C(max_lag) of (N, 44) packed silhouettes, with lags in frames of `frame_s`. NaN if no pair."""
    if volume.ndim != 2 or volume.dtype != np.uint64 or len(volume) != len(offsets_s):
        raise ValueError("expected (N, W) uint64 silhouettes and N times")
    return _autocorrelation(volume, offsets_s, frame_s, max_lag)


def find_period(
    volume: np.ndarray, offsets_s: np.ndarray, more_to_come: bool = False, sideways_speed: float = 0.0
) -> float | None:
    """Seconds per stride, or None if the silhouettes do not (yet) repeat as a walk does.

    It may be over `MAX_STRIDE_S`. `sideways_speed` is in body heights a second.
    """
    span_s = offsets_s[-1] - offsets_s[0]
    frame_s = float(np.sort(np.diff(offsets_s))[(len(offsets_s) - 1) // 2])
    max_lag = int(min(span_s - MIN_OVERLAP_S, _MAX_LAG_S) / frame_s) + 1
    if max_lag < 3:
        return None
    peaks = _peaks(autocorrelation(volume, offsets_s, frame_s, max_lag))
    peaks[:, 0] *= frame_s
    peaks = peaks[
        (peaks[:, 0] > _MIN_STEP_S) & (peaks[:, 1] > (MIN_RISE if more_to_come else LAST_CHANCE_RISE))
    ]
    if not len(peaks):
        return None
    # Every multiple of the shortest true repeat scores well too, so take the first strong peak.
    repeat_s, rise = peaks[peaks[:, 1] > 0.5 * peaks[:, 1].max()][0]
    # Somebody who crosses the picture is seen from the side, however short their steps.
    min_swing_px = _SIDE_ON_SWING_PX * (
        _SIDEWAYS_SWING_SHARE if sideways_speed * repeat_s > _SIDEWAYS_TRAVEL else 1.0
    )
    could_be_a_step = 2 * repeat_s < BRISK_STRIDE_S or sideways_speed * repeat_s < _LONGEST_SLOW_STEP
    is_step = repeat_s < MIN_STRIDE_S or (
        could_be_a_step and _is_one_step(volume, offsets_s / repeat_s, min_swing_px)
    )
    period_s = 2 * repeat_s if is_step else repeat_s
    nearest_s = peaks[np.abs(peaks[:, 0] - period_s).argmin(), 0]
    if abs(nearest_s / period_s - 1) < _NEAR_SHARE:
        period_s = nearest_s
    elif more_to_come and rise < _CLEAR_RISE and max_lag * frame_s < (1 + _NEAR_SHARE) * period_s:
        return None  # seen obliquely, the two steps differ and misplace their peak: wait for the stride's
    if more_to_come and period_s > _SLOW_S and span_s < _SLOW_SPAN * period_s:
        return None  # a slow walker changes so little that an early peak may be chance
    return float(period_s) if period_s > 0.88 * MIN_STRIDE_S else None


@kernel()
def _autocorrelation(volume: np.ndarray, offsets_s: np.ndarray, frame_s: float, max_lag: int) -> np.ndarray:
    shared, earlier, later = np.zeros((3, max_lag + 1))
    areas = np.empty(len(volume))
    for n in range(len(volume)):
        for m in range(n, -1, -1):
            lag = int(abs(offsets_s[n] - offsets_s[m]) / frame_s + 0.5)
            if lag > max_lag:
                break
            common = np.uint64(0)
            for x in range(volume.shape[1]):
                common += bit_count(volume[n, x] & volume[m, x])
            if m == n:
                areas[n] = common
            shared[lag] += common
            earlier[lag] += areas[m]
            later[lag] += areas[n]
    return shared / np.sqrt(earlier * later)


@kernel()
def _peaks(curve: np.ndarray) -> np.ndarray:
    """Rows of (lag between frames, rise): each local maximum, and how much of the dip before it regains."""
    peaks = np.empty((len(curve), 2))
    count = 0
    # Segmentation noise lowers every lag but zero alike, so measure from lag one.
    start = curve[1]
    for lag in range(3, len(curve) - 1):
        before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
        reach = max(1, lag // 5)
        if here > before and here >= after and here >= np.nanmax(curve[lag - reach : lag + reach + 1]):
            dip = np.nanmin(curve[lag // 3 : lag])
            peaks[count, 0] = lag + 0.5 * (before - after) / (before - 2 * here + after)
            peaks[count, 1] = (here - dip) / max(start - dip, 0.01)
            count += 1
    return peaks[:count]


@kernel()
def _is_one_step(volume: np.ndarray, repeats: np.ndarray, min_swing_px: float) -> bool:
    """Whether the legs open wide once in each repeat. In a whole stride they open twice, or hardly."""
    spreads = np.zeros(len(volume))
    for n in range(len(volume)):
        area, moment, second_moment = 1e-9, 0.0, 0.0
        for x in range(volume.shape[1]):
            count = bit_count(volume[n, x] & _SHINS)
            area += count
            moment += count * x
            second_moment += count * x * x
        spreads[n] = np.sqrt(max(second_moment / area - (moment / area) ** 2, 0.0))
    turn = np.exp(2j * np.pi * repeats)
    swing = (spreads - spreads.mean()) * 2 / len(spreads)
    once, twice = abs((swing * turn).sum()), abs((swing * turn * turn).sum())
    return once > min_swing_px and once > 2.5 * twice
