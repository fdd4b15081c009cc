"""Loads the kernels that matching uses, so that the first real walker does not wait for numba."""

from collections.abc import Collection

import numpy as np

from workers.bus.messages import Cycle
from workers.capture.settings import Sensor
from workers.matching.model import Model
from workers.vision.head.steps import warm_up_steps
from workers.vision.silhouette.volume import WIDTH

_FRAMES = 9


def warm_up_matching(model: Model, sensors: Collection[Sensor]) -> None:
    if "silhouette" in sensors:
        silhouettes, offsets_s = np.ones((_FRAMES, WIDTH), np.uint64), np.linspace(-1, 0, _FRAMES)
        model.describe(Cycle("", 0.0, 0, 1.0, silhouettes, offsets_s, (0.0, 0.0)))
    if "head" in sensors:
        warm_up_steps()
