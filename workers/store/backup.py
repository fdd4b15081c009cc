"""Copying the store, and putting a copy in its place."""

import errno
import glob
import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from gaitid.workers.bus.events import GalleryNotice
from gaitid.workers.store import database
from gaitid.workers.store.disguise import disguising
from gaitid.workers.store.erasure import caught_up
from gaitid.workers.store.errors import StoreError, file_errors, store_errors
from gaitid.workers.store.files import SQLITE_SUFFIXES, beside, open_owned, sync_folder
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.reader import read_file, read_store
from gaitid.workers.store.tables import IS_COPY, NEEDS_WIPE, WAS_RESTORED, Tables

DRAFT_SUFFIX = ".part"
_DRAFT = "restoring"


def write_backup(tables: Tables, target: Path, store_path: Path | None = None) -> None:
    """One consistent, checked file, safe to make while the service writes. It belongs to the store's owner.

    It takes its name only once it is whole, so that no kill leaves something that passes for a backup.
    """
    draft = target.with_name(target.name + DRAFT_SUFFIX)
    with file_errors(target):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        _remove_with_side_files(draft)
        try:
            os.close(open_owned(store_path or tables.path, draft, os.O_EXCL | os.O_WRONLY))
            _copy(tables, draft)
            draft.rename(target)
            sync_folder(target.parent)
        finally:
            _remove_with_side_files(draft)


def _copy(tables: Tables, target: Path) -> None:
    with closing(sqlite3.connect(target)) as connection:
        tables.connection.backup(connection)
        connection.execute("PRAGMA journal_mode = DELETE")
        with connection:
            database.Meta(connection).set(IS_COPY, 1)
        database.check_integrity(connection, tables.path)


def _remove_with_side_files(path: Path) -> None:
    for suffix in ("", *SQLITE_SUFFIXES):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def restore(backup: Path, store_path: Path, names_before: dict[str, str], actor: str) -> Path | None:
    """Returns where the old store is kept, if there was one. Only for the holder of the store's lock.

    The backup is made ready in a draft, and one rename puts that in place. So however this is stopped, the path
    holds the whole old store or the whole new one. `names_before` are the old store's, by uid.
    """
    path, draft, ledger = store_path.resolve(), beside(store_path, _DRAFT), Ledger(store_path)
    clear_drafts(path)
    try:
        with read_file(backup) as tables:
            write_backup(tables, draft, path)
        last_seq = _retire(path, ledger)
        with store_errors(draft), closing(database.connect(draft)) as connection:
            _make_current(Tables(connection, draft), ledger, last_seq, names_before, actor)
        with file_errors(path):
            return _replace(path, draft)
    finally:
        clear_drafts(path)


def clear_drafts(store_path: Path) -> None:
    """What a killed restore or migration leaves: a draft, or a second name for a store that was not replaced."""
    path = store_path.resolve()
    for other in path.parent.glob(f"{glob.escape(path.name)}.*"):
        suffix = other.name.removeprefix(f"{path.name}.")
        is_draft = suffix.startswith(_DRAFT) or f".backup{DRAFT_SUFFIX}" in suffix
        if is_draft or (suffix.startswith("replaced-") and path.exists() and other.samefile(path)):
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


def _make_current(
    tables: Tables, ledger: Ledger, last_seq: int, names_before: dict[str, str], actor: str
) -> None:
    database.migrate(tables.connection)
    tables.record_expiries(ledger)
    with tables.connection:
        tables.meta.delete(IS_COPY)
        tables.journal.begin_epoch(last_seq)
        tables.meta.set(WAS_RESTORED, 1)
        caught_up(tables, ledger)
        list(disguising(tables))
        tables.journal.append(_notices(names_before, tables.people.names()))
        tables.audit.note(actor, "restored from a backup")
        needs_wipe = tables.meta.get(NEEDS_WIPE)
    if needs_wipe:
        tables.connection.execute("VACUUM")


def _notices(names_before: dict[str, str], names: dict[str, str]) -> list[GalleryNotice]:
    """For subscribers, of whom the restore drops or renames."""
    return [
        GalleryNotice(
            time=time.time(), change="renamed" if uid in names else "removed", person_id=uid, person=None
        )
        for uid, name in names_before.items()
        if names.get(uid) != name
    ]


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
