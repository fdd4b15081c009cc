"""A week in a simulated building, with badges at the door and no operator: `python -m benchmarks.building`.

Residents are enrolled once, at the door, and wear a new outfit each day. It starts from simulated silhouettes, and runs
the service's own core on a real store, by a simulated clock.
"""

import itertools
import multiprocessing
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from msgspec.structs import replace

from gaitid.service.lab.simulation.people import random_outfit
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraMessage, Cycle, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.bus.requests import Changed, Enroll, Enrolment, Sighting, Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.identification.core import Core
from gaitid.workers.identification.settings import EventSettings, ReviewSettings, Settings, ZoneSettings
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.store.writer import create_if_new

RESIDENTS, IN_THE_RUSH, GUESTS_A_DAY, DAYS = 40, 12, 8, 5
# Each zone's cameras, and how they see somebody who goes in.
VIEWS_DEG = {
    "door": {"door": 20},
    "lobby": {"lobby-a": 40, "lobby-b": 90},
    "corridor": {"corridor-a": 140, "corridor-b": 70},
    "office": {"office": 110},
}
ZONES = list(VIEWS_DEG)
_FIRST_SEED, _CYCLES, _PASS_S, _HOUR_S, _RUSH_S = 60_000_000, 3, 3.0, 3600.0, 90.0
_CATCH_UP_S = 300.0  # the clock runs far faster than a gallery is fitted, so this often it waits for that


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
        view_deg += rng.normal(0, 3) + (0 if goes_in else 180)
        cycles = (cycle_of(walker, view_deg, look, rng) for _ in range(_CYCLES))
        seen[camera] = [
            replace(each, camera=camera, scene=f"{camera} 320x240", spectrum=None) for each in cycles
        ]
    return seen


def passes_of(person: int, day: int) -> list[Pass]:
    """Residents come in, go to the lobby and back at noon, and leave. Guests get as far as the corridor."""
    rng, passes = np.random.default_rng([1, person, day]), []
    spread_s = _RUSH_S if person < IN_THE_RUSH else _HOUR_S
    trips = [(8, ZONES, True), (12, ZONES[:0:-1], False), (14, ZONES[1:], True), (17, ZONES[::-1], False)]
    for hour, zones, goes_in in (
        trips if person < RESIDENTS else [(8, ZONES[:3], True), (12, ZONES[2::-1], False)]
    ):
        start_s = day * DAY_S + hour * _HOUR_S + rng.uniform(0, spread_s if hour in (8, 17) else _HOUR_S)
        for zone in zones:
            passes.append(Pass(person, zone, start_s, cycles_of(person, day, zone, goes_in, rng)))
            start_s += _PASS_S + rng.uniform(3, 12)
    return passes


def messages_of(each: Pass, track: int) -> Iterator[CameraMessage]:
    for camera, cycles in each.cycles.items():
        yield TrackStart(camera, each.start_s, track)
        for number, cycle in enumerate(cycles):
            yield replace(
                cycle, track=track, time_s=each.start_s + _PASS_S - cycle.period_s * (_CYCLES - number) / 2
            )
        yield TrackEnd(camera, each.start_s + _PASS_S, track, "")


def marks_of(passes: dict[int, Pass]) -> Iterator[TimeMark]:
    """Twice a second, while anybody is in the zone and for a while after."""
    there: dict[tuple[str, float], list[Position]] = defaultdict(list)
    for track, each in passes.items():
        for time_s in (np.ceil(2 * each.start_s) / 2 + np.arange(0, 3 * _PASS_S, 0.5)).tolist():
            there[each.zone, time_s] += [Position(track, (0, 0, 1, 1), True)] * (
                time_s < each.start_s + _PASS_S
            )
    for (zone, time_s), positions in there.items():
        yield from (TimeMark(camera, time_s, positions) for camera in VIEWS_DEG[zone])


