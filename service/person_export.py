"""All that the store holds on one person."""

import sqlite3
from typing import Any

import msgspec

from workers.identification.journal import Journal, rename_in
from workers.identification.listings import everybody, records
from workers.identification.roster import Roster


def export_person(connection: sqlite3.Connection, name: str) -> dict[str, Any]:
    roster = Roster(connection)
    person, walks = roster.person(name), roster.walks_of(name)
    for record in walks:
        walk = roster.walk(record["walk"])
        record["cycles"] = [
            {"time": c.time_s, "period_s": c.period_s, "travel": c.travel, "offsets_s": c.offsets_s.tolist()}
            | {"silhouettes": [frame.astype("<u8").tobytes().hex() for frame in c.silhouettes]}
            for c in walk.cycles
        ]
        record["strides"] = [
            {"time": stride.time_s, "samples": stride.samples.tolist()} for stride in walk.strides
        ]
    events = Journal(connection).mentioning(person.id)
    for event in events:  # other people's names are not this person's data
        for other in {*event.named, *(each.person for each in event.candidates)} - {person.name}:
            rename_in(event, other, None)
    (summary,) = (each for each in everybody(connection) if each["person"] == person.name)
    audit = records(
        connection, 'SELECT time_s AS time, actor AS "by", action FROM audit WHERE person_uid = ?', person.uid
    )
    return summary | {
        "person_id": person.uid,
        "walks": walks,
        "events": msgspec.to_builtins(events),
        "audit": audit,
    }
