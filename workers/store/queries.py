"""Questions to the journal, answered a few rows at a time so that a long answer needs no memory."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from workers.store.names import folded
from workers.store.tables import Tables

_CSV_HEADER = "seq,time,zone,track,phase,verdict,person,score\r\n"
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Only a name can.
_AS_TEXT = "iif(person GLOB '[=+@-]*', '''' || person, person)"
# SQLite makes each whole line, as Python takes longer over a row's cells than SQLite to find them.
_LINES = {
    "json": "body || char(10)",
    "text": """printf('%s  %d  %s  %.6s  %-6s  %s %s\n',
        datetime(time, 'unixepoch', 'localtime'), seq, zone, track, phase, verdict, person)""",
    "csv": f"""printf(iif(person GLOB '*[",]*', '%d,%s,%s,%s,%s,%s,"%w",%s\r\n', '%d,%s,%s,%s,%s,%s,%s,%s\r\n'),
        seq, strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'), zone, track, phase, verdict, {_AS_TEXT}, score)""",
}


@dataclass
class Query:
    from_s: float | None = None
    to_s: float | None = None
    zone: str | None = None
    person: str | None = None
    verdict: str | None = None
    since: int | None = None
    last: int | None = None

    def _rows(self, connection: sqlite3.Connection, columns: str) -> sqlite3.Cursor:
        mentioned = "SELECT seq FROM mentions JOIN people ON id = person_id WHERE folded_name = ?"
        by_person = f"seq IN ({mentioned} AND name = events.person)"
        tests = {
            "time >= ?": self.from_s,
            "time < ?": self.to_s,
            "zone = ?": self.zone,
            by_person: self.person and folded(self.person),
            "verdict = ?": self.verdict,
            "seq > ?": self.since,
        }
        chosen = {test: value for test, value in tests.items() if value is not None}
        where = " AND ".join(["zone IS NOT NULL", *chosen])
        source = (
            f"(SELECT * FROM events WHERE {where} ORDER BY seq DESC LIMIT {self.last})"
            if self.last
            else f"events WHERE {where}"
        )
        # By time when it is asked by time, which is the index's own order and needs no sorting.
        order = "seq" if self.from_s is None and self.to_s is None else "time, seq"
        return connection.execute(f"SELECT {columns} FROM {source} ORDER BY {order}", list(chosen.values()))

    def lines(self, tables: Tables, form: str) -> Iterator[str]:
        """As text, JSON or CSV, a thousand lines at a time."""
        if form == "csv":
            yield _CSV_HEADER
        cursor = self._rows(tables.connection, _LINES[form])
        while rows := cursor.fetchmany(1000):
            yield "".join([line for (line,) in rows])
