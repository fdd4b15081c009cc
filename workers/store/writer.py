"""The store's one writer. The service holds one; so does a command, when no service is running."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gaitid.workers.bus.events import Published
from gaitid.workers.bus.requests import StoreChange
from gaitid.workers.store import changes, database
from gaitid.workers.store.audit import SERVICE
from gaitid.workers.store.backup import clear_drafts, write_backup
from gaitid.workers.store.erasure import Eraser, caught_up
from gaitid.workers.store.errors import DamagedStore, StoreError, store_errors
from gaitid.workers.store.files import FileWatch, beside
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.tables import IS_COPY, WAS_RESTORED, Outcome, Tables

_QUICK_TO_CHECK_BYTES = 128 << 20  # the service checks a larger store while it runs
BUSY_TIMEOUT_MS = 100  # events wait in memory for another program's lock, and identification goes on
_PROGRESS_STEPS = 20_000


class Writer:
    """Only for the holder of the store's lock. Every method raises StoreError if the store fails it."""

    def __init__(self, path: Path, while_busy: Callable[[], None] = lambda: None) -> None:
        self.path, self._ledger = path, Ledger(path)
        self.damage: DamagedStore | None = None  # once found, nothing more is written
        with store_errors(path):
            self._db = database.connect(path)
            try:
                self._db.set_progress_handler(while_busy, _PROGRESS_STEPS)
                self._tables = Tables(self._db, path)
                self._prepare()
            except BaseException:
                self._db.close()
                raise
        self.watch = FileWatch(path)

    @contextmanager
    def transaction(self) -> Iterator[Tables]:
        """All that is written inside is stored, or none of it."""
        self.watch.check()
        if self.damage:
            raise self.damage
        try:
            with store_errors(self.path), self._db:
                yield self._tables
        except DamagedStore as damage:
            self.damage = damage
            raise
        finally:
            self.watch.note_own_write()

    def change(self, request: StoreChange) -> Outcome:
        """If this returns, the change has been made, though what it erased is still to be wiped."""
        with self.transaction() as tables:
            outcome = changes.apply(request, tables, self._ledger)
        # What fails here is tried again by the service's upkeep, which reports it, or by the next writer.
        with suppress(StoreError), self.transaction() as tables:
            tables.record_expiries(self._ledger)
        return outcome

    def record(self, messages: Iterable[Published]) -> list[Published]:
        with self.transaction() as tables:
            return tables.journal.append(messages)

    def reconcile(self) -> Outcome:
        """Brings the store and the ledger beside it up to date with each other."""
        with self.transaction() as tables:
            tables.record_expiries(self._ledger)
            return caught_up(tables, self._ledger)

    def erase_expired(self, by_s: float) -> Outcome:
        """They are not barred from backups: a later one may hold a renewal."""
        with self.transaction() as tables:
            eraser = Eraser(tables, SERVICE)
            for person in tables.people.expired_by(by_s):
                eraser.erase_person(person, "erased: expired")
            return eraser.outcome

    def close(self) -> None:
        self._db.close()
        self.watch.close()

    def _prepare(self) -> None:
        db, tables = self._db, self._tables
        clear_drafts(self.path)
        if self.path.stat().st_size < _QUICK_TO_CHECK_BYTES:
            tables.check_integrity()
        if (version := database.format_of(db)) < database.FORMAT_VERSION:
            write_backup(tables, beside(self.path, f"format-{version}-{time.time_ns()}.backup"))
            database.migrate(db)
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000;")
        with db:
            if tables.meta.get(IS_COPY):
                tables.meta.set(WAS_RESTORED, 1)
            if tables.meta.get(IS_COPY) or not tables.journal.position().epoch:
                tables.meta.delete(IS_COPY)
                tables.journal.begin_epoch()
        db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_MS}")


def create_if_new(path: Path) -> None:
    """Only for the holder of the store's lock."""
    if database.is_new(path):
        with store_errors(path):
            database.create(path)
        Ledger(path).record_expiries({})
