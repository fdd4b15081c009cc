"""The SQLite file: opening it safely, its format, and the lock that makes one process its writer."""

import fcntl
import os
import sqlite3
import uuid
from pathlib import Path
from typing import IO

from workers.errors import InputError

APPLICATION_ID = 0x47414954  # "GAIT"
FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    enrolled_s REAL NOT NULL
);
CREATE TABLE walks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    camera TEXT NOT NULL,
    added_s REAL NOT NULL,
    digest BLOB NOT NULL UNIQUE
);
CREATE INDEX walks_by_person ON walks (person_id);
CREATE TABLE cycles (
    walk_id INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
    time_s REAL NOT NULL,
    period_s REAL NOT NULL,
    rightward REAL NOT NULL,
    growth REAL NOT NULL,
    offsets_s BLOB NOT NULL,
    silhouettes BLOB NOT NULL
);
CREATE INDEX cycles_by_walk ON cycles (walk_id);
CREATE TABLE strides (
    walk_id INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
    time_s REAL NOT NULL,
    samples BLOB NOT NULL
);
CREATE INDEX strides_by_walk ON strides (walk_id);
CREATE TABLE templates (
    walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE,
    key TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE TABLE topics (topic TEXT PRIMARY KEY, last_seq INTEGER NOT NULL);
"""


def open_store(path: Path, write: bool = False) -> sqlite3.Connection:
    """Writing creates the store if need be, and is only for the holder of `try_lock`."""
    if write:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite gives its side files the same mode
    elif not path.is_file():
        raise InputError(f"{path}: no such store; enrol somebody first, or name one with --store")
    try:
        connection = sqlite3.connect(path, timeout=10)
        _prepare(connection, path, write)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot open the store: {error}") from error
    return connection


def _prepare(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    application, version, tables = (
        connection.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if write and not tables:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(f"""
            BEGIN; {_SCHEMA}
            INSERT INTO meta VALUES ('epoch', '{uuid.uuid4().hex[:16]}');
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;""")
    elif application != APPLICATION_ID:
        raise InputError(f"{path}: not a gaitid store")
    elif version > FORMAT_VERSION:
        raise InputError(
            f"{path}: store format {version} is from a newer gaitid; this one reads {FORMAT_VERSION}"
        )
    connection.executescript(
        f"PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA query_only = {not write};"
    )


def lock_path(store_path: Path) -> Path:
    real = store_path.resolve()
    return real.with_name(real.name + ".lock")


def try_lock(store_path: Path, note: str = "") -> IO[str] | None:
    """Become the store's writer until the result is closed, or get None. Others can read the note."""
    try:
        store_path.resolve().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = os.fdopen(os.open(lock_path(store_path), os.O_CREAT | os.O_RDWR, 0o600), "r+")
    except OSError as error:
        raise InputError(f"{store_path}: cannot write there: {error.strerror}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    file.truncate()
    file.write(note)
    file.flush()
    return file
