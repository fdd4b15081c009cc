"""Restoring a backup, and bringing what lies beside the store into line with it: the log files, and review."""

from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from gaitid.service.config import Config
from gaitid.service.runtime.log_names import change_names_in_logs
from gaitid.workers.common.errors import InputError
from gaitid.workers.store import backup
from gaitid.workers.store.database import is_new
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.files import try_lock
from gaitid.workers.store.reader import read_file, read_store
from gaitid.workers.store.review_files import ReviewFiles
from gaitid.workers.store.tables import IS_COPY, WAS_RESTORED
from gaitid.workers.store.wiping import Wiper
from gaitid.workers.store.writer import Writer


class Restored(NamedTuple):
    old_store: Path | None  # where it is kept
    dropped: list[str]  # who was in the old store, and is not in the backup
    renamed: dict[str, str]  # from each name in the old store to that in the backup


def restore(config: Config, backup_file: Path, actor: str) -> Restored:
    path, lock = config.store_path, try_lock(config.store_path)
    if lock is None:
        raise InputError("stop the service before restoring")
    with lock:
        names_before: dict[str, str] = {}
        taught_tracks: list[str] | None = None
        had_store = True
        with suppress(StoreError):  # the old store may be damaged, or gone
            had_store = not is_new(path)
            with read_store(path) as tables:
                names_before = tables.people.names()
                taught_tracks = [each.track for each in tables.lessons.everything() if each.kind != "not"]
        old_store = backup.restore(backup_file, path, names_before, actor)
        with read_file(path) as tables:
            names = tables.people.names()
        changes = {name: names.get(uid) for uid, name in names_before.items() if names.get(uid) != name}
        # A backup that is tried out under a new path has nothing to do with the config's log.
        _tidy(path, config.log.file if had_store else None, changes, taught_tracks)
    dropped = sorted(name for name, new_name in changes.items() if new_name is None)
    return Restored(old_store, dropped, {name: new_name for name, new_name in changes.items() if new_name})


def tidy_if_restored(config: Config) -> None:
    """After a backup was copied into place by hand, or a restore was killed. Only for the holder of the lock."""
    with read_file(config.store_path) as tables:
        was_restored = tables.meta.get(WAS_RESTORED) or tables.meta.get(IS_COPY)
    if was_restored:
        _tidy(config.store_path, config.log.file, {}, None)


def _tidy(
    store_path: Path,
    log_file: str | None,
    changes: dict[str, str | None],
    taught_tracks: Collection[str] | None,
) -> None:
    """Erases what no later removal could find: names that the store lacks, and walks whose owner it cannot tell.

    `changes` and `taught_tracks` come from the old store. Without the tracks, any kept walk may have been taught.
    """
    review = ReviewFiles(store_path)
    with closing(Writer(store_path)) as store:
        with store.transaction() as tables:
            names = set(tables.people.names().values())
            change_names_in_logs(log_file, lambda name: changes.get(name, name if name in names else None))
            kept = review.tracks()
            journalled = tables.journal.ended_among(kept)
            review.discard(kept if taught_tracks is None else kept - (journalled - set(taught_tracks)))
            tables.meta.delete(WAS_RESTORED)
        Wiper(store).run()
