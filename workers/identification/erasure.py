"""Who must not be in the store. The list is a file of its own, so that no restored backup can undo it."""

import json
import os
import sqlite3
import time
from pathlib import Path

from workers.identification.store import beside


def record_erasure(store_path: Path, uid: str) -> None:
    """A person's or a walk's random id, which says nothing of them."""
    descriptor = os.open(beside(store_path, "erased"), os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600)
    with os.fdopen(descriptor, "w") as file:
        file.write(f"\n{uid}\n")  # the first break ends a line that a full disk cut short
        file.flush()
        os.fsync(descriptor)


def due_for_erasure(
    connection: sqlite3.Connection, store_path: Path, expiry: bool = True
) -> tuple[list[str], list[int]]:
    """The names of people, and the numbers of walks, that are listed or have expired but are still there."""
    path = beside(store_path, "erased")
    listed = json.dumps(path.read_text().split() if path.exists() else [])
    among = "uid IN (SELECT value FROM json_each(?))"
    people = connection.execute(
        f"SELECT name FROM people WHERE {among} OR expires_s <= ?", (listed, time.time() * expiry)
    )
    walks = connection.execute(f"SELECT id FROM walks WHERE {among}", (listed,))
    return [name for (name,) in people], [number for (number,) in walks]
