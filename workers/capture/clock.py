"""Capture times for live frames."""

import time

_MAX_DISAGREEMENT_S = 2.0
_CREEP = 0.002  # lets the estimate follow a camera whose clock runs slow


class CaptureClock:
    """Networks deliver frames in bursts, so a stream's own stamps set the spacing and arrival the origin."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._last_stamp_s = 0.0

    def time_of(self, stamp_s: float | None, arrived_s: float | None = None) -> float:
        arrived_s = arrived_s or time.time()
        if stamp_s is None:
            return arrived_s
        step_s, self._last_stamp_s = stamp_s - self._last_stamp_s, stamp_s
        offset_s = arrived_s - stamp_s
        if self._offset_s is None or step_s <= 0 or abs(offset_s - self._offset_s) > _MAX_DISAGREEMENT_S:
            self._offset_s = offset_s
        else:
            # The least delayed frame is nearest the truth, but the spacing may only bend a little.
            self._offset_s += min(max(offset_s - self._offset_s, -0.02 * step_s), _CREEP * step_s)
        return stamp_s + self._offset_s
