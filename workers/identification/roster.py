"""The enrolled people and their walks, as rows in the store. Its methods write inside the caller's transaction."""

import hashlib
import sqlite3
import time
import uuid
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from workers.bus.messages import Cycle, Stride
from workers.bus.requests import Enroll, Enrolled, Walk
from workers.errors import InputError
from workers.identification.listings import records
from workers.identification.names import checked_name, folded

MAX_WALKS_PER_PERSON = 200


class Person(NamedTuple):
    id: int
    uid: str
    name: str


class Roster:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def find(self, name: str) -> Person | None:
        """Whatever the letter case."""
        row = self._db.execute(
            "SELECT id, uid, name FROM people WHERE folded_name = ?", (folded(name),)
        ).fetchone()
        return Person(*row) if row else None

    def person(self, name: str) -> Person:
        if person := self.find(name):
            return person
        raise InputError(f"nobody called {name} is enrolled")

    def walks_of(self, name: str) -> list[dict[str, Any]]:
        query = """
            SELECT id AS walk, camera, added_s AS added, added_by AS "by", basis,
                   (SELECT count(*) FROM cycles WHERE walk_id = id) AS cycles,
                   (SELECT count(*) FROM strides WHERE walk_id = id) AS strides
            FROM walks WHERE person_id = ?"""
        return records(self._db, query, self.person(name).id)

    def walk(self, number: int) -> Walk:
        (camera,) = self._db.execute("SELECT camera FROM walks WHERE id = ?", (number,)).fetchone()
        walk, query = Walk(camera), "SELECT * FROM {} WHERE walk_id = ? ORDER BY rowid"
        for _, time_s, period_s, rightward, growth, offsets, packed in self._db.execute(
            query.format("cycles"), (number,)
        ):
            offsets_s = np.frombuffer(offsets, "<f8").copy()
            silhouettes = np.frombuffer(zlib.decompress(packed), "<u8").reshape(len(offsets_s), -1).copy()
            walk.cycles.append(
                Cycle(camera, time_s, number, period_s, silhouettes, offsets_s, (rightward, growth))
            )
        for _, time_s, samples in self._db.execute(query.format("strides"), (number,)):
            walk.strides.append(Stride(camera, time_s, number, np.frombuffer(samples, "<f8").reshape(-1, 4)))
        return walk

    def templates(self, key: str) -> Iterator[tuple[str, int, bytes | None]]:
        """Each walk's person, number and cached template, all from one moment of the store."""
        return self._db.execute(
            """SELECT name, walks.id, data FROM walks JOIN people ON people.id = person_id
               LEFT JOIN templates ON walk_id = walks.id AND key = ?
               WHERE expires_s IS NULL OR expires_s > ? ORDER BY walks.id""",
            (key, time.time()),
        )

    def cache(self, key: str, templates: dict[int, bytes]) -> None:
        query = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM walks WHERE id = ?"
        self._db.executemany(query, ((key, data, number) for number, data in templates.items()))

    def add(self, request: Enroll) -> Enrolled:
        """A walk that is there already is passed over."""
        name, walks = checked_name(request.person), request.walks
        if not walks or not all(bool(walk.cycles) != bool(walk.strides) for walk in walks):
            raise InputError(f"no usable walk to enrol for {name}")
        self._db.execute(
            "INSERT OR IGNORE INTO people (uid, name, folded_name, enrolled_s) VALUES (?, ?, ?, ?)",
            (uuid.uuid4().hex, name, folded(name), time.time()),
        )
        person = self.person(name)
        if person.name != name:
            raise InputError(
                f"{person.name} is already enrolled; spell it so to add walks, or choose another name"
            )
        if request.expires_s is not None:
            self._db.execute("UPDATE people SET expires_s = ? WHERE id = ?", (request.expires_s, person.id))
        numbers = [self._add_walk(person, walk, request) for walk in walks]
        (total,) = self._db.execute("SELECT count(*) FROM walks WHERE person_id = ?", (person.id,)).fetchone()
        if total > MAX_WALKS_PER_PERSON:
            raise InputError(f"{name} would have {total} walks; the limit is {MAX_WALKS_PER_PERSON}")
        self.cache(
            request.template_key, {n: data for n, data in zip(numbers, request.templates, strict=False) if n}
        )
        return Enrolled(name, sum(map(bool, numbers)), total)

    def rename(self, person: Person, new_name: str) -> None:
        if self.find(new_name) not in (None, person):
            raise InputError(f"somebody else is already called {new_name}")
        self._db.execute(
            "UPDATE people SET name = ?, folded_name = ? WHERE id = ?",
            (new_name, folded(new_name), person.id),
        )

    def _add_walk(self, person: Person, walk: Walk, request: Enroll) -> int | None:
        sources = [cycle.silhouettes for cycle in walk.cycles] + [stride.samples for stride in walk.strides]
        digest = hashlib.sha256(b"".join(source.tobytes() for source in sources)).digest()
        query = "SELECT name FROM walks JOIN people ON people.id = person_id WHERE digest = ?"
        if owner := self._db.execute(query, (digest,)).fetchone():
            if owner[0] != person.name:
                raise InputError(f"{walk.camera}: this walk is already enrolled as {owner[0]}")
            return None
        number = self._db.execute(
            "INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (uuid.uuid4().hex, person.id, walk.camera, time.time(), request.actor, request.basis, digest),
        ).lastrowid
        for cycle in walk.cycles:
            blobs = (
                cycle.offsets_s.astype("<f8").tobytes(),
                zlib.compress(cycle.silhouettes.astype("<u8").tobytes()),
            )
            row = (number, cycle.time_s, cycle.period_s, *cycle.travel, *blobs)
            self._db.execute("INSERT INTO cycles VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        for stride in walk.strides:
            samples = stride.samples.astype("<f8").tobytes()
            self._db.execute("INSERT INTO strides VALUES (?, ?, ?)", (number, stride.time_s, samples))
        return number
