"""Every published message, in order. Nothing is published until it is here."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from workers.bus.messages import GalleryNotice, IdentityEvent, Published

PAGE = 1000


def topic_of(message: Published) -> str:
    return f"identity.{message.zone}" if isinstance(message, IdentityEvent) else "gallery"


class Journal:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def epoch(self) -> str:
        return str(self._db.execute("SELECT value FROM meta WHERE key = 'epoch'").fetchone()[0])

    def last_seqs(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT topic, last_seq FROM topics"))

    def append(self, messages: Sequence[Published]) -> None:
        """Also gives each its epoch, seq and prev."""
        epoch, last_seqs = self.epoch(), self.last_seqs()
        for message in messages:
            topic = topic_of(message)
            message.epoch, message.prev = epoch, last_seqs.get(topic, 0)
            message.seq = last_seqs[topic] = max(last_seqs.values(), default=0) + 1
            self._db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?)", (topic, message.seq))
            if isinstance(message, IdentityEvent):
                self._append_event(message)
            else:
                nameless = msgspec.structs.replace(message, person=None)
                self._db.execute(
                    "INSERT INTO events (seq, recorded_s, topic, time, body) VALUES (?, ?, ?, ?, ?)",
                    (message.seq, time.time(), topic, message.time, _text(nameless)),
                )

    def unfinished(self) -> list[IdentityEvent]:
        """The last event of each track that has no end."""
        rows = self._db.execute("SELECT body FROM open_tracks JOIN events USING (seq) ORDER BY seq")
        return [msgspec.json.decode(body, type=IdentityEvent) for (body,) in rows]

    def since(self, seq: int) -> dict[str, Any]:
        rows = self._db.execute(
            "SELECT topic, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (seq, PAGE)
        )
        events = [(topic, msgspec.json.decode(body)) for topic, body in rows]
        return {"epoch": self.epoch(), "latest": max(self.last_seqs().values(), default=0), "events": events}

    def mentioning(self, person_id: int) -> list[IdentityEvent]:
        query = "SELECT body FROM mentions JOIN events USING (seq) WHERE person_id = ? ORDER BY seq"
        return [
            msgspec.json.decode(body, type=IdentityEvent) for (body,) in self._db.execute(query, (person_id,))
        ]

    def rewrite(self, person_id: int, name: str, new_name: str | None) -> None:
        """Change a person's name in all their events, or erase it."""
        for event in self.mentioning(person_id):
            rename_in(event, name, new_name)
            self._db.execute(
                "UPDATE events SET person = ?, body = ? WHERE seq = ?",
                (event.person, _text(event), event.seq),
            )

    def purge(self, before_s: float) -> None:
        """A few thousand at a time, so that events are not held up."""
        if not self._db.execute(
            "SELECT 1 FROM events WHERE seq = (SELECT min(seq) FROM events) AND recorded_s < ?", (before_s,)
        ).fetchone():
            return
        oldest = "SELECT seq, recorded_s FROM events ORDER BY seq LIMIT 5000"
        self._db.execute(
            f"DELETE FROM events WHERE seq IN (SELECT seq FROM ({oldest}) WHERE recorded_s < ?)", (before_s,)
        )

    def _append_event(self, event: IdentityEvent) -> None:
        people = {}
        for name in {*event.named, *(each.person for each in event.candidates)}:
            people[name] = self._db.execute(
                "SELECT id, uid FROM people WHERE folded_name = ?", (name.casefold(),)
            ).fetchone()
            if people[name] is None:  # erased since the event was made
                rename_in(event, name, None)
        event.person_id = people[event.person][1] if event.person else None
        columns = (event.time, event.zone, event.track, event.phase, event.verdict, event.person, event.score)
        row = (event.seq, time.time(), topic_of(event), *columns, _text(event))
        self._db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.executemany(
            "INSERT INTO mentions VALUES (?, ?)", [(each[0], event.seq) for each in people.values() if each]
        )
        if event.phase == "end":
            self._db.execute("DELETE FROM open_tracks WHERE track = ?", (event.track,))
        else:
            self._db.execute("INSERT OR REPLACE INTO open_tracks VALUES (?, ?)", (event.track, event.seq))


def rename_in(event: IdentityEvent, name: str, new_name: str | None) -> None:
    event.named = [kept for each in event.named if (kept := new_name if each == name else each)]
    event.candidates = [
        msgspec.structs.replace(each, person=kept)
        for each in event.candidates
        if (kept := new_name if each.person == name else each.person)
    ]
    if event.person == name:
        event.person = new_name
        if new_name is None:
            event.verdict, event.person_id, event.score = "unknown", None, None


def _text(message: IdentityEvent | GalleryNotice) -> str:
    return msgspec.json.encode(message).decode()
