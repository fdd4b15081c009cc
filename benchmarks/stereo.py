"""Head position, stride and cadence from rendered stereo, driven by real motion capture."""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import a_stage, require_data
from gaitid.service.lab.simulation.body import cranium_radius_m, dress
from gaitid.service.lab.simulation.footage import MOTION_FPS, Pass, film
from gaitid.service.lab.simulation.people import random_person
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA, RIG_FPS
from gaitid.workers.bus.messages import Frame, SourceEnd, Stride
from gaitid.workers.vision.head.features import features_of
from gaitid.workers.vision.head.strides import joined

_SPINE = {"pelvis": "root", "waist": "lowerback", "chest": "upperback", "neck": "thorax", "head": "head"}
_LIMBS = {"hip": "hipjoint", "knee": "femur", "ankle": "tibia", "toe": "toes"}
_LIMBS |= {"shoulder": "clavicle", "elbow": "humerus", "wrist": "radius"}


def captured_pass(path: Path, heading_deg: float, seed: int) -> tuple[Pass, np.ndarray]:
    """A recorded walk turned to a heading and centred 4 m from the rig, and its vertex as rows of (t, x, y, z)."""
    recording = np.load(path)
    points, names = recording["joints"].astype(float), list(recording["names"])
    floor = points[..., 0] + 1j * points[..., 1]
    floor = (floor - floor[:, 0].mean()) * np.exp(
        1j * (np.radians(heading_deg) - np.angle(floor[-1, 0] - floor[0, 0]))
    )
    points[..., 0], points[..., 1] = floor.real + 0.3, floor.imag + 4
    bones = _SPINE | {
        f"{side}_{ours}": side[0] + theirs for side in ("left", "right") for ours, theirs in _LIMBS.items()
    }
    joints = {ours: points[:, names.index(theirs)] for ours, theirs in bones.items()}
    person = random_person(np.random.default_rng(seed))
    vertex = np.c_[np.arange(len(points)) / MOTION_FPS + 2.2, joints["head"]]
    joints["head"] = joints["head"] - [0, 0, cranium_radius_m(person)]
    return Pass(path.stem, 2.2, joints, dress(person, joints)), vertex


def tracked(sensor: StereoSensor, passes: list[Pass]) -> list[np.ndarray]:
    """Each track's trajectory."""
    stage, tracks = a_stage("rig", sensor.rig()), {}
    frames = enumerate(film(sensor, passes, RIG_FPS))
    messages = [
        m
        for n, (pixels, _) in frames
        for m in stage.process(Frame("rig", n / RIG_FPS, n, np.stack(np.hsplit(pixels, 2))))
    ]
    for message in messages + stage.process(SourceEnd("rig", 0)):
        if isinstance(message, Stride):
            tracks.setdefault(message.track, []).append(message)
    return [joined(strides) + np.array([strides[0].time_s, 0, 0, 0]) for strides in tracks.values()]


def errors(samples: np.ndarray, vertex: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Position errors in mm at 2 to 6 m, and those of stride length and cadence in percent."""
    truth = np.stack([np.interp(samples[:, 0], vertex[:, 0], column) for column in vertex.T], axis=1)
    found, actual = features_of(samples), features_of(truth)
    ratios = (
        [found.stride_m / actual.stride_m, found.cadence_hz / actual.cadence_hz]
        if found and actual
        else [np.nan] * 2
    )
    return 1000 * (samples - truth)[np.abs(np.hypot(truth[:, 1], truth[:, 2]) - 4) <= 2, 1:], 100 * (
        np.array(ratios) - 1
    )


CASES = {
    "baseline 0.6 m": {},
    "hair near the floor's grey, and deep shadows": {"hair_grey": 118, "shadow_share": 0.5},
    "hair of the floor's grey, and deep shadows": {"hair_grey": 130, "shadow_share": 0.5},
    "baseline 0.12 m": {"baseline_m": 0.12},
}


def report(case: str, paths: list[Path]) -> None:
    sensor, results = StereoSensor(RIG_CAMERA, **CASES[case]), []
    for index, path in enumerate(paths):
        each, vertex = captured_pass(path, (270, 90, 240, 60, 300, 120)[index % 6], index)
        results += [errors(samples, vertex) for samples in sorted(tracked(sensor, [each]), key=len)[-1:]]
    mm, percent = np.concatenate([each[0] for each in results]), np.abs([each[1] for each in results])
    print(
        f"{case}: {len(results)} of {len(paths)} walks, {len(mm)} positions; RMS height "
        f"{np.sqrt(np.mean(mm[:, 2] ** 2)):.1f} mm, floor {np.sqrt(2 * np.mean(mm[:, :2] ** 2)):.1f} mm; "
        f"stride and cadence {np.nanmean(percent, axis=0).round(2)}% mean, {np.nanmax(percent, axis=0).round(2)}% worst"
    )


if __name__ == "__main__":
    every = int(sys.argv[1]) if len(sys.argv) > 1 else 2
    cv2.setNumThreads(1)
    for case in CASES:
        report(case, sorted(require_data().glob("cmu-motion/*/*.npz"))[::every])
