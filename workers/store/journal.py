"""Every published message, in order. Nothing is published until it is here."""

import json
import re
import sqlite3
import time
import uuid
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from gaitid.workers.bus.events import (
    ALERT_PREFIX,
    LESSON_TOPIC,
    Alert,
    Correction,
    IdentityEvent,
    Notice,
    Published,
    topic_of,
)
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.alerts import Alerts
from gaitid.workers.store.database import Meta, value_of
from gaitid.workers.store.people import People, Person

PAGE = 1000
TRACK_PATTERN = "[0-9a-fA-F]{6,16}"  # as people type one: whole, or just its start
_PURGE_BATCH = 5000  # so that events are not held up
_EVENT_COLUMNS = "zone, track, phase, verdict, person_uid, score, body, visitor"

decode_event = msgspec.json.Decoder(IdentityEvent).decode


class Position(NamedTuple):
    """How far the journal has come, as the heartbeat tells it."""

    epoch: str
    epoch_seq: int  # the last number before this epoch began
    seq: int
    topics: dict[str, int]


class Journal:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, alerts: Alerts) -> None:
        self._alerts = alerts
        self._db, self._meta, self._people = connection, Meta(connection), People(connection)

    def position(self) -> Position:
        topics = dict(self._db.execute("SELECT topic, last_seq FROM topics"))
        epoch_seq = int(self._meta.get("epoch_seq") or 0)
        return Position(self._meta.get("epoch") or "", epoch_seq, max([epoch_seq, *topics.values()]), topics)

    def begin_epoch(self, after_seq: int = 0) -> None:
        """Numbers go on from `after_seq`, so that none is used twice if this journal replaces a longer one."""
        self._meta.set("epoch_seq", max(after_seq, self.position().seq))
        self._meta.set("epoch", uuid.uuid4().hex[:16])

    def append(self, messages: Iterable[Published]) -> list[Published]:
        """Returns them as they are to be published: numbered, and with names."""
        epoch, _, seq, last_seqs = self.position()
        published: list[Published] = []
        for message in messages:
            if isinstance(message, Alert) and not self._is_still_news(message):
                continue
            topic, seq = topic_of(message), seq + 1
            message.epoch, message.seq, message.prev = epoch, seq, last_seqs.get(topic, 0)
            last_seqs[topic] = seq
            self._db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?)", (topic, seq))
            if isinstance(message, IdentityEvent):
                published.append(self._append_event(message))
            elif isinstance(message, Alert):
                published.append(self._append_alert(message))
            else:
                published.append(self._append_notice(message))
        return published

    def since(self, seq: int, count: int = PAGE) -> dict[str, Any]:
        """The reply to a subscriber who is catching up."""
        query = "SELECT topic, zone, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        events = []
        for topic, zone, body in self._db.execute(query, (seq, count)).fetchall():
            if zone is None:
                message = msgspec.json.decode(body)
                message["person"] = self._people.names_of([message["person_id"]]).get(message["person_id"])
                if topic.startswith(ALERT_PREFIX):
                    if message["person_id"] and not message["person"]:  # they are being erased
                        continue
                    message["snapshot"] = self._alerts.snapshot_of(message["id"])
            else:
                message = msgspec.to_builtins(self.shown(decode_event(body)))
            events.append((topic, message))
        epoch, epoch_seq, latest, _ = self.position()
        return {"epoch": epoch, "epoch_seq": epoch_seq, "latest": latest, "events": events}

    def shown(self, event: IdentityEvent) -> IdentityEvent:
        return event.shown(self._people.names_of(event.people()) if event.people() else {})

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
        return decode_event(bodies[track]) if track else None

    def ended_among(self, tracks: Iterable[str]) -> set[str]:
        query = "SELECT track FROM events WHERE phase = 'end' AND track IN (SELECT value FROM json_each(?))"
        return {track for (track,) in self._db.execute(query, (json.dumps(list(tracks)),))}

    def passes_of(self, visitor: str) -> list[IdentityEvent]:
        """Their `end` events."""
        return self.select("phase = 'end' AND visitor = ?", visitor)

    def corrections_of(self, track: str) -> list[Correction]:
        """In order, with names. Those about somebody who is being erased are left out."""
        query = (
            "SELECT body FROM events WHERE zone IS NULL AND json_extract(body, '$.track') = ? AND topic = ?"
        )
        said = [
            msgspec.json.decode(body, type=Correction)
            for (body,) in self._db.execute(query, (track, LESSON_TOPIC))
        ]
        names = self._people.names_of(each.person_id for each in said) if said else {}
        return [replace(each, person=names[each.person_id]) for each in said if each.person_id in names]

    def mentioning(self, person: Person) -> list[IdentityEvent]:
        return self.select("seq IN (SELECT seq FROM mentions WHERE person_id = ?)", person.id)

    def select(self, condition: str, *values: object) -> list[IdentityEvent]:
        rows = self._db.execute(
            f"SELECT body FROM events WHERE zone IS NOT NULL AND {condition} ORDER BY seq", values
        )
        return [decode_event(body) for (body,) in rows]

    def rewrite(self, event: IdentityEvent) -> None:
        query = f"UPDATE events SET ({_EVENT_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE seq = ?"
        self._db.execute(query, (*_values_of(event), event.seq))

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

    def _append_notice(self, notice: Notice) -> Notice:
        row = notice.seq, time.time(), topic_of(notice), notice.time, _text(replace(notice, person=None))
        self._db.execute(
            "INSERT INTO events (seq, recorded_s, topic, time, body) VALUES (?, ?, ?, ?, ?)", row
        )
        if isinstance(notice, Correction | Alert):
            query = "INSERT INTO mentions SELECT id, ? FROM people WHERE uid = ?"
            self._db.execute(query, (notice.seq, notice.person_id))
        return notice

    def _is_still_news(self, alert: Alert) -> bool:
        is_erased = alert.person_id and not self._people.with_uids([alert.person_id])
        return not is_erased and self._alerts.is_news(alert)

    def _append_alert(self, alert: Alert) -> Alert:
        self._append_notice(replace(alert, snapshot=None))
        self._alerts.note(alert)
        name = self._people.with_uid(alert.person_id).name if alert.person_id else None
        return replace(alert, person=name, snapshot=self._alerts.snapshot_of(alert.id))

    def _append_event(self, event: IdentityEvent) -> IdentityEvent:
        """Whoever was removed or has expired since it was made is left out."""
        people = [each for each in self._people.with_uids(event.people()) if not each.has_expired]
        event = event.keeping(each.uid for each in people)
        columns = f"seq, recorded_s, topic, time, {_EVENT_COLUMNS}"
        row = event.seq, time.time(), topic_of(event), event.time, *_values_of(event)
        self._db.execute(f"INSERT INTO events ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.executemany("INSERT INTO mentions VALUES (?, ?)", ((each.id, event.seq) for each in people))
        if event.phase == "end":
            self._db.execute("DELETE FROM open_tracks WHERE track = ?", (event.track,))
        else:
            self._db.execute("INSERT OR REPLACE INTO open_tracks VALUES (?, ?)", (event.track, event.seq))
        return event.shown({each.uid: each.name for each in people})


def the_one_track(prefix: str, matching: Collection[str]) -> str | None:
    if not re.fullmatch(TRACK_PATTERN, prefix):
        advice = "give its id from an event, or the first six characters"
        raise InputError(f"{prefix[:40]!r} is not a track; {advice}")
    if len(matching) > 1:
        raise InputError(f"more than one track starts with {prefix}: {', '.join(sorted(matching)[:3])}")
    return next(iter(matching), None)


def _values_of(event: IdentityEvent) -> tuple[object, ...]:
    return (
        event.zone,
        event.track,
        event.phase,
        event.verdict,
        event.person,
        event.score,
        _text(event),
        event.visitor,
    )


def _text(message: Published) -> str:
    return msgspec.json.encode(message).decode()
