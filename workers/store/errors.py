"""SQLite's errors, in an operator's words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitid.workers.common.errors import InputError

_PRIMARY_CODE = 0xFF


class StoreError(InputError):
    """The store, or a file beside it, cannot be read or written."""


class DamagedStore(StoreError):
    def __init__(self, path: Path, detail: object) -> None:
        super().__init__(
            f"{path}: the store is damaged ({detail}); `gaitid restore` puts a backup in its place"
        )


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        ):
            raise DamagedStore(path, error) from error
        raise StoreError(f"{path}: the store cannot be used: {error}") from error


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}") from error
