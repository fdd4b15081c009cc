"""A simulated lobby: enrolment recordings, a stretch of traffic, the truth, and a config that plays it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path as FilePath
from typing import Any

import numpy as np

from gaitid.service.analysis.video import VideoFile
from gaitid.service.calibration.floor import floor_map
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import Person, random_person
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor
from gaitid.workers.capture.folders import SITE_FILE
from gaitid.workers.common import strict_yaml
from gaitid.workers.vision.silhouette.floor import FloorMap

# The walkway runs toward the rig along its y axis, and the thermal camera sees it from the side.
THERMAL_CAMERA = Camera(
    (320, 240), 380, (-7.2, 5.0, 2.0), heading_deg=0, tilt_deg=8, distortion=(-0.08, 0.01)
)
RIG_CAMERA = Camera((752, 480), 700, (0, 0, 3.0), tilt_deg=24, distortion=(-0.18, 0.04))
CORNER_CAMERA = Camera((320, 240), 380, (-5.6, 0.4, 2.0), heading_deg=38, tilt_deg=8)
EXIT_CAMERA = Camera((320, 240), 380, (-7.0, 5.6, 2.1), heading_deg=-5, tilt_deg=9)
_TO_THE_EXIT_S = 8.0  # from coming into the lobby
THERMAL_FPS, RIG_FPS = 30.0, 60.0
WALKWAY_M = 7.6

_CAMERAS = """\
cameras:
  lobby-thermal:
    zone: lobby
    source: {take}thermal{suffix}
    floor: {site}floor.yaml
"""
_RIG = """\
  lobby-stereo:
    zone: lobby
    source: {take}stereo.mp4
    rig: {site}rig.yaml
"""
_MORE = """\
  lobby-corner:
    zone: lobby
    source: lobby/corner.mp4
    floor: corner-floor.yaml
  exit:
    zone: exit
    source: exit.mp4
    directions: {out: right, in: left}
zones:
  lobby: {overlap: true, leads_to: {exit: 10s}}
"""


@dataclass
class Site:
    folder: FilePath
    seed: int = 0
    people: int = 3
    walks: int = 2
    strangers: int = 1
    bits: int = 8
    with_rig: bool = True
    with_more_cameras: bool = (
        False  # at which nobody is enrolled: one in the lobby's corner, and one at the exit
    )

    def write(self, progress: Callable[[Sequence[Any]], Iterator[Any]] = iter) -> list[dict[str, Any]]:
        """Writes everything, and returns the truth about the traffic."""
        rng = np.random.default_rng(self.seed)
        enrolled = {f"person-{n + 1:02}": random_person(rng) for n in range(self.people)}
        strangers = {f"stranger-{n + 1:02}": random_person(rng) for n in range(self.strangers)}
        takes = {
            f"enroll/{name}/walk-{n + 1}": [Pass.along(walkway(n % 2 == 0, rng), name, person, 0.5, rng)]
            for name, person in enrolled.items()
            for n in range(self.walks)
        }
        traffic = takes["lobby"] = _traffic(enrolled, strangers, rng)
        thermal = ThermalSensor(THERMAL_CAMERA, self.seed, self.bits)
        rig = StereoSensor(RIG_CAMERA, seed=self.seed)
        suffix = ".mkv" if self.bits == 16 else ".mp4"
        cameras = _CAMERAS + _RIG if self.with_rig else _CAMERAS
        for take in progress(list(takes)):
            (self.folder / take).mkdir(parents=True)
            _record(self.folder / take / f"thermal{suffix}", thermal, takes[take], THERMAL_FPS)
            if self.with_rig:
                _record(self.folder / take / "stereo.mp4", rig, takes[take], RIG_FPS)
            site = "../" * (take.count("/") + 1)
            (self.folder / take / SITE_FILE).write_text(cameras.format(take="", suffix=suffix, site=site))
        strict_yaml.save(self.folder / "floor.yaml", true_floor(THERMAL_CAMERA))
        if self.with_rig:
            strict_yaml.save(self.folder / "rig.yaml", rig.rig())
        truth = [_truth(each, each.name in enrolled) for each in traffic]
        (self.folder / "truth.json").write_text(json.dumps(truth) + "\n")
        (self.folder / "config.yaml").write_text(
            "# A simulated site. Play it with: gaitid run -c config.yaml\nstore: gaitid.db\n"
            + cameras.format(take="lobby/", suffix=suffix, site="")
            + (self._film_more_cameras(traffic) if self.with_more_cameras else "")
        )
        return truth

    def _film_more_cameras(self, traffic: list[Pass]) -> str:
        """Returns their part of the config."""
        later = [replace(each, start_s=each.start_s + _TO_THE_EXIT_S) for each in traffic]
        _record(
            self.folder / "lobby/corner.mp4",
            ThermalSensor(CORNER_CAMERA, self.seed + 1),
            traffic,
            THERMAL_FPS,
        )
        _record(self.folder / "exit.mp4", ThermalSensor(EXIT_CAMERA, self.seed + 2), later, THERMAL_FPS)
        strict_yaml.save(self.folder / "corner-floor.yaml", true_floor(CORNER_CAMERA))
        return _MORE


def true_floor(camera: Camera) -> FloorMap:
    corners_m = np.array([(-1, 3, 0), (1.5, 3, 0), (1.5, 7, 0), (-1, 7, 0)], float)
    return floor_map(camera.size_px, camera.project(corners_m)[:, :2].copy(), corners_m[:, :2].copy())[0]


def walkway(
    toward_rig: bool, rng: np.random.Generator, lane_m: float = 0.0, turn_deg_per_m: float = 0.0
) -> Path:
    start_m = (0.3 + lane_m + rng.uniform(-0.1, 0.1), 5.0 + WALKWAY_M / 2 * (1 if toward_rig else -1))
    return Path(
        start_m, (270 if toward_rig else 90) - turn_deg_per_m * WALKWAY_M / 2, WALKWAY_M, turn_deg_per_m
    )


def _record(path: FilePath, sensor: ThermalSensor | StereoSensor, passes: list[Pass], fps: float) -> None:
    with VideoFile(path, fps) as video:
        for frame, _ in film(sensor, passes, fps):
            video.write(frame)


def _traffic(
    enrolled: dict[str, Person], strangers: dict[str, Person], rng: np.random.Generator
) -> list[Pass]:
    """Everybody passes alone, some on a curve, but for the last two enrolled, who cross."""
    crossing = list(enrolled)[-2:] if len(enrolled) > 2 else []
    passes: list[Pass] = []
    start_s = 0.5
    for index, (name, person) in enumerate((enrolled | strangers).items()):
        if name not in crossing:
            path = walkway(index % 2 == 0, rng, turn_deg_per_m=0.0 if index % 3 else 2.0)
            passes.append(Pass.along(path, name, person, start_s, rng))
            start_s = passes[-1].end_s
    for name, toward_rig in zip(crossing, (True, False), strict=False):
        passes.append(
            Pass.along(
                walkway(toward_rig, rng, 0.4 if toward_rig else -0.4),
                name,
                enrolled[name],
                start_s + (0.7 if toward_rig else 0.0),
                rng,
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
        "vertex_m": each.vertex_at(times_s[visible]).round(4).tolist(),
    }
