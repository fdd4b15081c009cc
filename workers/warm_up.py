"""Compiles or loads every kernel, so that the first real walker does not wait for numba."""

import numpy as np

from workers.scene.background import Background
from workers.scene.blobs import find_blobs
from workers.silhouette import period
from workers.silhouette.spectrum import SlidingDft
from workers.silhouette.volume import align


def warm_up() -> None:
    mask = np.ones((32, 32), np.uint8)
    for dtype in (np.uint8, np.uint16):
        pixels = mask.astype(dtype)
        background = Background([pixels])
        background.active_cells(pixels)
        background.subtract(pixels, (0, 0, 32, 32))
        background.erase_ghost(pixels, pixels, find_blobs(mask, 0, 0, 1)[0])
        for time_s in (0.0, 1.0):
            background.update(pixels, time_s, [])
    # Stripes that repeat every 0.8 s take the period search down all of its branches.
    volume = np.stack([align(np.tril(mask, n % 8)) for n in range(30)])
    times_s = np.arange(30) / 10
    period.find_period(volume, times_s)
    SlidingDft(1.0, volume, times_s).spectrum(0.1)
