"""Every published message, in order. Nothing is published until it is here."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from workers.bus.events import LESSON_TOPIC, Correction, IdentityEvent, Published, topic_of
from workers.store.database import Meta, value_of
from workers.store.people import People, Person
from workers.store.tracks import the_one_track

PAGE = 1000
_PURGE_BATCH = 5000  # so that events are not held up


class Position(NamedTuple):
    """How far the journal has come, as the heartbeat tells it."""

    epoch: str
    epoch_seq: int  # the last number before this epoch began
    seq: int
    topics: dict[str, int]


class Journal:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db, self._meta, self._people = connection, Meta(connection), People(connection)

    def position(self) -> Position:
        topics = dict(self._db.execute("SELECT topic, last_seq FROM topics"))
        epoch_seq = int(self._meta.get("epoch_seq") or 0)
        return Position(self._meta.get("epoch") or "", epoch_seq, max([epoch_seq, *topics.values()]), topics)

    def begin_epoch(self, after_seq: int = 0) -> None:
        """Numbers go on from `after_seq`, so that none is used twice if this journal replaces a longer one."""
        self._meta.set("epoch_seq", max(after_seq, self.position().seq))
        self._meta.set("epoch", uuid.uuid4().hex[:16])

    def append(self, messages: Iterable[Published]) -> None:
        """Also gives each its epoch, seq and prev."""
        epoch, _, seq, last_seqs = self.position()
        for message in messages:
            topic, seq = topic_of(message), seq + 1
            message.epoch, message.seq, message.prev = epoch, seq, last_seqs.get(topic, 0)
            last_seqs[topic] = seq
            self._db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?)", (topic, seq))
            query = "INSERT INTO events (seq, recorded_s, topic, time, body) VALUES (?, ?, ?, ?, '')"
            self._db.execute(query, (seq, time.time(), topic, message.time))
            if isinstance(message, IdentityEvent):
                self._append_event(message)
            else:
                nameless = msgspec.structs.replace(message, person=None)
                self._db.execute("UPDATE events SET body = ? WHERE seq = ?", (_text(nameless), seq))
            if isinstance(message, Correction):
                query = "INSERT INTO mentions SELECT id, ? FROM people WHERE uid = ?"
                self._db.execute(query, (seq, message.person_id))

    def since(self, seq: int, count: int = PAGE) -> dict[str, Any]:
        """The reply to a subscriber who is catching up."""
        rows = self._db.execute(
            "SELECT topic, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (seq, count)
        )
        events, position = [(topic, msgspec.json.decode(body)) for topic, body in rows], self.position()
        for notice in (event for _, event in events if "change" in event):
            query = "SELECT name FROM people WHERE uid = ?"
            notice["person"] = value_of(self._db, query, notice["person_id"])
        return {
            "epoch": position.epoch,
            "epoch_seq": position.epoch_seq,
            "latest": position.seq,
            "events": events,
        }

    def unfinished(self) -> list[IdentityEvent]:
        """The last event of each track that has no end."""
        return self.select("seq IN (SELECT seq FROM open_tracks)")

    def end_of(self, prefix: str) -> IdentityEvent | None:
        """The last event of the one track that starts so, if it has ended."""
        query = (
            "SELECT track, body FROM events WHERE phase = 'end' AND track BETWEEN ?1 AND ?1 || '~' LIMIT 3"
        )
        bodies = dict(self._db.execute(query, (prefix.lower(),)))
        track = the_one_track(prefix, bodies)
        return msgspec.json.decode(bodies[track], type=IdentityEvent) if track else None

    def ended_among(self, tracks: Iterable[str]) -> set[str]:
        query = "SELECT track FROM events WHERE phase = 'end' AND track IN (SELECT value FROM json_each(?))"
        return {track for (track,) in self._db.execute(query, (json.dumps(list(tracks)),))}

    def delete_corrections(self, person: Person) -> None:
        """They would pick out the person's tracks."""
        mentions = "SELECT seq FROM mentions WHERE person_id = ?"
        self._db.execute(
            f"DELETE FROM events WHERE topic = ? AND seq IN ({mentions})", (LESSON_TOPIC, person.id)
        )

    def mentioning(self, person: Person) -> list[IdentityEvent]:
        return self.select("seq IN (SELECT seq FROM mentions WHERE person_id = ?)", person.id)

    def select(self, condition: str, *values: object) -> list[IdentityEvent]:
        rows = self._db.execute(
            f"SELECT body FROM events WHERE zone IS NOT NULL AND {condition} ORDER BY seq", values
        )
        return [msgspec.json.decode(body, type=IdentityEvent) for (body,) in rows]

    def rename(self, person: Person, new_name: str) -> None:
        for event in self.mentioning(person):
            event.rename(person.name, new_name)
            self.rewrite(event)

    def rewrite(self, event: IdentityEvent) -> None:
        """The one place where an event's columns are written, so that they never disagree with its body."""
        query = """UPDATE events SET (zone, track, phase, verdict, person, score, body) = (?, ?, ?, ?, ?, ?, ?)
                   WHERE seq = ?"""
        columns = (event.zone, event.track, event.phase, event.verdict, event.person, event.score)
        self._db.execute(query, (*columns, _text(event), event.seq))

    def count_before(self, time_s: float) -> int:
        """By bisection, as events are recorded in order."""
        first, last = (
            value_of(self._db, f"SELECT ifnull({end}(seq), 0) FROM events") for end in ("min", "max")
        )
        query = "SELECT recorded_s < ? FROM events WHERE seq >= ? ORDER BY seq LIMIT 1"
        low, high = first, last + 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if value_of(self._db, query, time_s, middle) else (low, middle)
        return int(low - first)

    def purge(self, before_s: float) -> None:
        """One batch of the events that were recorded before this time."""
        if self.count_before(before_s):
            oldest = "SELECT seq FROM events ORDER BY seq LIMIT ?"
            self._db.execute(
                f"DELETE FROM events WHERE seq IN ({oldest}) AND recorded_s < ?", (_PURGE_BATCH, before_s)
            )

    def _append_event(self, event: IdentityEvent) -> None:
        for name in event.names():
            person = self._people.find(name)
            if person is None or person.has_expired:  # since the event was made
                event.rename(name, None)
                continue
            self._db.execute("INSERT OR IGNORE INTO mentions VALUES (?, ?)", (person.id, event.seq))
            if name == event.person:
                event.person_id = person.uid
        self.rewrite(event)
        if event.phase == "end":
            self._db.execute("DELETE FROM open_tracks WHERE track = ?", (event.track,))
        else:
            self._db.execute("INSERT OR REPLACE INTO open_tracks VALUES (?, ?)", (event.track, event.seq))


def _text(message: Published) -> str:
    return msgspec.json.encode(message).decode()
