"""The store's one writer. The service holds one; so does a command, when no service is running."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.bus.events import Published
from workers.bus.requests import StoreChange
from workers.store import changes, database
from workers.store.audit import SERVICE
from workers.store.backup import clear_drafts, write_backup
from workers.store.erasure import Eraser, caught_up
from workers.store.errors import DamagedStore, StoreError, store_errors
from workers.store.file_watch import FileWatch
from workers.store.files import beside
from workers.store.ledger import Ledger
from workers.store.outcome import Outcome
from workers.store.shelf import Shelf
from workers.store.tables import IS_COPY, NEEDS_WIPE, TO_UNSHELVE, WAS_RESTORED, Tables

_QUICK_TO_CHECK_BYTES = 128 << 20  # the service checks a larger store while it runs
_BUSY_TIMEOUT_MS = 100  # events wait in memory for another program's lock, and identification goes on
_PROGRESS_STEPS = 20_000
_REBUILT = "log only"  # what is left to wipe


class Writer:
    """Only for the holder of the store's lock. Every method raises StoreError if the store fails it."""

    def __init__(self, path: Path, while_busy: Callable[[], None] = lambda: None) -> None:
        self._path, self._ledger = path, Ledger(path)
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
            with store_errors(self._path), self._db:
                yield self._tables
        except DamagedStore as damage:
            self.damage = damage
            raise
        finally:
            self.watch.note_own_write()

    def change(self, request: StoreChange) -> Outcome:
        """If this returns, the change has been made. If it raises, it has not."""
        with self.transaction() as tables:
            outcome = changes.apply(request, tables, self._ledger)
        # What fails here is tried again by the service's upkeep, which reports it, or by the next writer.
        outcome.changed.is_wiped = not outcome.changed.erased_ids
        with suppress(StoreError):
            outcome.changed.is_wiped |= self.wipe()
        with suppress(StoreError), self.transaction() as tables:
            tables.record_expiries(self._ledger)
        return outcome

    def record(self, messages: Iterable[Published]) -> None:
        with self.transaction() as tables:
            tables.journal.append(messages)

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

    def wipe(self) -> bool:
        """Clears the file of what was erased, and says whether it is clear. It never waits for a reader.

        secure_delete misses the copies that rebalancing leaves in other pages, so the file is rebuilt.
        """
        with self.transaction() as tables:
            left = tables.meta.get(NEEDS_WIPE)
            if left is None:
                return True
            Shelf(self._path).discard((tables.meta.get(TO_UNSHELVE) or "").split())
            tables.meta.delete(TO_UNSHELVE)
        with self.transaction() as tables:
            if left != _REBUILT:
                self._db.execute("VACUUM")
                tables.meta.set(NEEDS_WIPE, _REBUILT)
        with self.transaction() as tables:
            self._db.execute("PRAGMA busy_timeout = 0")
            is_busy = database.value_of(self._db, "PRAGMA wal_checkpoint(TRUNCATE)")
            self._db.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS}")
            if not is_busy:
                tables.meta.delete(NEEDS_WIPE)
        return not is_busy

    def close(self) -> None:
        self._db.close()
        self.watch.close()

    def _prepare(self) -> None:
        db, tables = self._db, self._tables
        clear_drafts(self._path)
        if self._path.stat().st_size < _QUICK_TO_CHECK_BYTES:
            tables.check_integrity()
        if (version := database.format_of(db)) < database.FORMAT_VERSION:
            write_backup(tables, beside(self._path, f"format-{version}-{time.time_ns()}.backup"))
            database.migrate(db)
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000;")
        with db:
            if tables.meta.get(IS_COPY):
                tables.meta.set(WAS_RESTORED, 1)
            if tables.meta.get(IS_COPY) or not tables.journal.position().epoch:
                tables.meta.delete(IS_COPY)
                tables.journal.begin_epoch()
        db.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS}")


def create_if_new(path: Path) -> None:
    """Only for the holder of the store's lock."""
    if database.is_new(path):
        with store_errors(path):
            database.create(path)
        Ledger(path).record_expiries({})
