"""The alerts in the journal, and what has become of each."""

import base64
import json
import re
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import asdict, replace

from gaitid.workers.bus.events import ALERT_PREFIX, Alert, AlertChange
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.database import value_of
from gaitid.workers.store.people import Person
from gaitid.workers.store.review_files import ReviewFiles

State = Literal["open", "acknowledged", "withdrawn"]

_STATES = {
    "open": "acknowledged_s IS NULL AND withdrawn_s IS NULL",
    "acknowledged": "acknowledged_s IS NOT NULL AND withdrawn_s IS NULL",
    "withdrawn": "withdrawn_s IS NOT NULL",
}
_NOT_BEING_ERASED = "NOT EXISTS (SELECT 1 FROM erasures WHERE uid = json_extract(body, '$.person_id'))"


class StoredAlert(Alert, kw_only=True):
    """As it was raised, and what has become of it since."""

    state: State
    acknowledged: float | None
    acknowledged_by: str | None
    withdrawn: float | None

    def changed(self, change: AlertChange, by: str) -> Alert:
        return Alert(**{name: getattr(self, name) for name in Alert.__struct_fields__}).changed(change, by)


@dataclass
class AlertQuery:
    from_s: float | None = None
    to_s: float | None = None
    rule: str | None = None
    state: State | None = None
    before: int | None = None
    count: int = -1


class Alerts:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, files: ReviewFiles) -> None:
        self._db, self._files = connection, files

    def latest(self, query: AlertQuery) -> list[StoredAlert]:
        """The latest first."""
        tests = {
            "time >= ?": query.from_s,
            "time < ?": query.to_s,
            "rule = ?": query.rule,
            "seq < ?": query.before,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        conditions = [*given, _STATES[query.state] if query.state else "1"]
        return self._where(" AND ".join(conditions), *given.values(), count=query.count)

    def starting_with(self, prefix: str) -> StoredAlert:
        if not re.fullmatch("[0-9a-fA-F]{6,16}", prefix):
            raise InputError(f"{prefix[:40]!r} is not an alert; give its id, or the first six characters")
        found = self._where("alerts.uid BETWEEN ?1 AND ?1 || '~'", prefix.lower(), count=2)
        if len(found) != 1:
            raise InputError(f"{'more than one' if found else 'no'} alert's id starts with {prefix}")
        return found[0]

    def standing_on(self, tracks: Iterable[str]) -> list[StoredAlert]:
        """Those that have not been withdrawn."""
        condition = "withdrawn_s IS NULL AND alerts.track IN (SELECT value FROM json_each(?))"
        return self._where(condition, json.dumps(list(tracks)))

    def naming(self, person: Person) -> list[StoredAlert]:
        return self._where("seq IN (SELECT seq FROM mentions WHERE person_id = ?)", person.id)

    def count_open(self, rule: str) -> int:
        return int(
            value_of(self._db, f"SELECT count(*) FROM alerts WHERE rule = ? AND {_STATES['open']}", rule)
        )

    def snapshot_of(self, alert_id: str) -> str | None:
        kept = self._files.get(alert_id)
        return base64.b64encode(kept.snapshot).decode() if kept and kept.snapshot else None

    def is_news(self, alert: Alert) -> bool:
        """A change is none if it has been made already, or if the alert has been erased."""
        if alert.change == "raised":
            return True
        query = f"SELECT 1 FROM alerts WHERE uid = ? AND {alert.change}_s IS NULL"
        return bool(value_of(self._db, query, alert.id))

    def note(self, alert: Alert) -> None:
        """One that has just been journalled."""
        if alert.change == "raised":
            query = "INSERT INTO alerts (seq, uid, rule, track) VALUES (?, ?, ?, ?)"
            self._db.execute(query, (alert.seq, alert.id, alert.rule, alert.track))
        elif alert.change == "acknowledged":
            query = "UPDATE alerts SET acknowledged_s = ?, acknowledged_by = ? WHERE uid = ?"
            self._db.execute(query, (time.time(), alert.by, alert.id))
        else:
            self._db.execute("UPDATE alerts SET withdrawn_s = ? WHERE uid = ?", (time.time(), alert.id))

    def erase_on(self, tracks: Iterable[str]) -> list[str]:
        """Every message about these tracks' alerts. Returns the alerts' ids."""
        query = """DELETE FROM events WHERE zone IS NULL AND topic GLOB ? || '*'
                   AND json_extract(body, '$.track') = ? RETURNING json_extract(body, '$.id')"""
        return [uid for track in tracks for (uid,) in self._db.execute(query, (ALERT_PREFIX, track))]

    def _where(self, condition: str, *values: object, count: int = -1) -> list[StoredAlert]:
        query = f"""
            SELECT body, (SELECT name FROM people WHERE people.uid = json_extract(body, '$.person_id')),
                   acknowledged_s, acknowledged_by, withdrawn_s
            FROM alerts CROSS JOIN events USING (seq)
            WHERE {condition} AND {_NOT_BEING_ERASED} ORDER BY seq DESC LIMIT {count}"""
        return [
            StoredAlert(
                **asdict(replace(msgspec.json.decode(body, type=Alert), person=name)),
                state="withdrawn" if withdrawn_s else "acknowledged" if acknowledged_s else "open",
                acknowledged=acknowledged_s,
                acknowledged_by=by,
                withdrawn=withdrawn_s,
            )
            for body, name, acknowledged_s, by, withdrawn_s in self._db.execute(query, values)
        ]
