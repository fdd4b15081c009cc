"""The SQLite file: connecting to it, its format, and its migrations."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from gaitid.workers.store.errors import DamagedStore, StoreError, file_errors
from gaitid.workers.store.files import APPLICATION_ID, beside, open_owned

FORMAT_VERSION = 3
_SCHEMA = Path(__file__).with_name("schema.sql")
_MIGRATIONS = Path(__file__).with_name("migrations")  # N.sql takes a store of the format before to format N
_BUSY_TIMEOUT_S = 3.0
# Any of these beside a path shows that there has been a store there.
_TRACES = ("expiries", "erased")

Record = dict[str, Any]


def is_new(path: Path) -> bool:
    """Whether there has never been a store here. Raises if there has, and it has gone."""
    if path.exists() and path.stat().st_size:
        return False
    if any(beside(path, trace).exists() for trace in _TRACES) or any(
        path.parent.glob(f"{path.name}.*.backup")
    ):
        raise StoreError(
            f"{path}: the store is missing; put it back or `gaitid restore` a backup, "
            f"or delete {path.name}.* too to start afresh"
        )
    return True


def create(path: Path) -> None:
    """An empty store. Only for the holder of its lock."""
    with file_errors(path):
        os.close(open_owned(path, path, os.O_RDWR))  # SQLite gives its side files the same owner and mode
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"""BEGIN; {_SCHEMA.read_text()}
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;""")


def connect(path: Path) -> sqlite3.Connection:
    """To a store that exists, and whose format this gaitid can read."""
    if is_new(path):
        raise StoreError(f"{path}: no such store; enrol somebody first, or name one with --store")
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=_BUSY_TIMEOUT_S)
    try:
        if value_of(connection, "PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{path}: not a gaitid store")
        if (version := format_of(connection)) > FORMAT_VERSION:
            raise StoreError(
                f"{path}: format {version} is from a newer gaitid; this one reads {FORMAT_VERSION}"
            )
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(value_of(connection, "PRAGMA user_version"))


def migrate(connection: sqlite3.Connection) -> None:
    versions = range(format_of(connection) + 1, FORMAT_VERSION + 1)
    steps = "".join((_MIGRATIONS / f"{version}.sql").read_text() for version in versions)
    if steps:
        connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def check_integrity(connection: sqlite3.Connection, path: Path) -> None:
    verdict = value_of(connection, "PRAGMA quick_check(1)")
    if verdict != "ok":
        raise DamagedStore(path, verdict.splitlines()[-1])


def value_of(connection: sqlite3.Connection, query: str, *values: Any) -> Any:
    """The first column of the first row, or None if there is no row."""
    row = connection.execute(query, values).fetchone()
    return row[0] if row else None


def records(connection: sqlite3.Connection, query: str, *values: Any) -> list[Record]:
    cursor = connection.execute(query, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]


class Meta:
    """Single facts about the store, by name."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def get(self, key: str) -> str | None:
        value: str | None = value_of(self._db, "SELECT value FROM meta WHERE key = ?", key)
        return value

    def set(self, key: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, str(value)))

    def delete(self, key: str) -> None:
        self._db.execute("DELETE FROM meta WHERE key = ?", (key,))
