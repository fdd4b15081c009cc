"""Who passes which camera of the simulated building, and when. Everybody wears a new outfit each day."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from gaitid.service.lab.simulation.people import random_outfit
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.messages import CameraMessage, Cycle, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.common.durations import DAY_S

RESIDENTS, _IN_THE_RUSH, _GUESTS_A_DAY = 40, 12, 8
# Each zone's cameras, and how they see somebody who goes in.
VIEWS_DEG = {
    "door": {"door": 20},
    "lobby": {"lobby-a": 40, "lobby-b": 90},
    "corridor": {"corridor-a": 140, "corridor-b": 70},
    "office": {"office": 110},
}
ZONES = list(VIEWS_DEG)
_FIRST_SEED, _CYCLES, PASS_S, _HOUR_S, _RUSH_S = 60_000_000, 3, 3.0, 3600.0, 90.0
_CLEANERS_A_DAY, _CLEANERS_PASSES = 2, 50  # strangers, who come after the guests
_NUMBERS_A_DAY = 100  # so that no two days share a guest


Role = Literal["resident", "guest", "cleaner"]
# Each has its hour, its zones in order, and whether it goes in.
_TRIPS: dict[Role, list[tuple[int, list[str], bool]]] = {
    "resident": [
        (8, ZONES, True),
        (12, ZONES[:0:-1], False),
        (14, ZONES[1:], True),
        (17, ZONES[::-1], False),
    ],
    "guest": [(8, ZONES[:3], True), (12, ZONES[2::-1], False)],
    "cleaner": [(10, ["office"] * _CLEANERS_PASSES, True)],
}


class Pass(NamedTuple):
    person: int  # the residents come first
    zone: str
    start_s: float
    cycles: dict[str, list[Cycle]]  # by camera


def cycles_of(
    person: int, day: int, zone: str, goes_in: bool, rng: np.random.Generator
) -> dict[str, list[Cycle]]:
    walker = usual_person(np.random.default_rng(_FIRST_SEED + person))
    walker = walker.wearing(random_outfit(np.random.default_rng([person, day]))).on_another_walk(rng)
    seen = {}
    for camera, view_deg in VIEWS_DEG[zone].items():
        look = Look.random(np.random.default_rng([_FIRST_SEED, view_deg]))
        turn_deg = rng.normal(0, 3) + (0 if goes_in else 180)
        cycles = (cycle_of(walker, view_deg + turn_deg, look, rng) for _ in range(_CYCLES))
        seen[camera] = [
            replace(each, camera=camera, scene=f"{camera} 320x240", spectrum=None) for each in cycles
        ]
    return seen


def people_on(day: int) -> list[int]:
    first = _NUMBERS_A_DAY * day
    return [*range(RESIDENTS), *range(first, first + _GUESTS_A_DAY + _CLEANERS_A_DAY)]


def role_of(person: int) -> Role:
    if person < RESIDENTS:
        return "resident"
    return "guest" if person % _NUMBERS_A_DAY < _GUESTS_A_DAY else "cleaner"


def passes_of(person: int, day: int) -> list[Pass]:
    rng, passes = np.random.default_rng([1, person, day]), []
    spread_s = _RUSH_S if person < _IN_THE_RUSH else _HOUR_S
    for hour, zones, goes_in in _TRIPS[role_of(person)]:
        start_s = day * DAY_S + hour * _HOUR_S + rng.uniform(0, spread_s if hour in (8, 17) else _HOUR_S)
        for zone in zones:
            passes.append(Pass(person, zone, start_s, cycles_of(person, day, zone, goes_in, rng)))
            start_s += PASS_S + rng.uniform(3, 12)
    return passes


def messages_of(each: Pass, track: int) -> Iterator[CameraMessage]:
    for camera, cycles in each.cycles.items():
        yield TrackStart(camera, each.start_s, track)
        for number, cycle in enumerate(cycles):
            yield replace(
                cycle, track=track, time_s=each.start_s + PASS_S - cycle.period_s * (_CYCLES - number) / 2
            )
        yield TrackEnd(camera, each.start_s + PASS_S, track, "")


def marks_of(passes: dict[int, Pass]) -> Iterator[TimeMark]:
    """Twice a second, while anybody is in the zone and for a while after."""
    there: dict[tuple[str, float], list[Position]] = defaultdict(list)
    for track, each in passes.items():
        for time_s in (np.ceil(2 * each.start_s) / 2 + np.arange(0, 3 * PASS_S, 0.5)).tolist():
            there[each.zone, time_s] += [Position(track, (0, 0, 1, 1), True)] * (
                time_s < each.start_s + PASS_S
            )
    for (zone, time_s), positions in there.items():
        yield from (TimeMark(camera, time_s, positions) for camera in VIEWS_DEG[zone])
