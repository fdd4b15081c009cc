"""The enrolled people."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterable
from typing import NamedTuple

from gaitid.workers.common.errors import InputError
from gaitid.workers.store.database import Record, records, value_of
from gaitid.workers.store.ledger import Expiry
from gaitid.workers.store.names import SPACES, checked_external_id, checked_groups, folded

TOP_UP_ADVICE = (
    "enrolled from video by an older gaitid, whose outlines match today's less well; "
    "enrol or teach a new walk or two, with --same-person if need be"
)
# All of their silhouettes are old ones.
_NEEDS_TOP_UP = """(SELECT min(has_old_outlines) FROM walks WHERE person_id = people.id AND NOT is_other
                    AND EXISTS (SELECT 1 FROM cycles WHERE walk_id = walks.id))"""
_HOLDS = "(?1 = '' OR instr(plain(name), plain(?1)))"


class Person(NamedTuple):
    id: int
    uid: str  # random, and all that subscribers, the audit trail and the ledger know them by
    name: str
    expires_s: float | None

    @property
    def has_expired(self) -> bool:
        return self.expires_s is not None and self.expires_s <= time.time()


class People:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def find(self, name: str) -> Person | None:
        """Whatever the letter case, and the spaces round it. A name in an older store may end in an odd space."""
        spellings = dict.fromkeys([folded(name), folded(name.strip(SPACES))])
        return next((person for each in spellings for person in self._where("folded_name = ?", each)), None)

    def names(self) -> dict[str, str]:
        """Everybody's, by uid."""
        return dict(self._db.execute("SELECT uid, name FROM people"))

    def names_of(self, uids: Iterable[str]) -> dict[str, str]:
        return {each.uid: each.name for each in self.with_uids(uids)}

    def current_uids(self) -> set[str]:
        """Of everybody who has not expired."""
        query = "SELECT uid FROM people WHERE expires_s IS NULL OR expires_s > ?"
        return {uid for (uid,) in self._db.execute(query, (time.time(),))}

    def with_uid(self, uid: str) -> Person:
        if found := self.with_uids([uid]):
            return found[0]
        raise InputError("that person is no longer enrolled")

    def named(self, name: str) -> Person:
        if person := self.find(name):
            return person
        raise InputError(f"nobody called {name} is enrolled")

    def known_as(self, word: str) -> Person:
        """By their name, or else by their external id."""
        if person := self.find(word) or self.with_external_id(word):
            return person
        raise InputError(f"nobody called {word} is enrolled, and nobody has that external id")

    def with_external_id(self, external_id: str) -> Person | None:
        return next(iter(self._where("external_id = ?", external_id.strip())), None)

    def in_group(self, group: str) -> set[str]:
        """Their uids."""
        query = "SELECT uid FROM memberships JOIN people ON id = person_id WHERE group_name = ?"
        return {uid for (uid,) in self._db.execute(query, (folded(group),))}

    def with_uids(self, uids: Iterable[str]) -> list[Person]:
        return self._where("uid IN (SELECT value FROM json_each(?))", json.dumps(list(uids)))

    def expired_by(self, time_s: float) -> list[Person]:
        return self._where("expires_s <= ?", time_s)

    def listing(self, search: str = "", offset: int = 0, limit: int = -1) -> list[Record]:
        """Of those whose name holds this text, whatever its case and accents."""
        return self._records(_HOLDS, search, offset, limit)

    def record_of(self, person: Person) -> Record:
        return self._records("id = ?1", person.id)[0]

    def count(self, search: str = "") -> int:
        return int(value_of(self._db, f"SELECT count(*) FROM people WHERE {_HOLDS}", search))

    def count_to_top_up(self) -> int:
        old = "SELECT person_id FROM walks WHERE has_old_outlines"
        return int(value_of(self._db, f"SELECT count(*) FROM people WHERE id IN ({old}) AND {_NEEDS_TOP_UP}"))

    def expiries(self) -> dict[str, Expiry]:
        """Of everybody who has ever been given one."""
        rows = self._db.execute("SELECT uid, expiry_revision, expires_s FROM people WHERE expiry_revision")
        return {uid: Expiry(revision, expires_s) for uid, revision, expires_s in rows}

    def add(self, name: str) -> Person:
        query = "INSERT INTO people (uid, name, folded_name, enrolled_s) VALUES (?, ?, ?, ?)"
        self._db.execute(query, (uuid.uuid4().hex, name, folded(name), time.time()))
        return self.named(name)

    def rename(self, person: Person, new_name: str) -> None:
        if self.find(new_name) not in (None, person):
            raise InputError(f"somebody else is already called {new_name}")
        query = "UPDATE people SET name = ?, folded_name = ? WHERE id = ?"
        self._db.execute(query, (new_name, folded(new_name), person.id))

    def classify(self, person: Person, groups: list[str] | None, external_id: str | None) -> None:
        """None leaves either as it is."""
        if groups is not None:
            self._db.execute("DELETE FROM memberships WHERE person_id = ?", (person.id,))
            rows = [(each, person.id) for each in checked_groups(groups)]
            self._db.executemany("INSERT INTO memberships VALUES (?, ?)", rows)
        if external_id is not None:
            if (holder := self.with_external_id(external_id)) and holder.id != person.id:
                raise InputError(f"{holder.name} has that external id already")
            checked = checked_external_id(external_id) or None
            self._db.execute("UPDATE people SET external_id = ? WHERE id = ?", (checked, person.id))

    def set_expiry(self, person: Person, expires_s: float | None, revision: int | None = None) -> None:
        """By default as the next revision."""
        query = (
            "UPDATE people SET expires_s = ?, expiry_revision = ifnull(?, expiry_revision + 1) WHERE id = ?"
        )
        self._db.execute(query, (expires_s, revision, person.id))

    def delete(self, person: Person) -> None:
        """Their events stay until they are disguised."""
        self._db.execute("INSERT INTO erasures VALUES (?, ?)", (person.id, person.uid))
        self._db.execute("DELETE FROM people WHERE id = ?", (person.id,))

    def _records(self, condition: str, value: object, offset: int = 0, limit: int = -1) -> list[Record]:
        query = f"""
            SELECT name AS person, uid AS person_id,
                   (SELECT count(*) FROM walks WHERE person_id = people.id AND NOT is_other) AS walks,
                   enrolled_s AS enrolled, expires_s AS expires,
                   CASE WHEN expires_s <= ?2 THEN 'expired' WHEN {_NEEDS_TOP_UP} THEN 'top up' END AS note,
                   (SELECT json_group_array(group_name) FROM memberships WHERE person_id = people.id) AS groups,
                   external_id
            FROM people WHERE {condition} ORDER BY folded_name LIMIT ?3 OFFSET ?4"""
        found = records(self._db, query, value, time.time(), limit, offset)
        return [each | {"groups": json.loads(each["groups"])} for each in found]

    def _where(self, condition: str, value: object) -> list[Person]:
        rows = self._db.execute(f"SELECT id, uid, name, expires_s FROM people WHERE {condition}", (value,))
        return [Person(*row) for row in rows]
