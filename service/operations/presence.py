"""Who was seen, where and when, and when the cameras could not have seen them."""

import time
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from gaitid.service.config import Config
from gaitid.service.runtime.client import reader
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.files import running_service
from gaitid.workers.store.visits import LastSeen, last_seen, visits

OUTWARD = "out"


class Blindness(Struct, rename={"from_s": "from", "to_s": "to"}):
    camera: str
    zone: str
    from_s: float
    to_s: float
    cause: str


class Person(Struct):
    person: str
    person_id: str
    last_seen: float | None  # up to the end of the period, and perhaps before its start
    zone: str | None
    visits: dict[str, int]  # by zone
    days: dict[str, dict[str, int]]  # by local date and zone
    blind_cameras: list[str]  # that could not see at some time in the period since they were last seen
    status: Literal["in", "left"] | None  # by that visit: left, if its direction is called out


class Presence(Struct, rename={"from_s": "from", "to_s": "to"}):
    from_s: float
    to_s: float
    people: list[Person]
    blind: list[Blindness]


def presence(
    config: Config, from_s: float | None, to_s: float | None, absent_since_s: float | None
) -> Presence:
    """By default over all that the journal keeps. With `absent_since_s`, only of those not seen since then."""
    if from_s and to_s and from_s >= to_s:
        raise InputError("the period ends before it begins")
    now_s, start_s = time.time(), from_s or absent_since_s
    with reader(config.store_path) as tables:
        seen = last_seen(tables, to_s or float("inf"))
        days: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        for person, day, zone, number in visits(tables, from_s or 0, to_s or float("inf")):
            days[person][day][zone] = number
        start_s = start_s or max(
            tables.watches.first_s() or now_s, now_s - DAY_S * config.events.retention_days
        )
        end_s, is_running = min(to_s or now_s, now_s), running_service(config.store_path) is not None
        gaps = tables.watches.gaps(config.cameras, start_s, end_s, is_running)
        blind = [Blindness(gap.camera, config.cameras[gap.camera].zone, *gap[1:]) for gap in gaps]
    blind_until_s = {each.camera: each.to_s for each in blind}
    people = [
        Person(
            each.person,
            each.person_id,
            each.time_s,
            each.zone,
            _by_zone(days[each.person]),
            dict(days[each.person]),
            [camera for camera, until_s in blind_until_s.items() if until_s > (each.time_s or 0)],
            _status(each, config),
        )
        for each in seen
        if absent_since_s is None or (each.time_s or 0) < absent_since_s
    ]
    return Presence(start_s, end_s, people, blind)


def _status(seen: LastSeen, config: Config) -> Literal["in", "left"] | None:
    """None also at a site where no camera could see anybody leave."""
    if seen.time_s is None or not any(OUTWARD in each.directions for each in config.cameras.values()):
        return None
    return "left" if seen.direction == OUTWARD else "in"


def _by_zone(days: dict[str, dict[str, int]]) -> dict[str, int]:
    zones = sorted({zone for day in days.values() for zone in day})
    return {zone: sum(day.get(zone, 0) for day in days.values()) for zone in zones}
