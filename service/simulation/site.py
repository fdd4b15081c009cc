"""A simulated lobby: enrolment recordings, a stretch of traffic, the truth, and a config that plays it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path as FilePath
from typing import Any

import numpy as np

from service.simulation.footage import Pass, film
from service.simulation.gait import Path
from service.simulation.optics import Camera
from service.simulation.people import Person, random_person
from service.simulation.sensors import ThermalSensor
from service.video import VideoFile

THERMAL_CAMERA = Camera((320, 240), 380, (0, -7.5, 2.0), tilt_deg=8, distortion=(-0.08, 0.01))
THERMAL_FPS = 30.0
WALKWAY_M = 7.6

_CONFIG = """\
# A simulated site. Play it with: gaitid run -c config.yaml
store: gaitid.db
cameras:
  lobby-thermal:
    zone: lobby
    source: {recording}
events:
  endpoint: tcp://127.0.0.1:{port}
"""


@dataclass
class Site:
    folder: FilePath
    seed: int = 0
    people: int = 3
    walks: int = 2
    strangers: int = 1
    bits: int = 8
    events_port: int = 5556

    def write(self, progress: Callable[[Sequence[Any]], Iterator[Any]] = iter) -> list[dict[str, Any]]:
        """Writes everything, and returns the truth about the traffic."""
        rng = np.random.default_rng(self.seed)
        enrolled = {f"person-{n + 1:02}": random_person(rng) for n in range(self.people)}
        strangers = {f"stranger-{n + 1:02}": random_person(rng) for n in range(self.strangers)}
        suffix = ".mkv" if self.bits == 16 else ".mp4"
        takes = {
            f"enroll/{name}/walk-{n + 1}{suffix}": [
                Pass.along(_across(n % 2 == 0, rng), name, person, 0.5, rng)
            ]
            for name, person in enrolled.items()
            for n in range(self.walks)
        }
        traffic = takes[f"lobby{suffix}"] = _traffic(enrolled, strangers, rng)
        for name in progress(list(takes)):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with VideoFile(self.folder / name, THERMAL_FPS) as video:
                for frame, _ in film(
                    ThermalSensor(THERMAL_CAMERA, self.seed, self.bits), takes[name], THERMAL_FPS
                ):
                    video.write(frame)
        truth = [_truth(each, each.name in enrolled) for each in traffic]
        (self.folder / "truth.json").write_text(json.dumps(truth) + "\n")
        (self.folder / "config.yaml").write_text(
            _CONFIG.format(recording=f"lobby{suffix}", port=self.events_port)
        )
        return truth


def _across(
    rightward: bool, rng: np.random.Generator, lane_m: float = 0.0, turn_deg_per_m: float = 0.0
) -> Path:
    start_m = (WALKWAY_M / 2 * (-1 if rightward else 1), lane_m + rng.uniform(-0.1, 0.1))
    heading_deg = (0 if rightward else 180) - turn_deg_per_m * WALKWAY_M / 2
    return Path(start_m, heading_deg, WALKWAY_M, turn_deg_per_m)


def _traffic(
    enrolled: dict[str, Person], strangers: dict[str, Person], rng: np.random.Generator
) -> list[Pass]:
    """Everybody passes alone, some on a curve, but for the last two enrolled, who cross."""
    crossing = list(enrolled)[-2:] if len(enrolled) > 2 else []
    passes: list[Pass] = []
    start_s = 0.5
    for index, (name, person) in enumerate((enrolled | strangers).items()):
        if name not in crossing:
            path = _across(index % 2 == 0, rng, turn_deg_per_m=2.0 * (index % 3 == 0))
            passes.append(Pass.along(path, name, person, start_s, rng))
            start_s = passes[-1].end_s
    for name, rightward in zip(crossing, (True, False), strict=False):
        passes.append(
            Pass.along(
                _across(rightward, rng, 0.35 if rightward else -0.35), name, enrolled[name], start_s, rng
            )
        )
    return passes


def _truth(each: Pass, enrolled: bool) -> dict[str, Any]:
    times_s = np.arange(np.ceil(each.start_s * THERMAL_FPS), each.end_s * THERMAL_FPS) / THERMAL_FPS
    ends = THERMAL_CAMERA.project(np.array([each.parts_at(t)[:, :6].reshape(-1, 3) for t in times_s]))[
        ..., :2
    ]
    boxes = np.concatenate([ends.min(axis=1), ends.max(axis=1)], axis=1)
    visible = (boxes[:, 2] > 0) & (boxes[:, 0] < THERMAL_CAMERA.size_px[0])
    return {
        "person": each.name,
        "enrolled": enrolled,
        "start_s": round(float(times_s[visible][0]), 3),
        "end_s": round(float(times_s[visible][-1]), 3),
        "skeleton_boxes": boxes[visible].round(1).tolist(),
    }
