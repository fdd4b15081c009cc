"""Copying the store, and putting a copy in its place."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from workers.store import database
from workers.store.errors import StoreError, file_errors, store_errors
from workers.store.files import SQLITE_SUFFIXES, beside, open_owned, sync_folder
from workers.store.ledger import Ledger
from workers.store.reader import read_file, read_store
from workers.store.tables import IS_COPY, NEEDS_WIPE, TO_UNSHELVE, Tables

_DRAFT = "restoring"


def write_backup(tables: Tables, target: Path, store_path: Path | None = None) -> None:
    """One consistent, checked file, safe to make while the service writes. It belongs to the store's owner."""
    with file_errors(target):
        os.close(open_owned(store_path or tables.path, target, os.O_EXCL | os.O_WRONLY))
    try:
        with closing(sqlite3.connect(target)) as connection:
            tables.connection.backup(connection)
            connection.execute("PRAGMA journal_mode = DELETE")
            with connection:
                database.Meta(connection).set(IS_COPY, 1)
            database.check_integrity(connection, tables.path)
    except BaseException:
        target.unlink()
        raise


def restore(backup: Path, store_path: Path, actor: str) -> Path | None:
    """Returns where the old store is kept, if there was one. Only for the holder of the store's lock.

    The backup is made ready in a draft, and one rename puts that in place. So however this is stopped, the path
    holds the whole old store or the whole new one.
    """
    path, draft, ledger = store_path.resolve(), beside(store_path, _DRAFT), Ledger(store_path)
    clear_drafts(path)
    try:
        with read_file(backup) as tables:
            write_backup(tables, draft, path)
        last_seq = _retire(path, ledger)
        with store_errors(draft), closing(database.connect(draft)) as connection:
            _make_current(Tables(connection, draft), ledger, last_seq, actor)
        with file_errors(path):
            return _replace(path, draft)
    finally:
        clear_drafts(path)


def clear_drafts(store_path: Path) -> None:
    """What a restore leaves if it is killed: its draft, or a second name for the store that it did not replace."""
    path = store_path.resolve()
    for other in path.parent.glob(f"{path.name}.*"):
        suffix = other.name.removeprefix(f"{path.name}.")
        if suffix.startswith(_DRAFT) or (
            suffix.startswith("replaced-") and path.exists() and other.samefile(path)
        ):
            other.unlink()


def _retire(path: Path, ledger: Ledger) -> int:
    """Saves the old store's expiries, folds its log into it, and returns its last number. It may be past all that."""
    last_seq, is_in_use = 0, False
    with suppress(StoreError):
        with read_store(path) as tables:
            last_seq = tables.journal.position().seq
            tables.record_expiries(ledger)
            tables.check_integrity()
        is_in_use = Path(f"{path}-wal").exists()  # the last connection to close removes it
    if is_in_use:
        raise StoreError(f"{path}: another program has the store open; close it before restoring")
    return last_seq


def _make_current(tables: Tables, ledger: Ledger, last_seq: int, actor: str) -> None:
    database.migrate(tables.connection)
    tables.record_expiries(ledger)
    with tables.connection:
        tables.meta.delete(IS_COPY)
        tables.journal.begin_epoch(last_seq)
        tables.catch_up_with(ledger)
        tables.audit.note(actor, "restored from a backup")
        needs_wipe = tables.meta.get(NEEDS_WIPE)
        tables.meta.delete(NEEDS_WIPE)
        tables.meta.delete(TO_UNSHELVE)
    if needs_wipe:
        tables.connection.execute("VACUUM")


def _replace(path: Path, draft: Path) -> Path | None:
    aside = beside(path, f"replaced-{time.time_ns()}.backup")
    if path.exists():
        os.link(path, aside)
    for suffix in SQLITE_SUFFIXES:  # left only by a store that is damaged or gone
        if Path(f"{path}{suffix}").exists():
            os.rename(f"{path}{suffix}", f"{aside}{suffix}") if aside.exists() else os.unlink(
                f"{path}{suffix}"
            )
    draft.rename(path)
    sync_folder(path.parent)
    return aside if aside.exists() else None
