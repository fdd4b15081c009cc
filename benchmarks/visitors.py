"""How long a decision takes with many visitors in memory: `python -m benchmarks.visitors [COUNT]`.

All of them are at one camera, which is the worst case. They are simulated walks with random changes.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from gaitid.service.lab.evaluation.building import Building
from gaitid.service.lab.evaluation.building_traffic import RESIDENTS, Pass, cycles_of, marks_of, messages_of
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.matrices import unit
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.matching.settings import MatchSettings

PASSES, _CHANGE = 100, 0.05


def fill(building: Building, count: int, rng: np.random.Generator) -> None:
    identifier = building.recognition.identifier
    walks = [
        identifier.gallery.model.describe(cycles_of(200 + n, 1, "door", True, rng)["door"]) for n in range(20)
    ]
    for number in range(count):
        track, (cycle, *_) = (
            Track("door", CameraSettings(source="door", zone="door"), 0, 1),
            walks[number % len(walks)],
        )
        change = rng.normal(0, _CHANGE, cycle.embedding.shape).astype(np.float32)
        track.evidence.add(cycle._replace(embedding=unit(cycle.embedding + change)))
        identifier.visitors.see_off(Walker([track]), identifier.gallery)


def main(folder: Path, count: int) -> None:
    rng, times_ms = np.random.default_rng(0), []
    with closing(Building(folder / "gaitid.db", MatchSettings())) as building:
        building.enrol()
        building.start_watching()
        before_bytes = psutil.Process().memory_info().rss
        fill(building, count, rng)
        size_mb = (psutil.Process().memory_info().rss - before_bytes) / 2**20
        passes = {}
        for number in range(PASSES):
            person = number % (RESIDENTS + 10)
            for later, zone in enumerate(("door", "lobby")):
                start_s = 100.0 + 8 * number + 6 * later
                passes[2 * number + later] = Pass(
                    person, zone, start_s, cycles_of(person, 1, zone, True, rng)
                )
        seen = (message for track, each in passes.items() for message in messages_of(each, track))
        for message in sorted([*seen, *marks_of(passes)], key=lambda each: each.time_s):
            published, started_s = len(building.published), time.perf_counter()
            building.observe([message])
            if len(building.published) > published:
                times_ms.append(1000 * (time.perf_counter() - started_s))
            building.poll()
        median, p99, worst = np.percentile(times_ms, [50, 99, 100])
        held = len(building.recognition.identifier.visitors)
        print(
            f"{held} visitors in {size_mb:.0f} MB; message to event {median:.0f} ms, p99 {p99:.0f}, worst {worst:.0f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2000)
