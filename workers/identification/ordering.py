"""Puts the messages of a zone's cameras into capture order, without waiting long for a dead one."""

import heapq
import itertools
import math
from collections.abc import Iterable

from workers.bus.messages import CameraMessage, SourceEnd

MAX_WAIT_S = 1.0
FIRST_WAIT_S = 3.0  # a camera is silent while it learns its background


class CaptureOrder:
    def __init__(self, cameras: Iterable[str], longest_delay_s: float) -> None:
        self._reached_s = dict.fromkeys(cameras, -math.inf)
        self._ended: set[str] = set()
        self._max_wait_s = MAX_WAIT_S + longest_delay_s
        self._first_s: float | None = None
        self._waiting: list[tuple[float, int, CameraMessage]] = []
        self._count = itertools.count()

    def admit(self, message: CameraMessage) -> list[CameraMessage]:
        """The messages that no camera can now precede."""
        camera, reached_s = message.camera, self._reached_s
        self._first_s = message.time_s if self._first_s is None else self._first_s
        # A camera's own order stands, though a buffered cycle is older than the mark before it.
        earliest_s = reached_s[camera] if message.time_s > reached_s[camera] - 10 else -math.inf
        due = self._until(math.inf) if earliest_s < reached_s[camera] else []  # its clock has stepped back
        reached_s[camera] = now_s = max(message.time_s, earliest_s)
        heapq.heappush(self._waiting, (now_s, next(self._count), message))
        (self._ended.add if isinstance(message, SourceEnd) else self._ended.discard)(camera)

        running_s = [time_s for name, time_s in reached_s.items() if name not in self._ended]
        latest_s = max(running_s, default=math.inf)
        starting = abs(now_s - self._first_s) < FIRST_WAIT_S
        awaited_s = [t for t in running_s if t > latest_s - self._max_wait_s or (starting and t == -math.inf)]
        return due + self._until(
            max(min(awaited_s, default=math.inf), now_s - FIRST_WAIT_S - self._max_wait_s)
        )

    def drain(self) -> list[CameraMessage]:
        return self._until(math.inf)

    def _until(self, time_s: float) -> list[CameraMessage]:
        due = []
        while self._waiting and self._waiting[0][0] <= time_s:
            due.append(heapq.heappop(self._waiting)[2])
        return due
