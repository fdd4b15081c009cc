"""The enrolled people and their walks, as rows in the store."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from workers.bus.messages import Cycle, Stride
from workers.bus.requests import Enroll, Enrolled, Walk
from workers.errors import InputError
from workers.identification.names import checked_name, folded

MAX_WALKS_PER_PERSON = 200


class Roster:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def people(self) -> list[dict[str, Any]]:
        return self._records("""
            SELECT name AS person, (SELECT count(*) FROM walks WHERE person_id = people.id) AS walks,
                   enrolled_s AS enrolled
            FROM people ORDER BY folded_name""")

    def walks_of(self, name: str) -> list[dict[str, Any]]:
        query = """
            SELECT id AS walk, camera, added_s AS added,
                   (SELECT count(*) FROM cycles WHERE walk_id = id) AS cycles,
                   (SELECT count(*) FROM strides WHERE walk_id = id) AS strides
            FROM walks WHERE person_id = ?"""
        return self._records(query, self._id_of(name))

    def spelling_of(self, name: str) -> str | None:
        """An enrolled name as it was first given, whatever its letter case here."""
        row = self._db.execute("SELECT name FROM people WHERE folded_name = ?", (folded(name),)).fetchone()
        return row[0] if row else None

    def walk(self, number: int) -> Walk:
        (camera,) = self._db.execute("SELECT camera FROM walks WHERE id = ?", (number,)).fetchone()
        return Walk(camera, self._cycles(number, camera), self._strides(number, camera))

    def templates(self, key: str) -> Iterator[tuple[str, int, bytes | None]]:
        """Each walk's person, number and cached template, all from one moment of the store."""
        return self._db.execute(
            """SELECT name, walks.id, data FROM walks JOIN people ON people.id = person_id
               LEFT JOIN templates ON walk_id = walks.id AND key = ? ORDER BY walks.id""",
            (key,),
        )

    def cache(self, key: str, templates: dict[int, bytes]) -> None:
        with self._db:
            query = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM walks WHERE id = ?"
            self._db.executemany(query, ((key, data, number) for number, data in templates.items()))

    def add(self, request: Enroll) -> Enrolled:
        """All of the walks or none. One that is there already is passed over."""
        name, walks = checked_name(request.person), request.walks
        if not walks or not all(bool(walk.cycles) != bool(walk.strides) for walk in walks):
            raise InputError(f"no usable walk to enrol for {name}")
        if (spelling := self.spelling_of(name)) not in (None, name):
            raise InputError(
                f"{spelling} is already enrolled; spell it so to add walks, or choose another name"
            )
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO people (name, folded_name, enrolled_s) VALUES (?, ?, ?)",
                (name, folded(name), time.time()),
            )
            person_id = self._id_of(name)
            numbers = [self._add_walk(person_id, walk) for walk in walks]
            (total,) = self._db.execute(
                "SELECT count(*) FROM walks WHERE person_id = ?", (person_id,)
            ).fetchone()
            if total > MAX_WALKS_PER_PERSON:
                raise InputError(f"{name} would have {total} walks; the limit is {MAX_WALKS_PER_PERSON}")
            self.cache(
                request.template_key,
                {n: data for n, data in zip(numbers, request.templates, strict=False) if n},
            )
        return Enrolled(name, sum(map(bool, numbers)), total)

    def rename(self, name: str, new_name: str) -> None:
        new_name = checked_name(new_name)
        try:
            with self._db:
                self._db.execute(
                    "UPDATE people SET name = ?, folded_name = ? WHERE id = ?",
                    (new_name, folded(new_name), self._id_of(name)),
                )
        except sqlite3.IntegrityError as error:
            raise InputError(f"somebody else is already called {new_name}") from error

    def remove(self, name: str, walk: int | None) -> None:
        person_id = self._id_of(name)
        numbers = [record["walk"] for record in self.walks_of(name)]
        if walk is not None and walk not in numbers:
            raise InputError(f"{name} has no walk {walk}")
        with self._db:
            if walk is None or numbers == [walk]:
                self._db.execute("DELETE FROM people WHERE id = ?", (person_id,))
            else:
                self._db.execute("DELETE FROM walks WHERE id = ?", (walk,))
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _add_walk(self, person_id: int, walk: Walk) -> int | None:
        sources = [cycle.silhouettes for cycle in walk.cycles] + [stride.samples for stride in walk.strides]
        digest = hashlib.sha256(b"".join(source.tobytes() for source in sources)).digest()
        query = "SELECT person_id, name FROM walks JOIN people ON people.id = person_id WHERE digest = ?"
        if owner := self._db.execute(query, (digest,)).fetchone():
            if owner[0] != person_id:
                raise InputError(f"{walk.camera}: this walk is already enrolled as {owner[1]}")
            return None
        number = self._db.execute(
            "INSERT INTO walks (person_id, camera, added_s, digest) VALUES (?, ?, ?, ?)",
            (person_id, walk.camera, time.time(), digest),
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

    def _strides(self, number: int, camera: str) -> list[Stride]:
        rows = self._db.execute(
            "SELECT time_s, samples FROM strides WHERE walk_id = ? ORDER BY rowid", (number,)
        )
        return [
            Stride(camera, time_s, number, np.frombuffer(data, "<f8").reshape(-1, 4)) for time_s, data in rows
        ]

    def _cycles(self, number: int, camera: str) -> list[Cycle]:
        cycles = []
        for _, time_s, period_s, rightward, growth, offsets, packed in self._db.execute(
            "SELECT * FROM cycles WHERE walk_id = ? ORDER BY rowid", (number,)
        ):
            offsets_s = np.frombuffer(offsets, "<f8").copy()
            silhouettes = np.frombuffer(zlib.decompress(packed), "<u8").reshape(len(offsets_s), -1).copy()
            cycles.append(
                Cycle(camera, time_s, number, period_s, silhouettes, offsets_s, (rightward, growth))
            )
        return cycles

    def _id_of(self, name: str) -> int:
        row = self._db.execute("SELECT id FROM people WHERE folded_name = ?", (folded(name),)).fetchone()
        if row is None:
            raise InputError(f"nobody called {name} is enrolled")
        return int(row[0])

    def _records(self, query: str, *values: Any) -> list[dict[str, Any]]:
        cursor = self._db.execute(query, values)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
