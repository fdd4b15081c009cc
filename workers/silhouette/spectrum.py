"""The first harmonics of each pixel over one stride, kept current frame by frame."""

import cv2
import numpy as np
from numba import njit

from workers.bus.messages import Cycle
from workers.silhouette.volume import HEIGHT, WIDTH

HARMONICS = 5
PAPER_SIZE = (20, 30)  # width, height
MAX_SLIDES = 300  # start afresh this often, before rounding builds up


class SlidingDft:
    """X_k over the last `period_s`, where each silhouette holds from the one before until its own time.

    Integrating over time, not summing over frames, serves any frame rate and a period that is not a
    whole number of frames. For N evenly spaced frames the amplitudes are exactly |DFT| / N.
    """

    def __init__(self, period_s: float, volume: np.ndarray, times_s: np.ndarray) -> None:
        self.period_s = period_s
        self.slides = 0
        self._sums = np.zeros((2 * HARMONICS - 1, WIDTH, HEIGHT), np.float32)
        self._origin_s = self._now_s = float(times_s[-1])
        self._add(volume, times_s, self._now_s - period_s, self._now_s, 1.0)

    def slide(self, volume: np.ndarray, times_s: np.ndarray) -> None:
        """Move the window's end to `times_s[-1]`. The arrays must still reach back to its old start."""
        then_s, self._now_s = self._now_s, float(times_s[-1])
        self._add(volume, times_s, then_s, self._now_s, 1.0)
        self._add(volume, times_s, then_s - self.period_s, self._now_s - self.period_s, -1.0)
        self.slides += 1

    def spectrum(self, frame_s: float) -> np.ndarray:
        """(5, 64, 44) complex64, with phase zero at the window's end."""
        return _read_out(self._sums, (self._now_s - self._origin_s) / self.period_s, frame_s / self.period_s)

    def _add(self, volume: np.ndarray, times_s: np.ndarray, from_s: float, to_s: float, sign: float) -> None:
        if volume.shape != (len(times_s), WIDTH):
            raise ValueError("expected (N, 44) packed silhouettes and N times")
        _integrate(self._sums, volume, times_s, from_s, to_s, self._origin_s, self.period_s, sign)


def mean_frame_s(offsets_s: np.ndarray) -> float:
    return float(offsets_s[-1] - offsets_s[0]) / (len(offsets_s) - 1)


def spectrum_of(cycle: Cycle) -> np.ndarray:
    """A cycle's spectrum, rebuilt from its silhouettes if it came from the store."""
    if cycle.spectrum is not None:
        return cycle.spectrum
    return SlidingDft(cycle.period_s, cycle.silhouettes, cycle.offsets_s).spectrum(
        mean_frame_s(cycle.offsets_s)
    )


def paper_amplitudes(spectrum: np.ndarray) -> np.ndarray:
    """Makihara's feature, (3, 30, 20) float32. Scaling is linear, so it may follow the transform."""
    planes = spectrum[:3].view(np.float32).reshape(3, HEIGHT, WIDTH, 2)
    small = np.stack([cv2.resize(plane, PAPER_SIZE, interpolation=cv2.INTER_AREA) for plane in planes])
    return np.hypot(small[..., 0], small[..., 1])


@njit(cache=True, nogil=True, fastmath=True)
def _integrate(
    sums: np.ndarray, volume: np.ndarray, times_s: np.ndarray, from_s: float, to_s: float, origin_s: float,
    period_s: float, sign: float,
) -> None:  # fmt: skip
    image = np.empty(WIDTH * HEIGHT, np.float32)
    planes = sums.reshape(len(sums), WIDTH * HEIGHT)
    weights = np.empty(len(sums), np.float32)
    for n in range(len(times_s)):
        start_s, end_s = max(times_s[n - 1], from_s) if n else from_s, min(times_s[n], to_s)
        if end_s <= start_s:
            continue
        for x in range(WIDTH):
            column, out = volume[n, x], image[x * HEIGHT : (x + 1) * HEIGHT]
            for y in range(HEIGHT):
                out[y] = np.float32(np.int32((column >> np.uint64(y)) & np.uint64(1)))
        start, end = 2 * np.pi * (start_s - origin_s) / period_s, 2 * np.pi * (end_s - origin_s) / period_s
        weights[0] = sign * (end - start) / (2 * np.pi)
        for k in range(1, HARMONICS):
            weights[2 * k - 1] = sign * (np.sin(k * end) - np.sin(k * start)) / (2 * np.pi * k)
            weights[2 * k] = sign * (np.cos(k * end) - np.cos(k * start)) / (2 * np.pi * k)
        for index in range(len(planes)):
            plane, weight = planes[index], weights[index]
            for i in range(len(image)):
                plane[i] += weight * image[i]


@njit(cache=True, nogil=True, fastmath=True)
def _read_out(sums: np.ndarray, turns: float, frame_share: float) -> np.ndarray:
    spectrum = np.empty((HARMONICS, HEIGHT, WIDTH), np.complex64)
    spectrum[0] = sums[0].T
    for k in range(1, HARMONICS):
        # Holding each frame damps a harmonic by a sinc, which is undone here.
        factor = np.complex64(np.exp(2j * np.pi * k * turns) / max(np.sinc(k * frame_share), 0.5))
        for y in range(HEIGHT):
            for x in range(WIDTH):
                spectrum[k, y, x] = factor * np.complex64(complex(sums[2 * k - 1, x, y], sums[2 * k, x, y]))
    return spectrum
