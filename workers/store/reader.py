"""Reading the store. It never changes anything, whatever the clock says."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitid.workers.store import database
from gaitid.workers.store.disguise import disguising
from gaitid.workers.store.erasure import caught_up, lags_behind
from gaitid.workers.store.errors import store_errors
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.tables import Tables


@contextmanager
def read_store(path: Path) -> Iterator[Tables]:
    """The store as its next writer will leave it: in today's format, and without whoever was removed.

    Where the file is not yet so, a temporary copy is brought up to date and read instead.
    """
    ledger = Ledger(path)
    with read_file(path) as tables:
        is_current_format = database.format_of(tables.connection) == database.FORMAT_VERSION
        if is_current_format and not lags_behind(tables, ledger):
            yield tables
            return
        with closing(sqlite3.connect("")) as copy:  # in a private file that has no name
            tables.connection.backup(copy)
            copy.execute("PRAGMA foreign_keys = ON")
            database.migrate(copy)
            current = Tables(copy, path)
            caught_up(current, ledger)
            list(disguising(current))
            yield current


@contextmanager
def read_file(path: Path) -> Iterator[Tables]:
    """The file just as it is. That is enough where a writer holds it."""
    with store_errors(path), closing(database.connect(path)) as connection:
        connection.execute("PRAGMA query_only = ON")
        yield Tables(connection, path)
