"""Compiles or loads every kernel, so that the first real walker does not wait for numba."""

from collections.abc import Collection

import numpy as np

from workers.bus.messages import Cycle, Frame
from workers.capture.settings import Kind, Sensor
from workers.head.follower import HeadFollower
from workers.head.geometry import Eye
from workers.head.lucas_kanade import lucas_kanade
from workers.head.rig import Lens, Pose
from workers.head.steps import evened, find_troughs
from workers.head.vertex import Head, Pair
from workers.identification.model import Model
from workers.scene.background import Background
from workers.scene.blindness import Sight
from workers.scene.blobs import find_blobs
from workers.scene.ghosts import outline_is_ghost
from workers.scene.picture import picture_of
from workers.silhouette import period
from workers.silhouette.spectrum import SlidingDft
from workers.silhouette.volume import align


def warm_up(kinds: Collection[Kind]) -> None:
    _scene()
    if "thermal" in kinds or "silhouettes" in kinds:
        _silhouettes()
    if "stereo" in kinds or "trajectory" in kinds:
        _steps()
    if "stereo" in kinds:
        _heads()


def warm_up_matching(model: Model, sensors: Collection[Sensor]) -> None:
    if "silhouette" in sensors:
        model.describe(Cycle("", 0.0, 0, 1.0, np.ones((9, 44), np.uint64), np.arange(-8, 1) / 9, (0.0, 0.0)))
    if "head" in sensors:
        _steps()


def _scene() -> None:
    mask = np.ones((32, 32), np.uint8)
    for dtype in (np.uint8, np.uint16):
        pixels = mask.astype(dtype)
        background = Background([pixels])
        background.blobs((1 + 99 * np.tri(32, k=-16)).astype(dtype), pixels, mask, 1)
        (blob,) = find_blobs(mask, 1)
        outline_is_ghost(pixels, pixels, background.level, 1.0, blob.outline().copy())
        picture_of(pair := Frame("", 0.0, 0, np.stack([pixels, pixels])))
        Sight().judge(pair, pair)
        for time_s in (0.0, 1.0):
            background.update(pixels, time_s, [(blob.box, blob)])


def _silhouettes() -> None:
    mask = np.ones((32, 32), np.uint8)
    # Stripes that repeat every 0.8 s take the period search down all of its branches.
    volume = np.stack([align(np.tril(mask, n % 8)) for n in range(30)])
    times_s = np.arange(30) / 10
    period.find_period(volume, times_s)
    SlidingDft(1.0, volume, times_s).spectrum(0.1)


def _steps() -> None:
    find_troughs(evened(np.arange(400.0).reshape(100, 4) / 100))


def _heads() -> None:
    eye = Eye(Lens(np.eye(3).tolist(), []), Pose.of(np.eye(3), np.zeros(3)))
    for dtype in (np.uint8, np.uint16):
        images = np.zeros((2, 32, 32), dtype)
        HeadFollower((eye, eye), Head(np.ones(3), np.zeros((2, 2)), 1.0), 0.0).follow(
            Pair(images, images), 0.1, 0.0
        )
    patch = np.zeros((32, 32), np.float32)
    lucas_kanade(patch, patch, (9, 9), (9, 9))
