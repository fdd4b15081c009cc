"""Events made by hand, for tests of the journal and of what reads it."""

import time
import uuid
from pathlib import Path

from gaitid.service.runtime.client import reader
from gaitid.service.runtime.logs import text_line
from gaitid.workers.bus.events import IdentityEvent


def id_of(name):
    with reader(Path("gaitid.db")) as tables:
        return tables.people.named(name).uid


def an_event(name=None, **changes):
    person = name and id_of(name)
    fields = {
        "time": time.time(),
        "zone": "z",
        "track": uuid.uuid4().hex[:16],
        "cameras": [],
        "phase": "end",
        "verdict": "identified" if person else "unknown",
        "person": person,
        "person_id": person,
        "named": [person] if person else [],
        "score": 0.999 if person else 0.3,
        "candidates": [],
        "evidence": {},
        "reason": None,
    }
    return IdentityEvent(**fields | changes)


def log_line(person):
    """As the service logs a walker. None for a stranger."""
    answer = {"verdict": "identified", "person": person, "score": 0.999} if person else {"verdict": "unknown"}
    return text_line({"time": "now", "level": "info", "event": "walker", **answer, "zone": "z"}) + "\n"
