"""Questions to the journal, answered a few rows at a time so that a long answer needs no memory."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.store.database import Record
from gaitid.workers.store.journal import decode_event
from gaitid.workers.store.names import folded
from gaitid.workers.store.people import Person
from gaitid.workers.store.tables import Tables

_CSV_HEADER = "seq,time,zone,track,phase,verdict,person,score,camera,reason\r\n"
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Only a name can.
_AS_TEXT = "iif(name GLOB '[=+@-]*', '''' || name, name)"
_NAME_CELL = f"""iif(name GLOB '*[",]*', printf('"%w"', {_AS_TEXT}), {_AS_TEXT})"""
_CAMERAS_CELL = """replace(trim(json_extract(body, '$.cameras'), '["]'), '","', ' ')"""
_REASON_CELL = """CASE verdict WHEN 'unknown' THEN json_extract(body, '$.withheld')
                               WHEN 'insufficient' THEN json_extract(body, '$.reason') END"""
# SQLite makes each whole line, as Python takes longer over a row's cells than SQLite to find them.
_LINES = {
    "json": "iif(seq IN (SELECT seq FROM mentions), shown(body), body) || char(10)",
    "text": """printf('%s  %d  %s  %.6s  %-6s  %s %s\n',
        datetime(time, 'unixepoch', 'localtime'), seq, zone, track, phase, verdict, name)""",
    "csv": f"""printf('%d,%s,%s,%s,%s,%s,%s,%s,%s,%s\r\n', seq, strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'),
        zone, track, phase, verdict, {_NAME_CELL}, score, {_CAMERAS_CELL}, {_REASON_CELL})""",
}
_OF_PEOPLE = """seq IN (
    SELECT seq FROM people CROSS JOIN mentions ON id = person_id JOIN events USING (seq)
    WHERE {0} AND uid = person_uid
    UNION ALL
    SELECT seq FROM people JOIN lessons ON people.id = person_id JOIN events USING (track)
    WHERE {0} AND kind = 'is' AND phase = 'end')"""
_NOT_BEING_ERASED = "seq NOT IN (SELECT seq FROM erasures CROSS JOIN mentions USING (person_id))"
_TESTS = {
    "from_s": "time >= :from_s",
    "to_s": "time < :to_s",
    "zone": "zone = :zone",
    "person": _OF_PEOPLE.format("folded_name = :person"),
    "search": _OF_PEOPLE.format("instr(plain(name), plain(:search))"),
    "verdict": "verdict = :verdict",
    "phase": "+phase = :phase",  # the plus keeps SQLite from scanning the index of ends, which is in no useful order
    "camera": "instr(body, :camera) AND :camera IN (SELECT value FROM json_each(body, '$.cameras'))",
    "visitor": "track IN (SELECT track FROM events WHERE phase = 'end' AND visitor = :visitor)",
    "since": "seq > :since",
    "before": "seq < :before",
}


def export_person(tables: Tables, person: Person) -> Record:
    walks = tables.walks.listing(person)
    for record in walks:
        walk = tables.walks.load(record["walk"])
        record["cycles"] = [
            {"time": c.time_s, "period_s": c.period_s, "travel": c.travel, "offsets_s": c.offsets_s.tolist()}
            | {"silhouettes": [frame.astype("<u8").tobytes().hex() for frame in c.silhouettes]}
            | {"quality": c.quality, "scene": c.scene}
            for c in walk.cycles
        ]
        record["strides"] = [{"time": each.time_s, "samples": each.samples.tolist()} for each in walk.strides]
    # Other people's names are not this person's data.
    events = [event.shown({person.uid: person.name}) for event in tables.journal.mentioning(person)]
    lessons = [
        {"track": each.track, "kind": each.kind, "zone": each.zone, "by": each.actor, "time": each.time_s}
        for each in tables.lessons.about(person)
    ]
    details = {"walks": walks, "events": msgspec.to_builtins(events), "audit": tables.audit.about(person)}
    alerts = msgspec.to_builtins(tables.alerts.naming(person))
    return tables.people.record_of(person) | details | {"lessons": lessons, "alerts": alerts}


@dataclass
class Query:
    from_s: float | None = None
    to_s: float | None = None
    zone: str | None = None
    person: str | None = None  # named so, or taught so since
    verdict: str | None = None
    phase: str | None = None
    camera: str | None = None
    since: int | None = None
    before: int | None = None
    last: int | None = None
    visitor: str | None = None
    search: str | None = None  # as `person`, by a part of the name

    def lines(self, tables: Tables, form: str) -> Iterator[str]:
        """As text, JSON or CSV, a thousand lines at a time."""
        if form == "csv":
            yield _CSV_HEADER
        names = tables.people.names()
        tables.connection.create_function(
            "shown", 1, lambda body: msgspec.json.encode(decode_event(body).shown(names)).decode()
        )
        cursor = self._rows(tables.connection, _LINES[form])
        while rows := cursor.fetchmany(1000):
            yield "".join([line for (line,) in rows])

    def page(self, tables: Tables, count: int) -> list[IdentityEvent]:
        """The latest so many, the latest first."""
        rows = replace(self, last=count)._rows(tables.connection, "seq, body")
        return [tables.journal.shown(decode_event(body)) for _, body in sorted(rows, reverse=True)]

    def _rows(self, connection: sqlite3.Connection, columns: str) -> sqlite3.Cursor:
        values = vars(self) | {"person": self.person and folded(self.person)}
        tests = [test for key, test in _TESTS.items() if values[key] is not None]
        where = " AND ".join(["zone IS NOT NULL", _NOT_BEING_ERASED, *tests])
        if self.last:
            where = f"seq IN (SELECT seq FROM events WHERE {where} ORDER BY seq DESC LIMIT :last)"
        source = f"events LEFT JOIN people ON uid = person_uid WHERE {where}"
        # By time when it is asked by time, which is the index's own order and needs no sorting.
        order = "seq" if self.from_s is None and self.to_s is None else "time, seq"
        return connection.execute(f"SELECT {columns} FROM {source} ORDER BY {order}", values)
