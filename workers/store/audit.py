"""Who changed the gallery, and when. It refers to people by their random id, as a name must be erasable."""

import sqlite3
import time

from gaitid.workers.store.database import Record, records
from gaitid.workers.store.people import Person

SERVICE = "gaitid"  # the actor of what nobody asked for


class Audit:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def note(self, actor: str, action: str, person: Person | None = None) -> None:
        row = (time.time(), actor, action, person.uid if person else None)
        self._db.execute("INSERT INTO audit VALUES (?, ?, ?, ?)", row)

    def between(self, from_s: float | None, to_s: float | None, last: int | None = None) -> list[Record]:
        query = """
            SELECT time_s AS time, actor AS "by", action, name AS person, person_uid AS person_id
            FROM audit LEFT JOIN people ON uid = person_uid
            WHERE time_s >= ifnull(?, time_s) AND time_s < ifnull(?, time_s + 1)
            ORDER BY audit.rowid DESC LIMIT ifnull(?, -1)"""
        return records(self._db, query, from_s, to_s, last)[::-1]

    def about(self, person: Person) -> list[Record]:
        query = 'SELECT time_s AS time, actor AS "by", action FROM audit WHERE person_uid = ?'
        return records(self._db, query, person.uid)
