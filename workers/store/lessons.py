"""What has been said of past walks."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterable
from typing import NamedTuple

from gaitid.workers.bus.requests import AddLessons, Lesson, LessonKind
from gaitid.workers.store.database import value_of
from gaitid.workers.store.people import Person


class StoredLesson(NamedTuple):
    id: int
    track: str
    person: str
    kind: LessonKind
    zone: str
    actor: str
    time_s: float
    doubt: str | None
    uid: str
    walks: int  # that are kept from it
    person_id: str
    origin: str | None  # the track of which it was said, if this one is only linked to that
    batch: str  # shared by the lessons of one request
    batch_size: int


class Lessons:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def on_tracks(self, tracks: Iterable[str]) -> list[StoredLesson]:
        return self._where("track IN (SELECT value FROM json_each(?))", json.dumps(list(tracks)))

    def starting_with(self, prefix: str) -> list[StoredLesson]:
        return self._where("track BETWEEN ?1 AND ?1 || '~' OR origin BETWEEN ?1 AND ?1 || '~'", prefix)

    def said_of(self, origin: str, person_id: str) -> list[StoredLesson]:
        """That it was this person: the lesson on the track itself, and those on the passes that are linked to it."""
        return self._where(
            "(track = ?1 OR origin = ?1) AND people.uid = ?2 AND kind = 'is'", origin, person_id
        )

    def in_batch(self, batch: str) -> list[StoredLesson]:
        return self._where("batch = ?", batch)

    def about(self, person: Person) -> list[StoredLesson]:
        return self._where("person_id = ?", person.id)

    def with_uids(self, uids: list[str]) -> list[StoredLesson]:
        return self._where("lessons.uid IN (SELECT value FROM json_each(?))", json.dumps(uids))

    def denials_of_walks_named(self, person: Person) -> list[StoredLesson]:
        """Those of the kind `not`, on tracks that were given this person's name."""
        named = """SELECT 1 FROM events, json_each(body, '$.named')
                   WHERE events.track = lessons.track AND phase = 'end' AND value = ?"""
        return self._where(f"kind = 'not' AND EXISTS ({named})", person.uid)

    def everything(self) -> list[StoredLesson]:
        return self._where("1")

    def waiting(self) -> list[StoredLesson]:
        return self._where("kind = 'waiting'")

    def latest(
        self, count: int, before_id: int | None = None, one_a_batch: bool = False
    ) -> list[StoredLesson]:
        wanted = "id = (SELECT min(id) FROM lessons WHERE batch = one.batch)" if one_a_batch else "1"
        chosen = f"SELECT id FROM lessons AS one WHERE id < ifnull(?, id + 1) AND {wanted} ORDER BY id DESC LIMIT ?"
        return self._where(f"lessons.id IN ({chosen})", before_id, count)[::-1]

    def add(self, person: Person, lesson: Lesson, request: AddLessons, batch: str) -> int:
        query = "INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
        row = lesson.track, person.id, request.kind, lesson.zone, request.actor, time.time(), request.doubt
        return int(value_of(self._db, query, *row, uuid.uuid4().hex, request.origin, batch))

    def delete(self, lesson: StoredLesson) -> None:
        """Its walks must have gone first."""
        self._db.execute("DELETE FROM lessons WHERE id = ?", (lesson.id,))

    def purge(self, before_s: float) -> None:
        """A lesson is kept as long as its event is, and while any walk is kept from its track.

        So a counter-example is always known to be the walk of whomever that track was taught as.
        """
        used = "SELECT track FROM walks JOIN lessons ON lessons.id = lesson_id"
        self._db.execute(f"DELETE FROM lessons WHERE time_s < ? AND track NOT IN ({used})", (before_s,))

    def _where(self, condition: str, *values: object) -> list[StoredLesson]:
        query = f"""SELECT lessons.id, track, name, kind, zone, actor, time_s, doubt, lessons.uid,
                           (SELECT count(*) FROM walks WHERE lesson_id = lessons.id), people.uid, origin,
                           batch, (SELECT count(*) FROM lessons AS others WHERE others.batch = lessons.batch)
                    FROM lessons JOIN people ON people.id = person_id WHERE {condition}"""
        return sorted(map(StoredLesson._make, self._db.execute(query, values)))
