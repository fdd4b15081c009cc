"""Compiles or loads every kernel, so that the first real walker does not wait for numba."""

from collections.abc import Collection

import numpy as np

from workers.capture.settings import Kind
from workers.head.follower import HeadFollower
from workers.head.geometry import Eye
from workers.head.lucas_kanade import lucas_kanade
from workers.head.rig import Lens, Pose
from workers.head.steps import evened, find_troughs
from workers.head.vertex import Head, Pair
from workers.scene.background import Background
from workers.scene.blobs import find_blobs
from workers.silhouette import period
from workers.silhouette.spectrum import SlidingDft
from workers.silhouette.volume import align


def warm_up(kinds: Collection[Kind]) -> None:
    _scene()
    if "thermal" in kinds or "silhouettes" in kinds:
        _silhouettes()
    if "stereo" in kinds or "trajectory" in kinds:
        find_troughs(evened(np.arange(400.0).reshape(100, 4) / 100))
    if "stereo" in kinds:
        _heads()


def _scene() -> None:
    mask = np.ones((32, 32), np.uint8)
    for dtype in (np.uint8, np.uint16):
        pixels = mask.astype(dtype)
        background = Background([pixels])
        background.active_cells(pixels)
        background.subtract(pixels, (0, 0, 32, 32))
        background.erase_ghost(pixels, pixels, find_blobs(mask, 0, 0, 1)[0])
        for time_s in (0.0, 1.0):
            background.update(pixels, time_s, [])


def _silhouettes() -> None:
    mask = np.ones((32, 32), np.uint8)
    # Stripes that repeat every 0.8 s take the period search down all of its branches.
    volume = np.stack([align(np.tril(mask, n % 8)) for n in range(30)])
    times_s = np.arange(30) / 10
    period.find_period(volume, times_s)
    SlidingDft(1.0, volume, times_s).spectrum(0.1)


def _heads() -> None:
    eye = Eye(Lens(np.eye(3).tolist(), []), Pose.of(np.eye(3), np.zeros(3)))
    for dtype in (np.uint8, np.uint16):
        images = np.zeros((2, 32, 32), dtype)
        HeadFollower((eye, eye), Head(np.ones(3), np.zeros((2, 2)), 1.0), 0.0).follow(
            Pair(images, images), 0.1, 0.0
        )
    patch = np.zeros((32, 32), np.float32)
    lucas_kanade(patch, patch, (9, 9), (9, 9))
