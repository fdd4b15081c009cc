"""Who has been on the site, named or not, and where they went."""

import json
import math
import re
from collections import defaultdict

from msgspec import Struct

from gaitid.service.config import Config
from gaitid.service.operations.moments import moment_of
from gaitid.service.runtime.client import reader
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.journal import TRACK_PATTERN
from gaitid.workers.store.visits import VisitorPass, passes_between, passes_of_visitors_starting


class Pass(Struct):
    track: str
    time: float  # when it ended
    zone: str
    cameras: list[str]
    direction: str | None
    verdict: str
    person: str | None  # as taught, or else as named and not denied


class Visitor(Struct):
    visitor: str
    person: str | None  # if some passes have a name, and all of those the same one
    first_seen: float
    last_seen: float
    route: list[Pass]


def visitors(config: Config, from_s: float | None, to_s: float | None) -> list[Visitor]:
    """With their passes in that time, by default today. The one who was seen last comes first."""
    if from_s is None:
        from_s = moment_of("today") if to_s is None else 0.0
    with reader(config.store_path) as tables:
        found = _gathered(passes_between(tables, from_s, to_s or math.inf))
    return sorted(found, key=lambda each: -each.last_seen)


def visitor(config: Config, prefix: str) -> Visitor:
    if not re.fullmatch(TRACK_PATTERN, prefix):
        raise InputError(
            f"{prefix[:40]!r} is not a visitor; give the id from an event, or its first six characters"
        )
    with reader(config.store_path) as tables:
        found = _gathered(passes_of_visitors_starting(tables, prefix.lower()))
    if len(found) != 1:
        raise InputError(f"{'more than one' if found else 'no'} visitor's id starts with {prefix}")
    return found[0]


def _gathered(passes: list[VisitorPass]) -> list[Visitor]:
    routes = defaultdict(list)
    for each in passes:
        cameras = json.loads(each.cameras)
        routes[each.visitor].append(
            Pass(each.track, each.time_s, each.zone, cameras, each.direction, each.verdict, each.person)
        )
    return [
        Visitor(name, _person_on(route), route[0].time, route[-1].time, route)
        for name, route in routes.items()
    ]


def _person_on(route: list[Pass]) -> str | None:
    names = {each.person for each in route if each.person}
    return names.pop() if len(names) == 1 else None
