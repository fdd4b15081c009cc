"""Who was where. A visit is a walk that ended with their name, or that has been taught as theirs since."""

import json
import math
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gaitid.workers.store.database import value_of
from gaitid.workers.store.tables import Tables

_RECENT_EVENTS = 20_000  # so far back, a zone's last walker is sought
_NAMED = """phase = 'end' AND person_uid = people.uid AND NOT EXISTS (
    SELECT 1 FROM lessons WHERE lessons.track = events.track
    AND (kind = 'is' OR kind = 'not' AND lessons.person_id = people.id))"""
_TAUGHT = "lessons JOIN events ON events.track = lessons.track AND phase = 'end' AND kind = 'is'"


class LastSeen(NamedTuple):
    person_id: str
    person: str
    zone: str | None
    time_s: float | None
    direction: str | None


class Visits(NamedTuple):
    person: str
    day: str  # local
    zone: str
    number: int


def last_seen(
    tables: Tables, before_s: float = math.inf, uids: Collection[str] | None = None
) -> list[LastSeen]:
    """Of everybody who has not expired, or of these."""
    query = f"""
        SELECT people.uid, name, zone, max(time), json_extract(body, '$.direction')
        FROM people LEFT JOIN events ON seq IN (
            (SELECT seq FROM mentions JOIN events USING (seq)
             WHERE person_id = people.id AND time < :before AND {_NAMED} ORDER BY mentions.seq DESC LIMIT 1),
            (SELECT max(seq) FROM {_TAUGHT} WHERE person_id = people.id AND time < :before))
        WHERE (expires_s IS NULL OR expires_s > :now)
        {"" if uids is None else "AND uid IN (SELECT value FROM json_each(:uids))"}
        GROUP BY folded_name"""
    values = {"now": time.time(), "before": before_s, "uids": json.dumps(list(uids or ()))}
    return list(map(LastSeen._make, tables.connection.execute(query, values)))


def visits(tables: Tables, from_s: float, to_s: float) -> Iterator[Visits]:
    query = f"""
        SELECT name, date(time, 'unixepoch', 'localtime'), zone, count(*) FROM (
            SELECT name, time, zone FROM events CROSS JOIN mentions USING (seq) CROSS JOIN people ON id = person_id
            WHERE time >= ?1 AND time < ?2 AND verdict = 'identified' AND {_NAMED}
            UNION ALL
            SELECT name, time, events.zone FROM {_TAUGHT} JOIN people ON people.id = person_id
            WHERE +time >= ?1 AND +time < ?2)
        GROUP BY 1, 2, 3"""
    return map(Visits._make, tables.connection.execute(query, (from_s, to_s)))


def last_walker(tables: Tables, zone: str) -> tuple[str | None, float | None]:
    """Their name, unless they were not named or have expired, and when they left. No time if there was none."""
    query = """SELECT max(seq) FROM events WHERE seq > (SELECT max(seq) FROM events) - ?
               AND zone = ? AND +phase = 'end' AND verdict != 'insufficient'"""
    ends = tables.journal.select("seq = ?", value_of(tables.connection, query, _RECENT_EVENTS, zone))
    if not ends:
        return None, None
    lessons = tables.lessons.on_tracks([ends[0].track])
    is_wrong = any(each.kind == "not" and each.person_id == ends[0].person for each in lessons)
    taught = next((each.person_id for each in lessons if each.kind == "is"), None)
    people = tables.people.with_uids(filter(None, [taught or (None if is_wrong else ends[0].person)]))
    return next((each.name for each in people if not each.has_expired), None), ends[0].time


class Passes(NamedTuple):
    """Walkers who have left, counted by all that they share."""

    cameras: str  # a JSON list
    day: str  # local
    verdict: str
    named_id: str | None
    taught_id: str | None
    is_denied: bool  # the name that they were given has been marked as wrong
    number: int


def passes(tables: Tables, from_s: float, to_s: float) -> Iterator[Passes]:
    said = "SELECT people.uid FROM lessons JOIN people ON people.id = person_id WHERE lessons.track = events.track"
    query = f"""
        SELECT json_extract(body, '$.cameras'), date(time, 'unixepoch', 'localtime'), verdict, person_uid,
               ({said} AND kind = 'is'), EXISTS ({said} AND kind = 'not' AND people.uid = person_uid), count(*)
        FROM events WHERE +phase = 'end' AND time >= ? AND time < ? GROUP BY 1, 2, 3, 4, 5, 6"""
    return map(Passes._make, tables.connection.execute(query, (from_s, to_s)))


class VisitorPass(NamedTuple):
    visitor: str
    track: str
    time_s: float  # when it ended
    zone: str
    cameras: str  # a JSON list
    direction: str | None
    verdict: str
    person: str | None  # as taught, or else as named and not denied


def _visitor_passes(tables: Tables, condition: str, *values: object) -> list[VisitorPass]:
    """In the order of their times. Those of somebody who is being erased are left out."""
    said = "SELECT 1 FROM lessons WHERE lessons.track = events.track AND person_id = people.id AND kind ="
    query = f"""
        SELECT visitor, track, time, zone, json_extract(body, '$.cameras'), json_extract(body, '$.direction'), verdict,
               coalesce((SELECT name FROM lessons JOIN people ON people.id = person_id
                         WHERE lessons.track = events.track AND kind = 'is'),
                        (SELECT name FROM people WHERE uid = person_uid AND NOT EXISTS ({said} 'not')))
        FROM events WHERE {condition} AND phase = 'end' AND visitor IS NOT NULL
        AND seq NOT IN (SELECT seq FROM erasures CROSS JOIN mentions USING (person_id)) ORDER BY time"""
    return list(map(VisitorPass._make, tables.connection.execute(query, values)))


def passes_between(tables: Tables, from_s: float, to_s: float) -> list[VisitorPass]:
    return _visitor_passes(
        tables, "seq IN (SELECT seq FROM events WHERE time >= ? AND time < ?)", from_s, to_s
    )


def passes_of_visitors_starting(tables: Tables, prefix: str) -> list[VisitorPass]:
    return _visitor_passes(tables, "visitor BETWEEN ?1 AND ?1 || '~'", prefix)
