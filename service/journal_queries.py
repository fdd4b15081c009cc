"""Questions to the journal, answered a row at a time so that a long answer needs no memory."""

import csv
import sqlite3
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workers.identification.names import folded

CSV_COLUMNS = ["seq", "time", "zone", "track", "phase", "verdict", "person", "score"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LOCAL_TIME = "datetime(time, 'unixepoch', 'localtime')"


@dataclass
class Query:
    from_s: float | None = None
    to_s: float | None = None
    zone: str | None = None
    person: str | None = None
    verdict: str | None = None
    since: int | None = None
    last: int | None = None

    def rows(self, connection: sqlite3.Connection, columns: str) -> Iterator[Any]:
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

    def write(self, connection: sqlite3.Connection, form: str) -> None:
        if form == "csv":
            columns = [
                "seq",
                "strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch')",
                *map(_as_text, CSV_COLUMNS[2:-1]),
                "score",
            ]
            writer = csv.writer(sys.stdout)
            writer.writerow(CSV_COLUMNS)
            writer.writerows(self.rows(connection, ", ".join(columns)))
            return
        line = f"printf('%s  %d  %s  %.6s  %-6s  %s %s', {_LOCAL_TIME}, seq, zone, track, phase, verdict, person)"
        sys.stdout.writelines(
            text for (text,) in self.rows(connection, f"{'body' if form == 'json' else line} || char(10)")
        )


def _as_text(column: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    starts = ", ".join(f"char({ord(start)})" for start in _FORMULA_STARTS)
    return f"iif(substr({column}, 1, 1) IN ({starts}), '''' || {column}, {column})"
