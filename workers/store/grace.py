"""A time that can be trusted to erase by.

The wall clock can be stepped, and may be wrong from the moment that the service starts. So the store keeps marks of
what it read, against the service's own running time, which only the monotonic clock advances. Something is erased for
its age only once every reading of a whole grace period has said that it is due.
"""

import sqlite3
from typing import NamedTuple

from gaitid.workers.store.database import value_of


class Mark(NamedTuple):
    running_s: float
    wall_s: float


class ClockMarks:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def running_s(self) -> float:
        """How long the service had run at the last mark."""
        return float(value_of(self._db, "SELECT ifnull(max(running_s), 0) FROM clock_marks"))

    def add(self, now: Mark, grace_s: float) -> None:
        self._db.execute("INSERT OR REPLACE INTO clock_marks VALUES (?, ?)", now)
        last_needed = "SELECT max(running_s) FROM clock_marks WHERE running_s <= ?"
        self._db.execute(
            f"DELETE FROM clock_marks WHERE running_s < ({last_needed})", (now.running_s - grace_s,)
        )

    def trusted_s(self, now: Mark, grace_s: float) -> float | None:
        """The least that the wall clock has read in the last grace period. None until one has passed."""
        first_s, least_s = self._db.execute("SELECT min(running_s), min(wall_s) FROM clock_marks").fetchone()
        return None if first_s is None or now.running_s - first_s < grace_s else min(least_s, now.wall_s)

    def grace_left_s(self, due_s: float, now: Mark, grace_s: float) -> float:
        """Of running time, for something that fell due at this time."""
        query = """SELECT min(running_s) FROM clock_marks
                   WHERE running_s > (SELECT ifnull(max(running_s), -1) FROM clock_marks WHERE wall_s < ?)"""
        since_s = value_of(self._db, query, due_s)
        return grace_s if since_s is None else max(float(since_s) + grace_s - now.running_s, 0.0)