class Building(Core):
    def __init__(self, store_path: Path) -> None:
        create_if_new(store_path)
        cameras = {
            name: CameraSettings(source=name, zone=zone) for zone, own in VIEWS_DEG.items() for name in own
        }
        zones = {zone: ZoneSettings(overlap=True) for zone in ZONES}
        for one, other in itertools.pairwise(ZONES):
            zones[one].leads_to[other] = zones[other].leads_to[one] = "20s"
        sections = MatchSettings(), EventSettings(), ReviewSettings()
        self.published: list[str] = []  # the topics
        settings = Settings(store_path, cameras, *sections, 1.0, [], zones)
        super().__init__(settings, lambda topic, _: self.published.append(topic))
        self.now_s, self.outcomes = 0.0, Counter[str]()

    def enrol(self) -> None:
        rng, enrolments = np.random.default_rng(0), []
        for person in range(RESIDENTS):
            seen = (cycles_of(person, 0, "door", goes_in, rng)["door"] for goes_in in (True, False) * 2)
            enrolments.append(Enrolment(str(person), [Walk("door", cycles) for cycles in seen]))
        self.ask(Enroll("benchmark", enrolments))

    def play(self, passes: dict[int, Pass]) -> None:
        badges = [
            Sighting("badge", str(each.person), "door", each.start_s + 1, 1.0)
            for each in passes.values()
            if each.zone == "door" and each.person < RESIDENTS
        ]
        seen = (message for track, each in passes.items() for message in messages_of(each, track))
        for message in sorted([*seen, *marks_of(passes), *badges], key=lambda each: each.time_s):
            is_due = message.time_s // _CATCH_UP_S > self.now_s // _CATCH_UP_S
            self.now_s = message.time_s
            if is_due:
                self.recognition.tidy()
            if isinstance(message, Sighting):
                self.serve(message, self._count)
            else:
                self.observe([message])
            self.poll()
            while self.is_busy and is_due:
                time.sleep(0.001)
                self.poll()

    def _count(self, reply: object) -> None:
        self.outcomes[reply.lessons[0].kind if isinstance(reply, Changed) else "unmatched"] += 1


def tally(passes: dict[int, Pass], ends: list[IdentityEvent]) -> Counter[str]:
    """Every pass lasts as long, so its end tells which walkers are its own."""
    by_end, counts = defaultdict(list), Counter[str]()
    for end in ends:
        by_end[end.zone, round(end.time, 4)].append(end)
    for each in passes.values():
        own = by_end[each.zone, round(each.start_s + _PASS_S, 4)]
        names = {name for end in own for name in end.named}
        if each.person < RESIDENTS:
            is_named = any(end.person == str(each.person) for end in own)
            counts.update({f"{each.zone} passes": 1, f"{each.zone} named": is_named})
            counts.update(misnamed=bool(names - {str(each.person)}))
        else:
            counts.update(guests=1, guests_named=bool(names))
    return counts


def wrong_lessons(building: Building, passes: dict[int, Pass]) -> tuple[int, int]:
    """Of how many."""
    people = {(each.zone, round(each.start_s + _PASS_S, 4)): str(each.person) for each in passes.values()}
    with building.store.transaction() as tables:
        lessons = [each for each in tables.lessons.everything() if each.kind == "is"]
        ends = [tables.journal.end_of(each.track) for each in lessons]
    truths = (people.get((end.zone, round(end.time, 4))) for end in ends if end)
    return sum(truth != each.person for truth, each in zip(truths, lessons, strict=True)), len(lessons)


def main(folder: Path) -> None:
    tracks, everything = itertools.count(1), {}
    with (
        multiprocessing.get_context("spawn").Pool() as pool,
        closing(Building(folder / "gaitid.db")) as building,
    ):
        days = [
            pool.starmap_async(passes_of, ((person, day) for person in (*range(RESIDENTS), *guests)))
            for day in range(1, DAYS + 1)
            for guests in [range(100 * day, 100 * day + GUESTS_A_DAY)]
        ]
        building.enrol()
        for day, made in enumerate(days, 1):
            passes = {next(tracks): each for own in made.get() for each in own}
            with (
                mock.patch("time.time", lambda: building.now_s),
                mock.patch("time.monotonic", lambda: building.now_s),
            ):
                if day == 1:
                    building.start_watching()
                building.play(passes)
            with building.store.transaction() as tables:
                ends = tables.journal.select("phase = 'end' AND time > ?", day * DAY_S)
                counts = tally(passes, list(map(tables.journal.shown, ends)))
            named = {zone: round(100 * counts[f"{zone} named"] / counts[f"{zone} passes"]) for zone in ZONES}
            others = (
                f"misnamed {counts['misnamed']}; guests named {counts['guests_named']} of {counts['guests']}"
            )
            print(
                f"day {day}: percent named {named}; {others}; badges so far {dict(building.outcomes)}",
                flush=True,
            )
            everything |= passes
        print("wrong lessons: {} of {}".format(*wrong_lessons(building, everything)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
