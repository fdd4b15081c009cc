"""Makes an erased person's events look like a stranger's.

Dropping the name is not enough. A high score, or a blank one, would still pick out their walks, so each of their
tracks takes the scores of a stranger's track, drawn at random. A visitor id would too, so each of those visitors'
passes, named or not, gets one of its own.
"""

import json
import random
import secrets
from collections import defaultdict
from collections.abc import Iterator

from gaitid.workers.bus.events import ALERT_PREFIX, LESSON_TOPIC, TOO_WEAK, IdentityEvent
from gaitid.workers.store.journal import Journal
from gaitid.workers.store.tables import Tables

_BATCH_EVENTS = 200
_MAX_STRANGERS_EVENTS, _SEARCHED_EVENTS = 5000, 100_000  # the latest, to draw from
_LEAST_SHARE = 0.9
_TRACK_S = 3600  # a track's other events are sought this far from its first mention of the person

TrackEvents = list[IdentityEvent]


def disguising(tables: Tables) -> Iterator[list[str]]:
    """Everybody who has been erased, a batch at a time. Yields the tracks and alerts in it that were theirs.

    The caller may commit after each batch, and may stop and begin again.
    """
    db, journal = tables.connection, tables.journal
    for number, uid in db.execute("SELECT person_id, uid FROM erasures").fetchall():
        strangers = _strangers_tracks(journal)
        batch = f"SELECT seq FROM mentions WHERE person_id = {number} ORDER BY seq LIMIT {_BATCH_EVENTS}"
        while seqs := [seq for (seq,) in db.execute(batch)]:
            mentions = journal.select(f"seq IN ({batch})")
            own = {event.track: event for event in reversed(mentions) if uid in event.named}
            changed = [_without_candidate(each, uid) for each in mentions if each.track not in own]
            for first in own.values():
                changed += _like_a_strangers(_track_of(journal, first), uid, strangers)
            for event in changed:
                journal.rewrite(event)
            alerted = _noticed_among(tables, batch, f"{ALERT_PREFIX}*", "raised")
            linked = _unlink(tables, [*own, *_noticed_among(tables, batch, LESSON_TOPIC, "is")])
            # Alerts and corrections would pick out the person's tracks.
            alerts = tables.alerts.erase_on({*own, *linked, *alerted})
            db.executemany(
                "DELETE FROM events WHERE topic = ? AND seq = ?", ((LESSON_TOPIC, n) for n in seqs)
            )
            done = {*seqs, *(event.seq for event in changed)}
            db.executemany(
                "DELETE FROM mentions WHERE person_id = ? AND seq = ?", ((number, n) for n in done)
            )
            yield [*own, *linked, *alerts]
        db.execute("DELETE FROM erasures WHERE person_id = ?", (number,))


def _noticed_among(tables: Tables, seqs_query: str, topics: str, change: str) -> list[str]:
    """The tracks of the messages with this change, on the topics that match this pattern."""
    query = f"""SELECT json_extract(body, '$.track') FROM events
                WHERE topic GLOB ? AND seq IN ({seqs_query}) AND json_extract(body, '$.change') = ?"""
    return [track for (track,) in tables.connection.execute(query, (topics, change))]


def _unlink(tables: Tables, tracks: list[str]) -> list[str]:
    """Returns all the tracks of these tracks' visitors."""
    journal = tables.journal
    ends = journal.select("phase = 'end' AND track IN (SELECT value FROM json_each(?))", json.dumps(tracks))
    passes = [
        each for visitor in {end.visitor for end in ends} if visitor for each in journal.passes_of(visitor)
    ]
    for end in passes:
        visitor = secrets.token_hex(len(end.visitor or "") // 2)
        for event in (each for each in _track_of(journal, end) if each.visitor):
            event.visitor = visitor
            journal.rewrite(event)
    return [each.track for each in passes]


def _without_candidate(event: IdentityEvent, uid: str) -> IdentityEvent:
    event = event.keeping(event.people() - {uid})
    if event.verdict == "unknown" and event.candidates:
        event.score = event.candidates[0].score
    return event


def _like_a_strangers(events: TrackEvents, uid: str, strangers: dict[int, list[TrackEvents]]) -> TrackEvents:
    events = [event.keeping(event.people() - {uid}) for event in events]
    unknown = [event for event in events if event.verdict == "unknown"]
    alike = strangers[min(strangers, key=lambda length: abs(length - len(unknown)))] if strangers else None
    model = random.choice(alike) if alike else []
    for place, event in enumerate(reversed(unknown), 1):
        score = _near(model[-min(place, len(model))].score) if model else None
        event.score = event.candidates[0].score if event.candidates else score
        event.withheld = model[-1].withheld if model else TOO_WEAK
        for sensor in event.evidence.values():
            if "score" in sensor:
                sensor["score"] = event.score
    return events


def _near(score: float | None) -> float | None:
    """An exact copy could be paired with its original."""
    return score and float(f"{score * random.uniform(_LEAST_SHARE, 1):.5g}")


def _track_of(journal: Journal, event: IdentityEvent) -> TrackEvents:
    """The index by time finds its events, widening the search until it holds the first and the last."""
    span_s = _TRACK_S / 256
    while True:
        period_s = event.time - span_s, event.time + span_s
        events = journal.select("time BETWEEN ? AND ? AND +track = ?", *period_s, event.track)
        if span_s >= _TRACK_S or {"new", "end"} <= {each.phase for each in events}:
            return events
        span_s *= 4


def _strangers_tracks(journal: Journal) -> dict[int, list[TrackEvents]]:
    """The `unknown` events of tracks that were never named, by how many a track has."""
    latest = """seq IN (SELECT seq FROM events WHERE seq > (SELECT max(seq) FROM events) - ?
                        AND verdict = 'unknown' AND score ORDER BY seq DESC LIMIT ?)"""
    tracks, by_length = defaultdict(list), defaultdict(list)
    for event in journal.select(latest, _SEARCHED_EVENTS, _MAX_STRANGERS_EVENTS):
        tracks[event.track].append(event)
    for events in tracks.values():
        if events[-1].phase == "end" and not events[-1].named:
            by_length[len(events)].append(events)
    return by_length
