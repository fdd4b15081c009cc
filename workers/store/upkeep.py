"""What the running service does for its store: erasing what is too old, and looking for damage."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor

from gaitid.workers.bus import loop
from gaitid.workers.common.durations import in_words
from gaitid.workers.store.errors import DamagedStore
from gaitid.workers.store.grace import Mark
from gaitid.workers.store.reader import read_file
from gaitid.workers.store.tables import Outcome
from gaitid.workers.store.writer import Writer

_MARKS_PER_GRACE = 1440  # a restart loses the running time since the last one
_CHECK_INTERVAL_S = 120.0
_CHECK_TIME_SHARE = 0.05  # a large store is checked less often, and whenever another program writes to it
_REPORT_INTERVAL_S = 60.0


class Ageing:
    """Erases people and events for their age, once they have been due for a whole grace period of running."""

    def __init__(self, store: Writer, retention_s: float, grace_s: float) -> None:
        self._store, self._retention_s, self._grace_s = store, retention_s, grace_s
        with store.transaction() as tables:
            self._origin_s = time.monotonic() - tables.clock.running_s()
        self._marked = Mark(-math.inf, -math.inf)
        self._reported_s = -math.inf

    def erase_due(self) -> Outcome:
        now = self._now()
        with self._store.transaction() as tables:
            is_time = now.running_s - self._marked.running_s > self._grace_s / _MARKS_PER_GRACE
            if is_time or now.wall_s < self._marked.wall_s:
                tables.clock.add(now, self._grace_s)
                self._marked = now
            trusted_s = tables.clock.trusted_s(now, self._grace_s)
            if trusted_s is None:
                return Outcome()
            tables.journal.purge(trusted_s - self._retention_s)
        if now.running_s - self._reported_s > _REPORT_INTERVAL_S:
            self._reported_s = now.running_s
            with self._store.transaction() as tables:
                tables.lessons.purge(trusted_s - self._retention_s)
                tables.watches.purge(trusted_s - self._retention_s)
            loop.report("trusted time", time_s=trusted_s)
        return self._store.erase_expired(trusted_s)

    def notices(self) -> dict[str, str]:
        """What is about to go. No notice holds a name."""
        now, notices = self._now(), {}
        with self._store.transaction() as tables:
            if expired := tables.people.expired_by(now.wall_s):
                first_s = min(person.expires_s or 0 for person in expired)
                left_s = tables.clock.grace_left_s(first_s, now, self._grace_s)
                notices["expired people"] = (
                    f"{len(expired)} no longer named, and to be erased from {in_words(left_s)} on; "
                    "`gaitid people list` shows them, and `gaitid people renew` keeps them"
                )
            if events := tables.journal.count_before(now.wall_s - self._retention_s):
                notices["old events"] = (
                    f"{events} past their retention, to be erased within {in_words(self._grace_s)}"
                )
        return notices

    def _now(self) -> Mark:
        return Mark(time.monotonic() - self._origin_s, time.time())


class IntegrityChecks:
    """Reads the whole store from time to time, in another thread."""

    def __init__(self, store: Writer) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None
        self._failure: BaseException | None = None
        self._started_s = self._due_s = 0.0

    def hasten(self) -> None:
        self._due_s = 0.0

    def poll(self) -> None:
        """Raises whatever the last check met."""
        now_s = time.monotonic()
        if self._store.watch.was_written_by_others():
            self.hasten()
        if self._running and self._running.done():
            self._failure, self._running = self._running.exception(), None
            if isinstance(self._failure, DamagedStore):
                self._store.damage = self._failure
            elif self._failure:
                self.hasten()
            elif self._due_s:
                self._due_s = max(self._due_s, now_s + (now_s - self._started_s) / _CHECK_TIME_SHARE)
        if not (self._running or self._store.damage) and now_s >= self._due_s:
            with self._store.transaction() as tables:
                position = tables.journal.position()
            self._started_s, self._due_s = now_s, now_s + _CHECK_INTERVAL_S
            self._running = self._thread.submit(self._check, position.epoch, position.seq)
        if self._failure:
            raise self._failure

    def _check(self, epoch: str, seq: int) -> None:
        with read_file(self._store.path) as tables:
            tables.check_integrity()
            position = tables.journal.position()
        if position.epoch != epoch or position.seq < seq:
            raise DamagedStore(self._store.path, "another copy has been written over it")
