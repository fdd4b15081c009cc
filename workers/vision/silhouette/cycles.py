"""Turns one track's silhouettes into a cycle for every step."""

import math

import numpy as np

from workers.bus.messages import Cycle
from workers.common.boxes import Box
from workers.common.timing import just_over
from workers.vision.silhouette.period import MIN_STRIDE_S, find_period
from workers.vision.silhouette.plausibility import objection_to
from workers.vision.silhouette.spectrum import MAX_SLIDES, SlidingDft, mean_frame_s
from workers.vision.silhouette.volume import WIDTH

HISTORY_S = 3.3
MAX_GAP_S = 0.27  # two frames of a 9 Hz camera; any more restarts the window
MIN_FRAME_S = 1 / 70  # faster cameras are thinned, which bounds the buffers
_FIRST_TRY_S = just_over(1.0)
_RETRY_S = 0.15
_CAPACITY = 512


class CycleCutter:
    def __init__(self, camera: str, track: int) -> None:
        self.objection = "too short"  # why there is no cycle yet
        self.must_travel = True  # not so for cropped silhouettes
        self._camera, self._track = camera, track
        self._volume = np.empty((_CAPACITY, WIDTH), np.uint64)
        self._times_s = np.empty(_CAPACITY)  # since the origin, to keep their precision
        self._boxes = np.empty((_CAPACITY, 4))
        self._count = 0
        self._origin_s = self._newest_s = -math.inf
        self._dft: SlidingDft | None = None
        self._next_try_s = self._sent_until_s = 0.0

    def add(self, silhouette: np.ndarray, box: Box, time_s: float) -> list[Cycle]:
        if time_s - self._newest_s < MIN_FRAME_S:
            return []
        cycles = []
        if time_s - self._newest_s > MAX_GAP_S:
            cycles = self.flush()
            self._origin_s, self._next_try_s, self._sent_until_s = time_s, _FIRST_TRY_S, 0.0
        if self._count == _CAPACITY:
            self._count = _CAPACITY // 2
            for buffer in (self._volume, self._times_s, self._boxes):
                buffer[: self._count] = buffer[self._count :]
        now_s, n = time_s - self._origin_s, self._count
        self._volume[n], self._times_s[n], self._boxes[n] = silhouette, now_s, box
        self._count, self._newest_s = n + 1, time_s
        if self._dft:
            self._dft.slide(self._volume[: n + 1], self._times_s[: n + 1])
        return cycles + self._cut(final=False) if now_s >= self._next_try_s else cycles

    def flush(self) -> list[Cycle]:
        """End the run of frames, with one last cycle if enough of it is new."""
        long_enough = self._count > 4 and self._times_s[self._count - 1] > MIN_STRIDE_S
        cycles = self._cut(final=True) if long_enough else []
        self._count, self._dft = 0, None
        return cycles

    def _cut(self, final: bool) -> list[Cycle]:
        volume, times_s = self._volume[: self._count], self._times_s[: self._count]
        now_s = float(times_s[-1])
        self._next_try_s = now_s + _RETRY_S
        recent = int(times_s.searchsorted(now_s - HISTORY_S))
        (left, _, right, _), (now_left, top, now_right, bottom) = self._boxes[
            [recent, self._count - 1]
        ].tolist()
        sideways_speed = (
            abs(now_left + now_right - left - right) / 2 / (bottom - top) / (now_s - times_s[recent])
        )
        period_s = find_period(volume[recent:], times_s[recent:], not final, sideways_speed)
        if period_s is None:
            self._dft = None
            self.objection = "not walking" if now_s > 2.0 else self.objection
            return []
        frame_s = mean_frame_s(times_s[recent:])
        # A pass just short of a stride still counts: its first frame stands in for the missing ones.
        first_end_s = max(period_s - frame_s, times_s[recent] + period_s - frame_s)
        if now_s < first_end_s - (0.15 * period_s if final else 0):
            return []
        if final and self._sent_until_s and now_s - self._sent_until_s < 0.15 * period_s:
            return []

        # Steps that went by while the period was being found come from the buffer.
        cycles = []
        end_s = max(first_end_s, self._sent_until_s + period_s / 2)
        while end_s < now_s - period_s / 4:
            count = int(times_s.searchsorted(end_s)) + 1
            cycles.append(self._cycle(SlidingDft(period_s, volume[:count], times_s[:count]), count))
            end_s += period_s / 2
        if not self._dft or abs(self._dft.period_s / period_s - 1) > 0.02 or self._dft.slides > MAX_SLIDES:
            self._dft = SlidingDft(period_s, volume, times_s)
        cycles.append(self._cycle(self._dft, self._count))
        self._sent_until_s, self._next_try_s = now_s, now_s + (period_s - frame_s) / 2
        return [cycle for cycle in cycles if cycle]

    def _cycle(self, dft: SlidingDft, count: int) -> Cycle | None:
        end_s = float(self._times_s[count - 1])
        window = slice(int(self._times_s[:count].searchsorted(end_s - dft.period_s, "right")), count)
        offsets_s, boxes = self._times_s[window] - end_s, self._boxes[window]
        heights = boxes[:, 3] - boxes[:, 1]
        centred_s = offsets_s - offsets_s.mean()
        per_stride = centred_s * (dft.period_s / (centred_s @ centred_s))  # a least-squares slope
        rightward, downward = (per_stride @ (boxes[:, :2] + boxes[:, 2:])) / (2 * heights.mean())
        growth = float(per_stride @ np.log(heights))
        spectrum = dft.spectrum(mean_frame_s(offsets_s))
        travel = math.hypot(rightward, downward, 3 * growth) if self.must_travel else None
        if objection := objection_to(spectrum, len(offsets_s), travel):
            self.objection = objection
            return None
        return Cycle(
            self._camera,
            self._origin_s + end_s,
            self._track,
            dft.period_s,
            self._volume[window].copy(),
            offsets_s,
            (float(rightward), growth),
            spectrum,
        )
