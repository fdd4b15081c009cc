"""When to try again: soon after a first failure, then ever less often."""

import math
import time

_FIRST_WAIT_S, _MAX_WAIT_S = 0.25, 15.0


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._next_wait_s, self._due_s = _FIRST_WAIT_S, -math.inf

    def postpone(self) -> float:
        """Notes a failure, and returns the seconds until the next try."""
        wait_s = self._next_wait_s
        self._next_wait_s, self._due_s = min(2 * wait_s, _MAX_WAIT_S), time.monotonic() + wait_s
        return wait_s

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_s
