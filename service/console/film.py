"""A walk as the console shows it: one stride of its moving silhouette, or the path of its head."""

import cv2
import numpy as np
from msgspec import Struct

from gaitid.workers.bus.requests import Walk

_MAX_FRAMES, _MAX_SAMPLES = 30, 150


class Film(Struct):
    camera: str
    strip: bytes | None = None  # a PNG of silhouettes side by side, each 44 by 64
    period_s: float | None = None
    head_m: list[list[float]] | None = None  # x, y and z


def film_of(walk: Walk) -> Film:
    from gaitid.workers.vision.head.strides import joined  # these load numba
    from gaitid.workers.vision.silhouette.volume import unpack

    if not walk.cycles:
        return Film(walk.camera, head_m=joined(walk.strides)[: 2 * _MAX_SAMPLES : 2, 1:].round(3).tolist())
    cycle = walk.cycles[len(walk.cycles) // 2]
    frames = cycle.silhouettes[:: -(-len(cycle.silhouettes) // _MAX_FRAMES)]
    return Film(
        walk.camera, cv2.imencode(".png", 255 * np.hstack(list(unpack(frames))))[1].tobytes(), cycle.period_s
    )
