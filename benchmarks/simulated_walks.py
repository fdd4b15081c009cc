"""From simulated pixels: Jia's experiment (`table`), and fusion after a change of clothes (`fusion`).

Usage: python -m benchmarks.simulated_walks table|fusion [PEOPLE]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path as FilePath

import numpy as np

from benchmarks.common import gaitid, records
from benchmarks.stereo import tracked
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.people import Person, random_outfit, random_person, with_bag, with_coat
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA, THERMAL_CAMERA, THERMAL_FPS

PEOPLE = 46
FIRST_SEED = 10_000_000  # apart from the people that the default model is trained on
SENSORS = {
    "head": "  rig: {source: head.csv, start_s: 0.6}\n",
    "silhouette": "  thermal: {source: thermal.npy}\n",
}


def walk_of(person: Person, index: int, rng: np.random.Generator) -> Pass:
    """Alternately toward the rig and away from it. Every third walk is curved."""
    toward, turn_deg_per_m = index % 2 == 0, rng.choice([-7, 7]) * (index % 3 == 2)
    start_m = (0.3 + rng.uniform(-0.2, 0.2), 7.3 if toward else 2.3)
    path = Path(start_m, (270 if toward else 90) - 2.5 * turn_deg_per_m, 5.0, turn_deg_per_m)
    return Pass.along(path, "", person, 0.6, rng)


def write_head(path: FilePath, rig: StereoSensor, each: Pass) -> None:
    samples = max(tracked(rig, [each]), key=len, default=np.array([[0, 0, 0, 1.7], [0.1, 0, 0, 1.7]]))
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, samples, "%.5f", ",", header="t,x,y,z", comments="")


def table(folder: FilePath, people: int) -> None:
    rig = StereoSensor(RIG_CAMERA)
    for number in range(people):
        rng = np.random.default_rng(FIRST_SEED + number)
        person = random_person(rng)
        for index in range(18):
            write_head(folder / f"{number:02}/walk-{index:02}.csv", rig, walk_of(person, index, rng))
    result = gaitid("evaluate", "trajectories", folder)
    print(result.stdout, result.stderr)


def fusion(folder: FilePath, people: int) -> None:
    rig, thermal = StereoSensor(RIG_CAMERA), ThermalSensor(THERMAL_CAMERA)
    for number in range(people):
        rng = np.random.default_rng(FIRST_SEED + number)
        person = random_person(rng)
        for index in range(7):
            outfit = replace(person.outfit, sole_m=random_outfit(rng).sole_m)
            changed = {
                4: with_coat(outfit, rng),
                5: with_bag(outfit, rng),
                6: with_bag(with_coat(outfit, rng), rng),
            }
            each = walk_of(person.wearing(changed.get(index, person.outfit)), index, rng)
            take = folder / ("probes" if index in changed else "enroll") / f"{number:02}/{index}"
            write_head(take / "head.csv", rig, each)
            np.save(take / "thermal.npy", [frame for frame, _ in film(thermal, [each], THERMAL_FPS)])
            (take / "site.yaml").write_text("cameras:\n" + "".join(SENSORS.values()))
    records("enroll", "--folders", folder / "enroll", "--store", folder / "gaitid.db")
    probes = sorted(folder.glob("probes/*/*"))
    for sensors in (["head"], ["silhouette"], list(SENSORS)):
        for take in probes:
            (take / "site.yaml").write_text("cameras:\n" + "".join(SENSORS[sensor] for sensor in sensors))
        events = records("identify", *probes, "--store", folder / "gaitid.db")
        best = {e["recording"]: e for e in sorted(events, key=lambda e: e["score"] or -1) if e["candidates"]}
        outcomes = [(FilePath(take).parent.name, event) for take, event in best.items()]
        print(
            f"{' and '.join(sensors)}: {len(events)} tracks from {len(probes)} walks;",
            f"ranked first {sum(event['candidates'][0]['person'] == who for who, event in outcomes)},",
            f"named {sum(event['person'] == who for who, event in outcomes)},",
            f"misnamed {sum(bool(set(event['named']) - {who}) for who, event in outcomes)}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"table": table, "fusion": fusion}[sys.argv[1]](
            FilePath(scratch), int(sys.argv[2]) if len(sys.argv) > 2 else PEOPLE
        )
