"""The files beside the store, and the lock that makes one process its writer."""

import fcntl
import glob
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from gaitid.workers.common.errors import InputError
from gaitid.workers.store.errors import StoreError

APPLICATION_ID = 0x47414954  # "GAIT"
SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")
_APPLICATION_ID_BYTES = slice(68, 72)  # in SQLite's file header
_LOCK_NOTE_BYTES = 256
_JOURNAL_MODE_BYTE, _WAL_MODE = 18, b"\x02"  # in SQLite's file header


class FileWatch:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Kept open for as long as the connection is: closing any descriptor of a file drops SQLite's locks on it.
        self.descriptor = os.open(path, os.O_RDWR)
        self._own_write = self._last_write()
        self._was_written = False

    def check(self) -> None:
        """Raises unless the store's path still leads to the file that is open. Call it before each write."""
        if not self._path.exists():
            raise StoreError(
                f"{self._path}: the store has been deleted or moved; stop the service and restore it"
            )
        is_same = os.path.samestat(self._path.stat(), os.fstat(self.descriptor))
        # A backup that is copied over the store keeps its place on the disk, but is not in WAL mode.
        if not is_same or os.pread(self.descriptor, 1, _JOURNAL_MODE_BYTE) != _WAL_MODE:
            raise StoreError(
                f"{self._path}: the store has been replaced; stop the service and use `gaitid restore`"
            )
        self._was_written |= self._last_write() != self._own_write
        self.note_own_write()

    def note_own_write(self) -> None:
        self._own_write = self._last_write()

    def was_written_by_others(self) -> bool:
        """Since this was last asked."""
        was_written, self._was_written = self._was_written, False
        return was_written

    def close(self) -> None:
        os.close(self.descriptor)

    def _last_write(self) -> tuple[int, int]:
        status = os.fstat(self.descriptor)
        return status.st_mtime_ns, status.st_size


def beside(store_path: Path, suffix: str) -> Path:
    real = store_path.resolve()
    return real.with_name(f"{real.name}.{suffix}")


def open_owned(store_path: Path, path: Path, flags: int) -> int:
    """Opens a file for the store's owner alone, making it if need be. Root leaves it theirs, not root's."""
    descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if os.geteuid() == 0 and os.fstat(descriptor).st_nlink == 1:
        real = store_path.resolve()
        owner = (real if real.exists() else real.parent).stat()
        os.fchown(descriptor, owner.st_uid, owner.st_gid)
    return descriptor


def sync_folder(folder: Path) -> None:
    """So that a new name in it outlasts a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def try_lock(store_path: Path, note: str = "", name: str = "lock") -> IO[str] | None:
    """Become the store's writer until the result is closed, or get None. Others can read the note."""
    try:
        store_path.resolve().parent.mkdir(parents=True, exist_ok=True, mode=0o750)
        file = os.fdopen(open_owned(store_path, beside(store_path, name), os.O_RDWR), "r+")
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write there: {error.strerror}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    # In place, so that it works on a full disk.
    os.write(file.fileno(), note.encode().ljust(_LOCK_NOTE_BYTES))
    return file


def running_service(store_path: Path) -> Path | None:
    """The folder of the sockets of the service that last held the lock, if it is still there."""
    return _noted_folder(beside(store_path, "lock"))


def running_supervisors(store_path: Path) -> list[Path]:
    """The same, for each `gaitid run --only` on this host too."""
    locks = store_path.resolve().parent.glob(f"{glob.escape(store_path.resolve().name)}.*lock")
    return sorted({folder for lock in locks if (folder := _noted_folder(lock))})


def _noted_folder(lock: Path) -> Path | None:
    note = lock.read_text().strip() if lock.exists() else ""
    return Path(note) if note and Path(note).is_dir() else None


def copies_holding(store_path: Path, ids: list[str], folders: Iterable[Path] = ()) -> Iterator[Path]:
    """The copies of a store, beside it or in these folders, that hold any of these people or walks.

    They are found by their bytes, whatever they are called and however damaged they are.
    """
    real = store_path.resolve()
    # Never opened here: closing any descriptor of one drops this process's SQLite locks on it.
    own_files = [Path(f"{real}{suffix}") for suffix in ("", *SQLITE_SUFFIXES)]
    for folder in dict.fromkeys([real.parent, *(each.resolve() for each in folders)]):
        for path in sorted(folder.glob("*")):
            with suppress(FileNotFoundError):  # SQLite's side files come and go, and so do old backups
                is_own = path in own_files or any(each.exists() and path.samefile(each) for each in own_files)
                if path.is_file() and not is_own and _holds(path, ids):
                    yield path


def _holds(path: Path, ids: list[str]) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        if int.from_bytes(file.read(_APPLICATION_ID_BYTES.stop)[_APPLICATION_ID_BYTES]) != APPLICATION_ID:
            return False
    for part in (path, Path(f"{path}-wal")):
        if part.exists() and part.stat().st_size:
            with part.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if any(data.find(each.encode()) >= 0 for each in ids):
                    return True
    return False
