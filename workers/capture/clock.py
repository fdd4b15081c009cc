"""Capture times for live frames."""

import time
from collections import deque

_MAX_DISAGREEMENT_S = 2.0
_RECENT_FRAMES, _PULL = 32, 0.25  # how far an arrival draws a frame's time from the even beat
_LEAST_INTERVAL_S = 0.004
_CREEP = 0.002  # lets the estimate follow a camera whose clock runs slow


class CaptureClock:
    """Networks deliver frames in bursts, so a stream's own stamps set the spacing and arrival the origin."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._last_stamp_s = self._last_s = 0.0
        self._arrivals_s: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def time_of(self, stamp_s: float | None, arrived_s: float | None = None) -> float:
        arrived_s = arrived_s or time.time()
        if stamp_s is None:
            self._last_s = self._evened(arrived_s)
            return self._last_s
        step_s, self._last_stamp_s = stamp_s - self._last_stamp_s, stamp_s
        offset_s = arrived_s - stamp_s
        if self._offset_s is None or step_s <= 0 or abs(offset_s - self._offset_s) > _MAX_DISAGREEMENT_S:
            self._offset_s = offset_s
        else:
            # The least delayed frame is nearest the truth, but the spacing may only bend a little.
            self._offset_s += min(max(offset_s - self._offset_s, -0.02 * step_s), _CREEP * step_s)
        return stamp_s + self._offset_s

    def _evened(self, arrived_s: float) -> float:
        """With no stamps, frames are taken to be about as far apart as the recent ones were on average."""
        arrivals_s = self._arrivals_s
        if abs(arrived_s - self._last_s) > _MAX_DISAGREEMENT_S / 2:
            arrivals_s.clear()
        arrivals_s.append(arrived_s)
        if len(arrivals_s) == 1:
            return arrived_s
        interval_s = max((arrived_s - arrivals_s[0]) / (len(arrivals_s) - 1), _LEAST_INTERVAL_S)
        late_s = arrived_s - (self._last_s + interval_s)
        return self._last_s + interval_s + max(_PULL * late_s, -interval_s / 2)
