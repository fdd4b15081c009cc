"""Notices what other programs do to the store's file while a writer has it open."""

import os
from pathlib import Path

from workers.store.errors import StoreError

_JOURNAL_MODE_BYTE, _WAL_MODE = 18, b"\x02"  # in SQLite's file header


class FileWatch:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Kept open for as long as the connection is: closing any descriptor of a file drops SQLite's locks on it.
        self._descriptor = os.open(path, os.O_RDONLY)
        self._own_write = self._last_write()
        self._was_written = False

    def check(self) -> None:
        """Raises unless the store's path still leads to the file that is open. Call it before each write."""
        if not self._path.exists():
            raise StoreError(
                f"{self._path}: the store has been deleted or moved; stop the service and restore it"
            )
        is_same = os.path.samestat(self._path.stat(), os.fstat(self._descriptor))
        # A backup that is copied over the store keeps its place on the disk, but is not in WAL mode.
        if not is_same or os.pread(self._descriptor, 1, _JOURNAL_MODE_BYTE) != _WAL_MODE:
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
        os.close(self._descriptor)

    def _last_write(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_mtime_ns, status.st_size
