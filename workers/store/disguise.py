"""Makes an erased person's events look like a stranger's.

Dropping the name is not enough. A high score, or a blank one, would still pick out their walks, so each of their
tracks takes the scores of a stranger's track, drawn at random.
"""

import random
from collections import defaultdict
from collections.abc import Iterable

from workers.bus.events import TOO_WEAK, IdentityEvent
from workers.store.journal import Journal
from workers.store.people import Person

_MAX_STRANGERS_EVENTS = 5000  # the latest, to draw from
_LEAST_SHARE = 0.9
_TRACK_S = 3600  # a track's earlier events are sought this far before its first mention of the person

Track = list[IdentityEvent]


def disguise(journal: Journal, person: Person) -> list[str]:
    """Returns the tracks that were given their name."""
    mentions = journal.mentioning(person)
    own = {event.track: event for event in reversed(mentions) if person.name in event.named}
    for event in mentions:
        if event.track not in own:  # they were only a candidate for somebody else's walk
            event.rename(person.name, None)
            if event.verdict == "unknown" and event.candidates:
                event.score = event.candidates[0].score
            journal.rewrite(event)
    strangers = _strangers_tracks(journal)
    later = _by_track(mentions)
    for track, first in own.items():
        events = {event.seq: event for event in (*_events_until(journal, first), *later[track])}
        _disguise_track(sorted(events.values(), key=lambda event: event.seq), person, strangers)
        for event in events.values():
            journal.rewrite(event)
    journal.delete_corrections(person)
    return list(own)


def _disguise_track(events: Track, person: Person, strangers: dict[int, list[Track]]) -> None:
    for event in events:
        event.rename(person.name, None)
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


def _near(score: float | None) -> float | None:
    """An exact copy could be paired with its original."""
    return score and float(f"{score * random.uniform(_LEAST_SHARE, 1):.5g}")


def _events_until(journal: Journal, event: IdentityEvent) -> Track:
    """Its track's earlier events. The index by time finds them, widening the search until it holds the first."""
    span_s = _TRACK_S / 256
    while True:
        events = journal.select(
            "time BETWEEN ? AND ? AND track = ?", event.time - span_s, event.time, event.track
        )
        if span_s >= _TRACK_S or any(each.phase == "new" for each in events):
            return events
        span_s *= 4


def _strangers_tracks(journal: Journal) -> dict[int, list[Track]]:
    """The `unknown` events of tracks that were never named, by how many a track has."""
    latest = "seq IN (SELECT seq FROM events WHERE verdict = 'unknown' AND score ORDER BY seq DESC LIMIT ?)"
    by_length = defaultdict(list)
    for events in _by_track(journal.select(latest, _MAX_STRANGERS_EVENTS)).values():
        if events[-1].phase == "end" and not events[-1].named:
            by_length[len(events)].append(events)
    return by_length


def _by_track(events: Iterable[IdentityEvent]) -> dict[str, Track]:
    tracks = defaultdict(list)
    for event in events:
        tracks[event.track].append(event)
    return tracks
