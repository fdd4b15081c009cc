"""What the console shows of identification."""

from typing import Any

from workers.identification.identifier import Identifier
from workers.matching.gallery import Gallery
from workers.store.journal import Journal
from workers.vision.silhouette.view import directions_of

_RECENT_EVENTS, _MAX_PEOPLE = 40, 200


def live_overview(identifier: Identifier, journal: Journal, health: dict[str, Any]) -> dict[str, Any]:
    walkers = []
    for camera, track, walker in identifier.walkers():
        event = walker.event("update", 0.0)
        answer = {field: getattr(event, field) for field in ("verdict", "person", "score", "evidence")}
        walkers.append({"camera": camera, "track": track, "event": answer})
    latest = journal.position().seq
    return {
        "health": health,
        "walkers": walkers,
        "events": journal.since(max(latest - _RECENT_EVENTS, 0))["events"],
    }


def gallery_overview(gallery: Gallery) -> dict[str, Any]:
    names = sorted(gallery.current_names())
    people = [
        {"person": name, "directions": directions_of(gallery.views_of(name))} for name in names[:_MAX_PEOPLE]
    ]
    return {"people": people, "total": len(names)}
