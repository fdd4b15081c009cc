"""The building protocol: residents are enrolled once, at the door, and a badge reader there is the only teacher.

It starts from simulated silhouettes, and runs the service's own core on a real store, by a simulated clock.
"""

import itertools
import multiprocessing
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from gaitid.service.lab.evaluation.building_traffic import (
    PASS_S,
    RESIDENTS,
    VIEWS_DEG,
    ZONES,
    Pass,
    cycles_of,
    marks_of,
    messages_of,
    passes_of,
    people_on,
    role_of,
)
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraMessage
from gaitid.workers.bus.requests import Enroll, Enrolment, Sighting, Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.identification.core import Core
from gaitid.workers.identification.settings import EventSettings, ReviewSettings, Settings, ZoneSettings
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.store.writer import create_if_new

_CATCH_UP_S = 300.0  # the clock runs far faster than a gallery is fitted, so this often it waits for that


class Building(Core):
    def __init__(self, store_path: Path, matching: MatchSettings) -> None:
        create_if_new(store_path)
        cameras = {
            name: CameraSettings(source=name, zone=zone) for zone, own in VIEWS_DEG.items() for name in own
        }
        zones = {zone: ZoneSettings(overlap=True) for zone in ZONES}
        for one, other in itertools.pairwise(ZONES):
            zones[one].leads_to[other] = zones[other].leads_to[one] = "20s"
        sections = matching, EventSettings(), ReviewSettings()
        settings = Settings(store_path, cameras, *sections, 1.0, [], zones)
        super().__init__(settings, lambda *_: None)
        self.now_s = 0.0

    def enrol(self) -> None:
        rng, enrolments = np.random.default_rng(0), []
        for person in range(RESIDENTS):
            seen = (cycles_of(person, 0, "door", goes_in, rng)["door"] for goes_in in (True, False) * 2)
            enrolments.append(Enrolment(str(person), [Walk("door", cycles) for cycles in seen]))
        self.ask(Enroll("evaluation", enrolments))

    def play(self, passes: dict[int, Pass]) -> None:
        badges = [
            Sighting("badge", str(each.person), "door", each.start_s + 1, 1.0)
            for each in passes.values()
            if each.zone == "door" and each.person < RESIDENTS
        ]
        seen = (message for track, each in passes.items() for message in messages_of(each, track))
        messages: list[CameraMessage | Sighting] = [*seen, *marks_of(passes), *badges]
        for message in sorted(messages, key=lambda each: each.time_s):
            is_due = message.time_s // _CATCH_UP_S > self.now_s // _CATCH_UP_S
            self.now_s = message.time_s
            if is_due:
                self.recognition.tidy()
            if isinstance(message, Sighting):
                self.serve(message, lambda _: None)
            else:
                self.observe([message])
            self.poll()
            while self.is_busy and is_due:
                time.sleep(0.001)
                self.poll()


def evaluate(matching: MatchSettings, days: int) -> Iterator[dict[str, Any]]:
    """A row for each day, as it ends."""
    tracks = itertools.count(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool() as pool,
        closing(Building(Path(folder, "gaitid.db"), matching)) as building,
    ):
        traffic = {
            day: pool.starmap_async(passes_of, [(person, day) for person in people_on(day)])
            for day in range(1, days + 1)
        }
        building.enrol()
        for day in list(traffic):
            passes = {next(tracks): each for own in traffic.pop(day).get() for each in own}
            with mock.patch.multiple(time, time=lambda: building.now_s, monotonic=lambda: building.now_s):
                if day == 1:
                    building.start_watching()
                building.play(passes)
            with building.store.transaction() as tables:
                ends = list(
                    map(
                        tables.journal.shown, tables.journal.select("phase = 'end' AND time > ?", day * DAY_S)
                    )
                )
                taught = {
                    each.track: each.person for each in tables.lessons.everything() if each.kind == "is"
                }
            yield {"day": day} | _figures(list(passes.values()), ends, taught)


def _figures(passes: list[Pass], ends: list[IdentityEvent], taught: dict[str, str]) -> dict[str, Any]:
    """The percent of residents' passes named in each zone, and counts. `taught` has lessons' names, by track."""
    by_end, named, counts = defaultdict(list), defaultdict(list), Counter[str]()
    for end in ends:  # every pass lasts as long, so its end tells which walkers are its own
        by_end[end.zone, round(end.time, 4)].append(end)
    for each in passes:
        person, own = str(each.person), by_end[each.zone, round(each.start_s + PASS_S, 4)]
        names = {name for end in own for name in end.named}
        lessons = [taught[end.track] for end in own if end.track in taught]
        counts.update(lessons=len(lessons), wrong_lessons=sum(name != person for name in lessons))
        if each.person < RESIDENTS:
            named[each.zone].append(any(end.person == person for end in own))
            counts.update(misnamed=int(bool(names - {person})))
        else:
            role = role_of(each.person)
            counts.update({f"{role}_passes": 1, f"{role}s_named": int(bool(names))})
    return {f"{zone}_percent": round(100 * float(np.mean(named[zone])), 1) for zone in ZONES} | dict(counts)
