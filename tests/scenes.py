"""Small simulated scenes, and a stage run over them."""

import numpy as np

from benchmarks.common import a_stage
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.workers.bus.messages import Frame, SourceEnd

SIDE_CAMERA = Camera((320, 240), 380, (0, -7.5, 2.0), tilt_deg=8, distortion=(-0.08, 0.01))
RIGHTWARD = Path((-3.8, 0), 0, 7.6)


def person(seed):
    return random_person(np.random.default_rng(seed))


def a_pass(path=RIGHTWARD, seed=1, start_s=0.0):
    return Pass.along(path, f"person-{seed}", person(seed), start_s, np.random.default_rng(seed))


def filmed(passes, fps=30, duration_s=None, camera=SIDE_CAMERA, **sensor):
    """Frames and true masks."""
    return tuple(zip(*film(ThermalSensor(camera, **sensor), passes, fps, duration_s), strict=True))


def analysed(frames, fps=30, ignore=(), segmented=False, **settings):
    """Messages and foreground masks."""
    stage, masks = (
        a_stage("camera", ignore=ignore, kind="silhouettes" if segmented else "thermal", **settings),
        [],
    )
    stage.watchers.append(lambda view: masks.append(view.foreground() > 0))
    inputs = [
        *(Frame("camera", n / fps, n, pixels) for n, pixels in enumerate(frames)),
        SourceEnd("camera", 0),
    ]
    return [message for each in inputs for message in stage.process(each)], masks


def of_type(messages, kind):
    return [message for message in messages if isinstance(message, kind)]


def overlap(a, b):
    return (a & b).sum() / max((a | b).sum(), 1)
