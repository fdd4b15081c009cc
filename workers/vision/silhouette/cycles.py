"""Turns one track's silhouettes into a cycle for every step."""

import math
from typing import NamedTuple

import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.common.durations import just_over
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import BOTTOM, LEFT, PLACE_COLUMNS, RIGHT, TOP
from gaitid.workers.vision.silhouette.optics import OpticsLearner
from gaitid.workers.vision.silhouette.period import BRISK_STRIDE_S, MAX_STRIDE_S, MIN_STRIDE_S, find_period
from gaitid.workers.vision.silhouette.spectrum import MAX_SLIDES, SlidingDft, mean_frame_s
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

MAX_GAP_S = 0.27  # two frames of a 9 Hz camera; any more restarts the window
MIN_FRAME_S = 1 / 70  # faster cameras are thinned, which bounds the buffers
TOO_SLOW = "too slow"
_HISTORY_S, _SLOW_HISTORY_S = 3.3, 6.5
_FIRST_TRY_S = just_over(1.0)
_RETRY_S = 0.15
_NOT_WALKING_AFTER_S = 2.0
_LAST_CYCLE_SHARE = 0.15  # of a stride: a last cycle may lack so much, and must bring so much that is new
_PERIOD_TOLERANCE = 0.02  # the sliding DFT starts afresh if the period changes by more
_GROWTH_AS_TRAVEL = 3  # body heights, for each unit of log growth: as if the camera were so many heights away
_CAPACITY, _PATH_FRAMES = 1024, 90
MIN_FRAMES_PER_STRIDE = 6
MIN_TRAVEL = 0.08  # body heights per stride


def objection_to(spectrum: np.ndarray, frame_count: int, travel: float | None) -> str | None:
    """The reason to refuse a cycle, or None. `travel` is None for cropped silhouettes, which stay put."""
    if frame_count < MIN_FRAMES_PER_STRIDE:
        return "frame rate too low"
    if travel is not None and travel < MIN_TRAVEL:
        return "not walking"
    head, trunk, upper_motion, leg_motion = _build_and_motion(spectrum)
    if not (5 < trunk < 36 and head < 0.9 * trunk):
        return "not a person"
    return "not walking" if leg_motion < max(0.25, 0.5 * upper_motion) else None


@kernel(fastmath=True)
def _build_and_motion(spectrum: np.ndarray) -> tuple[float, float, float, float]:
    """In 64ths of the height: the mean shape's width at the head and the trunk, and the swing above and in the legs."""
    widths, motion = np.zeros(HEIGHT), np.zeros(HEIGHT)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            widths[y] += spectrum[0, y, x].real
            for harmonic in (spectrum[1, y, x], spectrum[2, y, x]):
                motion[y] += np.sqrt(harmonic.real**2 + harmonic.imag**2)
    return widths[1:7].mean(), widths[10:40].max(), motion[:20].mean(), motion[40:].mean()


@kernel(fastmath=True, error_model="numpy")
def travel_of(places: np.ndarray, offsets_s: np.ndarray, period_s: float) -> tuple[float, float, float]:
    """In each stride: heights to the right, heights down, and the log of growth."""
    heights, centred_s = places[:, BOTTOM] - places[:, TOP], offsets_s - offsets_s.mean()
    per_stride = centred_s * (period_s / (centred_s * centred_s).sum())  # a least-squares slope
    rightward = (per_stride * (places[:, LEFT] + places[:, RIGHT])).sum() / (2 * heights.mean())
    downward = (per_stride * (places[:, TOP] + places[:, BOTTOM])).sum() / (2 * heights.mean())
    return rightward, downward, (per_stride * np.log(heights)).sum()


class Silhouette(NamedTuple):
    time_s: float
    columns: np.ndarray  # as `align` gives them
    place: tuple[float, ...]  # its extent, and the middle of its trunk
    quality: float


