"""The enrolled walks, and the cache of their templates."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.database import Record, records, value_of
from gaitid.workers.store.features import digest_of, read_walk, write_features
from gaitid.workers.store.people import Person

MAX_WALKS_PER_PERSON = 200


class Provenance(NamedTuple):
    actor: str
    basis: str | None
    lesson_id: int | None = None
    is_other: bool = False
    added_s: float | None = None  # by default now


class CachedTemplate(NamedTuple):
    person_id: str
    name: str
    walk: int
    lesson_id: int | None
    data: bytes | None  # None if the cache lacks it


class Walks:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def listing(self, person: Person) -> list[Record]:
        """A cycle is one stride long, and each begins half a stride after the last."""
        query = """
            WITH counted AS (
                SELECT *, (SELECT count(*) FROM cycles WHERE walk_id = id) AS cycles FROM walks
                WHERE person_id = ? AND NOT is_other)
            SELECT id AS walk, camera, added_s AS added, added_by AS "by", basis, cycles,
                   iif(cycles, (cycles + 1) / 2.0, (SELECT count(*) FROM strides WHERE walk_id = id)) AS strides,
                   (SELECT track FROM lessons WHERE lessons.id = lesson_id) AS track
            FROM counted"""
        return records(self._db, query, person.id)

    def scenes_by_person(self) -> Iterator[tuple[str, str, int]]:
        """Each person's id, with each scene that they have walks at, and how many."""
        query = """SELECT people.uid, scene, count(*) FROM walks JOIN people ON people.id = person_id
                   WHERE NOT is_other GROUP BY 1, 2"""
        return self._db.execute(query)

    def uids_of(self, person: Person) -> dict[int, str]:
        """By each walk's number."""
        return dict(
            self._db.execute("SELECT id, uid FROM walks WHERE person_id = ? AND NOT is_other", (person.id,))
        )

    def uids_from(self, lesson_id: int) -> dict[int, str]:
        return dict(self._db.execute("SELECT id, uid FROM walks WHERE lesson_id = ?", (lesson_id,)))

    def counter_examples_from(self, tracks: Iterable[str]) -> dict[int, str]:
        """Their uids, by number."""
        query = """SELECT walks.id, walks.uid FROM lessons JOIN walks ON lesson_id = lessons.id
                   WHERE kind = 'not' AND track IN (SELECT value FROM json_each(?))"""
        return dict(self._db.execute(query, (json.dumps(list(tracks)),)))

    def track_of(self, number: int) -> str | None:
        """None for a walk that was enrolled, and not taught."""
        query = "SELECT track FROM walks JOIN lessons ON lessons.id = lesson_id WHERE walks.id = ?"
        track: str | None = value_of(self._db, query, number)
        return track

    def with_uids(self, uids: list[str]) -> dict[int, str]:
        """Those that are here, by number."""
        query = "SELECT id, uid FROM walks WHERE uid IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (json.dumps(uids),)))

    def load(self, number: int) -> Walk:
        return read_walk(self._db, number)

    def templates(
        self, key: str, person_id: str | None = None, of_others: bool = False, known_to: int = 0
    ) -> Iterator[CachedTemplate]:
        """Of everybody who has not expired, or of one person. `of_others` gives their counter-examples instead.

        Walks up to `known_to` come without their data, which is nearly all of the cost.
        """
        query = """
            SELECT people.uid, name, walks.id, lesson_id, data FROM walks JOIN people ON people.id = person_id
            LEFT JOIN templates ON walk_id = iif(walks.id > ?, walks.id, NULL) AND key = ?
            WHERE {} AND {} ORDER BY walks.id"""
        whose = "lesson_id IS NOT NULL AND is_other" if of_others else "NOT is_other"
        only = "people.uid = ?" if person_id else "(expires_s IS NULL OR expires_s > ?)"
        rows = self._db.execute(query.format(whose, only), (known_to, key, person_id or time.time()))
        return map(CachedTemplate._make, rows)

    def cache(self, key: str, templates: dict[int, bytes]) -> None:
        query = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM walks WHERE id = ?"
        self._db.executemany(query, ((key, data, number) for number, data in templates.items()))

    def add(self, person: Person, walk: Walk, provenance: Provenance) -> int | None:
        """Its number, or None if the person has this walk already."""
        # One walk can be somebody's own, and a counter-example for several others.
        digest = digest_of(walk) + (person.uid.encode() if provenance.is_other else b"")
        owner = value_of(
            self._db, "SELECT name FROM walks JOIN people ON people.id = person_id WHERE digest = ?", digest
        )
        if owner == person.name:
            return None
        if owner:
            raise InputError(f"{walk.camera}: this walk is already enrolled as {owner}")
        query = """INSERT INTO walks
                   (uid, person_id, camera, scene, added_by, basis, lesson_id, is_other, added_s, digest)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        place = walk.camera, walk.cycles[0].scene if walk.cycles else ""
        provenance = provenance._replace(added_s=provenance.added_s or time.time())
        number = int(value_of(self._db, query, uuid.uuid4().hex, person.id, *place, *provenance, digest))
        write_features(self._db, number, walk)
        return number

    def delete(self, number: int) -> None:
        self._db.execute("DELETE FROM walks WHERE id = ?", (number,))
