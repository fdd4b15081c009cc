"""The SQLite file: opening it safely, its format, and the lock that makes one process its writer."""

import fcntl
import os
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import IO

from workers.errors import InputError

APPLICATION_ID = 0x47414954  # "GAIT"
FORMAT_VERSION = 1
MIGRATIONS: dict[int, str] = {}  # the SQL that takes a store of each older format to the next
QUICK_TO_CHECK_BYTES = 128 << 20
_SCHEMA = Path(__file__).with_name("schema.sql")


def open_store(path: Path, write: bool = False) -> sqlite3.Connection:
    """Writing creates or migrates the store if need be, and is only for the holder of `try_lock`."""
    if write:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite gives its side files the same mode
    elif not path.is_file():
        raise InputError(f"{path}: no such store; enrol somebody first, or name one with --store")
    connection = sqlite3.connect(path, timeout=3)
    try:
        _prepare(connection, path, write)
    except (sqlite3.Error, InputError) as error:
        connection.close()
        raise InputError(f"{path}: {trouble_with(error)}") from error
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def trouble_with(error: Exception) -> str:
    """In an operator's words."""
    if is_damage(error):
        return f"the store is damaged ({error}); `gaitid restore` puts a backup in its place"
    return str(error) if isinstance(error, InputError) else f"the store cannot be used: {error}"


def check_integrity(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        error = sqlite3.DatabaseError(verdict.splitlines()[-1])
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error


def write_backup(connection: sqlite3.Connection, target: Path) -> None:
    """One consistent file, safe to make while the service writes."""
    os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    try:
        with closing(sqlite3.connect(target)) as copy:
            connection.backup(copy)
            # Whoever opens the copy as a store starts another journal, which subscribers must be able to tell.
            copy.executescript(
                "PRAGMA journal_mode = DELETE; INSERT OR REPLACE INTO meta VALUES ('copy', '1');"
            )
            check_integrity(copy)
    except BaseException:
        target.unlink()
        raise


def _prepare(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    is_new = write and not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
    if not is_new and application != APPLICATION_ID:
        raise InputError("not a gaitid store")
    if (version := format_of(connection)) > FORMAT_VERSION:
        raise InputError(f"store format {version} is from a newer gaitid; this one reads {FORMAT_VERSION}")
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
    )
    if not write:
        connection.execute("PRAGMA query_only = ON")
        return
    if path.stat().st_size < QUICK_TO_CHECK_BYTES:  # the service checks a larger one while it runs
        check_integrity(connection)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000;")
    if is_new:
        connection.executescript(f"""BEGIN; {_SCHEMA.read_text()}
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;""")
    elif version < FORMAT_VERSION:
        write_backup(connection, beside(path, f"format-{version}-{time.time_ns()}.backup"))
        steps = ";".join(MIGRATIONS[older] for older in range(version, FORMAT_VERSION))
        connection.executescript(f"BEGIN; {steps}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
    if is_new or connection.execute("SELECT 1 FROM meta WHERE key = 'copy'").fetchone():
        with connection:
            connection.execute("DELETE FROM meta WHERE key = 'copy'")
            connection.execute("INSERT OR REPLACE INTO meta VALUES ('epoch', ?)", (uuid.uuid4().hex[:16],))


def beside(store_path: Path, suffix: str) -> Path:
    real = store_path.resolve()
    return real.with_name(f"{real.name}.{suffix}")


def try_lock(store_path: Path, note: str = "", name: str = "lock") -> IO[str] | None:
    """Become the store's writer until the result is closed, or get None. Others can read the note."""
    try:
        store_path.resolve().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = os.fdopen(os.open(beside(store_path, name), os.O_CREAT | os.O_RDWR, 0o600), "r+")
    except OSError as error:
        raise InputError(f"{store_path}: cannot write there: {error.strerror}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    os.write(file.fileno(), note.encode().ljust(256))  # in place, so that it works on a full disk
    return file


def running_service(store_path: Path) -> Path | None:
    """The folder of the sockets of the service that last held the lock, if it is still there."""
    lock = beside(store_path, "lock")
    note = lock.read_text().strip() if lock.exists() else ""
    return Path(note) if note and Path(note).is_dir() else None