class CycleCutter:
    def __init__(self, camera: str, track: int, optics: OpticsLearner | None = None) -> None:
        self.objection = "too short"  # why there is no cycle yet
        self.must_travel = True  # not so for cropped silhouettes
        self._camera, self._track, self._optics = camera, track, optics
        self._volume = np.empty((_CAPACITY, WIDTH), np.uint64)
        self._times_s = np.empty(_CAPACITY)  # since the origin, to keep their precision
        self._places, self._qualities = np.empty((_CAPACITY, PLACE_COLUMNS)), np.empty(_CAPACITY)
        self._count = 0
        self._origin_s = self._newest_s = -math.inf
        self._dft: SlidingDft | None = None
        self._next_try_s = self._sent_until_s = 0.0

    def add(self, silhouette: Silhouette) -> list[Cycle]:
        time_s = silhouette.time_s
        if time_s - self._newest_s < MIN_FRAME_S:
            return []
        cycles = []
        if time_s - self._newest_s > MAX_GAP_S:
            cycles = self.flush()
            self._origin_s, self._next_try_s, self._sent_until_s = time_s, _FIRST_TRY_S, 0.0
        if self._count == _CAPACITY:
            self._count = _CAPACITY // 2
            for buffer in (self._volume, self._times_s, self._places, self._qualities):
                buffer[: self._count] = buffer[self._count :]
        now_s, n = time_s - self._origin_s, self._count
        _, self._volume[n], self._places[n], self._qualities[n] = silhouette
        self._times_s[n], self._count, self._newest_s = now_s, n + 1, time_s
        if self._dft:
            self._dft.slide(self._volume[: n + 1], self._times_s[: n + 1])
        return cycles + self._cut(final=False) if now_s >= self._next_try_s else cycles

    def retract(self, since_s: float) -> None:
        """Drops the frames from after this time, which may be of somebody else."""
        self._count = int(self._times_s[: self._count].searchsorted(since_s - self._origin_s, "right"))
        self._dft = None

    def flush(self) -> list[Cycle]:
        """End the run of frames, with one last cycle if enough of it is new."""
        long_enough = self._count > 4 and self._times_s[self._count - 1] > MIN_STRIDE_S
        cycles = self._cut(final=True) if long_enough else []
        self._count, self._dft, self._newest_s = 0, None, -math.inf
        return cycles

    def _cut(self, final: bool) -> list[Cycle]:
        volume, times_s = self._volume[: self._count], self._times_s[: self._count]
        now_s = float(times_s[-1])
        self._next_try_s = now_s + _RETRY_S
        period_s, recent = self._period_over(_HISTORY_S, final)
        if now_s > _HISTORY_S and (period_s is None or period_s > BRISK_STRIDE_S):
            period_s, recent = self._period_over(_SLOW_HISTORY_S, final)
        if period_s is None or period_s > MAX_STRIDE_S:
            self._dft = None
            if period_s:
                self.objection = TOO_SLOW
            elif now_s > _NOT_WALKING_AFTER_S and self.objection != TOO_SLOW:
                self.objection = "not walking"
            return []
        frame_s = mean_frame_s(times_s[recent:])
        # A pass just short of a stride still counts: its first frame stands in for the missing ones.
        first_end_s = times_s[recent] + period_s - frame_s
        if now_s < first_end_s - (_LAST_CYCLE_SHARE * period_s if final else 0):
            self.objection = "too short"
            return []
        if final and self._sent_until_s and now_s - self._sent_until_s < _LAST_CYCLE_SHARE * period_s:
            return []

        # Steps that went by while the period was being found come from the buffer.
        cycles = []
        end_s = max(first_end_s, self._sent_until_s + period_s / 2)
        while end_s < now_s - period_s / 4:
            count = int(times_s.searchsorted(end_s)) + 1
            cycles.append(self._cycle(SlidingDft(period_s, volume[:count], times_s[:count]), count))
            end_s += period_s / 2
        dft = self._dft
        if not dft or abs(dft.period_s / period_s - 1) > _PERIOD_TOLERANCE or dft.slides > MAX_SLIDES:
            dft = self._dft = SlidingDft(period_s, volume, times_s)
        cycles.append(self._cycle(dft, self._count))
        self._sent_until_s, self._next_try_s = now_s, now_s + (period_s - frame_s) / 2
        return [cycle for cycle in cycles if cycle]

    def _period_over(self, history_s: float, final: bool) -> tuple[float | None, int]:
        """Also returns the first frame of that history."""
        last, times_s = self._count - 1, self._times_s[: self._count]
        first = int(times_s.searchsorted(times_s[last] - history_s))
        left, _, right, _, _ = self._places[first].tolist()
        now_left, top, now_right, bottom, _ = self._places[last].tolist()
        sideways_speed = (
            abs(now_left + now_right - left - right) / 2 / (bottom - top) / (times_s[last] - times_s[first])
        )
        return find_period(self._volume[first : last + 1], times_s[first:], not final, sideways_speed), first

    def _cycle(self, dft: SlidingDft, count: int) -> Cycle | None:
        end_s = float(self._times_s[count - 1])
        window = slice(int(self._times_s[:count].searchsorted(end_s - dft.period_s, "right")), count)
        offsets_s, silhouettes = self._times_s[window] - end_s, self._volume[window].copy()
        rightward, downward, growth = travel_of(self._places[window], offsets_s, dft.period_s)
        spectrum = dft.spectrum(mean_frame_s(offsets_s))
        travel = math.hypot(rightward, downward, _GROWTH_AS_TRAVEL * growth) if self.must_travel else None
        if objection := objection_to(spectrum, len(offsets_s), travel):
            self.objection = objection
            return None
        if self._optics and self.must_travel:
            self._optics.note(
                self._track, self._places[max(count - _PATH_FRAMES, 0) : count], spectrum[0].real
            )
            if (straight := self._optics.straightened(silhouettes, self._places[window])) is not None:
                silhouettes = straight
                spectrum = SlidingDft(dft.period_s, straight, offsets_s).spectrum(mean_frame_s(offsets_s))
        return Cycle(
            camera=self._camera,
            time_s=self._origin_s + end_s,
            track=self._track,
            period_s=dft.period_s,
            silhouettes=silhouettes,
            offsets_s=offsets_s,
            travel=(rightward, growth),
            spectrum=spectrum,
            quality=float(self._qualities[window].mean()),
        )
