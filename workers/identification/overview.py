"""What the console shows of identification."""

from typing import Any

from workers.identification.gallery import Gallery
from workers.identification.identifier import Identifier
from workers.identification.journal import Journal
from workers.silhouette.view import directions_of

_RECENT_EVENTS, _MAX_PEOPLE = 40, 200


def live_overview(identifier: Identifier, journal: Journal, health: dict[str, Any]) -> dict[str, Any]:
    walkers = []
    for camera, track, walker in identifier.walkers():
        event = walker.event("update", 0.0)
        answer = {field: getattr(event, field) for field in ("verdict", "person", "score", "evidence")}
        walkers.append({"camera": camera, "track": track, "event": answer})
    latest = max(journal.last_seqs().values(), default=0)
    return {
        "health": health,
        "walkers": walkers,
        "events": journal.since(max(latest - _RECENT_EVENTS, 0))["events"],
    }


def gallery_overview(gallery: Gallery) -> dict[str, Any]:
    names = sorted(set(gallery.names) - gallery.withdrawn)
    people = [
        {"person": name, "directions": directions_of(gallery.views_of(name))} for name in names[:_MAX_PEOPLE]
    ]
    return {"people": people, "total": len(names)}
