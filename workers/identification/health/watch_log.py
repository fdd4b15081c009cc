"""Keeps the store's record of when each camera could see."""

import time

from gaitid.workers.store.watches import EXTENDED_EVERY_S
from gaitid.workers.store.writer import Writer

_CLOCK_STEP_S = 5.0


class WatchLog:
    def __init__(self, store: Writer) -> None:
        self._store = store
        self._open: dict[str, int] = {}  # by camera: its row
        self._noted_s = self._extended_s = time.time()

    def note(self, problems: dict[str, str | None], otherwise: str) -> None:
        """About once a second, with what keeps each camera from seeing. `otherwise` is for those not listed."""
        now_s = time.time()
        has_lapsed = abs(now_s - self._noted_s) > _CLOCK_STEP_S
        causes = {
            name: problems.get(name, otherwise) or ("the service stalled" if has_lapsed else None)
            for name in self._open
        }
        kept = {name: row for name, row in self._open.items() if not causes[name]}
        is_due = now_s - self._extended_s > EXTENDED_EVERY_S
        with self._store.transaction() as tables:
            for name in self._open.keys() - kept.keys():
                tables.watches.extend([self._open[name]], self._noted_s, causes[name])
            if is_due and kept:
                tables.watches.extend(kept.values(), now_s)
            seeing = (name for name, problem in problems.items() if not problem)
            begun = {name: tables.watches.begin(name, now_s) for name in seeing if name not in kept}
        self._open, self._noted_s = kept | begun, now_s
        self._extended_s = now_s if is_due else self._extended_s
