"""The first harmonics of each pixel over one stride, kept current frame by frame.

X_k(x, y) = 1/T * the integral of g(x, y, t) exp(-2 pi i k t / T) over one period T. Its amplitudes for
k = 0, 1 and 2 are the feature of Makihara et al. (2007).
"""

import cv2
import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.common.bits import lowest_bit
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

HARMONICS = 5
PAPER_SIZE = (20, 30)  # width, height
PAPER_LENGTH = 3 * PAPER_SIZE[0] * PAPER_SIZE[1]
MAX_SLIDES = 300  # start afresh this often, before rounding builds up
_ONE = np.uint64(1)


class SlidingDft:
    """X_k over the last `period_s`, where each silhouette holds from the one before until its own time.

    Integrating over time, not summing over frames, serves any frame rate and a period that is not a
    whole number of frames. For N evenly spaced frames the amplitudes are exactly |DFT| / N.
    The integral is taken by parts, so a frame costs only the few pixels that it turns on or off.
    """

    def __init__(self, period_s: float, volume: np.ndarray, times_s: np.ndarray) -> None:
        self.period_s = period_s
        self.slides = -1
        self._sums = np.zeros((HEIGHT * WIDTH, 2 * HARMONICS), np.float32)
        self._origin_s, self._now_s = float(times_s[-1]), -np.inf
        self.slide(volume, times_s)

    def slide(self, volume: np.ndarray, times_s: np.ndarray) -> None:
        """Move the window's end to `times_s[-1]`. The arrays must still reach back to its old start."""
        if volume.shape != (len(times_s), WIDTH):
            raise ValueError("expected (N, 44) packed silhouettes and N times")
        self._now_s = _slide(self._sums, volume, times_s, self._now_s, self._origin_s, self.period_s)
        self._volume, self._times_s = volume, times_s
        self.slides += 1

    def spectrum(self, frame_s: float) -> np.ndarray:
        """(5, 64, 44) complex64, with phase zero at the window's end."""
        return _read_out(self._sums, self._volume, self._times_s, self._origin_s, self.period_s, frame_s)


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


def step_swing(spectrum: np.ndarray) -> np.ndarray:
    """The second harmonic, which repeats with every step, at a quarter of the size: (16, 11) complex64."""
    plane = spectrum[2].view(np.float32).reshape(HEIGHT, WIDTH, 2)
    return cv2.resize(plane, (WIDTH // 4, HEIGHT // 4), interpolation=cv2.INTER_AREA).view(np.complex64)[
        ..., 0
    ]


@kernel()
def _slide(
    sums: np.ndarray, volume: np.ndarray, times_s: np.ndarray, then_s: float, origin_s: float, period_s: float
) -> float:
    """Add the changes that have come into the window since it ended at `then_s`, and take out those that left."""
    now_s = times_s[-1]
    for n in range(len(times_s) - 2, -1, -1):
        if times_s[n] < then_s - period_s:
            break
        is_inside, was_inside = times_s[n] >= now_s - period_s, times_s[n] < then_s
        if is_inside != was_inside:
            sign = 1 if is_inside else -1
            _add_change(sums, volume[n], volume[n + 1], (times_s[n] - origin_s) / period_s, sign)
    return now_s


@kernel(fastmath=True)
def _add_change(sums: np.ndarray, before: np.ndarray, after: np.ndarray, turns: float, sign: int) -> None:
    """Each harmonic's antiderivative, added where a pixel goes off and taken away where one comes on."""
    terms = np.zeros((2, 2 * HARMONICS), np.float32)
    terms[0, 0] = sign * turns
    for k in range(1, HARMONICS):
        terms[0, 2 * k] = sign * np.sin(2 * np.pi * k * turns) / (2 * np.pi * k)
        terms[0, 2 * k + 1] = sign * np.cos(2 * np.pi * k * turns) / (2 * np.pi * k)
    for i in range(2 * HARMONICS):
        terms[1, i] = -terms[0, i]
    for x in range(WIDTH):
        changed = before[x] ^ after[x]
        while changed:
            y = lowest_bit(changed)
            pixel, comes_on = y * np.uint64(WIDTH) + np.uint64(x), (after[x] >> y) & _ONE
            for i in range(2 * HARMONICS):
                sums[pixel, i] += terms[comes_on, i]
            changed &= changed - _ONE


@kernel(fastmath=True)
def _read_out(
    sums: np.ndarray,
    volume: np.ndarray,
    times_s: np.ndarray,
    origin_s: float,
    period_s: float,
    frame_s: float,
) -> np.ndarray:
    first = len(times_s) - 1
    while first and times_s[first - 1] >= times_s[-1] - period_s:
        first -= 1
    # The window's two ends are a whole turn apart, so they are one more change, and one turn of the mean.
    turns, closed = (times_s[-1] - origin_s) / period_s, sums.copy()
    _add_change(closed, volume[-1], volume[first], turns, 1)
    spectrum = np.empty((HARMONICS, HEIGHT, WIDTH), np.complex64)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            spectrum[0, y, x] = closed[y * WIDTH + x, 0] + np.float32(
                (volume[first, x] >> np.uint64(y)) & _ONE
            )
    waves = closed.view(np.complex64)
    for k in range(1, HARMONICS):
        # Holding each frame damps a harmonic by a sinc, which is undone here.
        factor = np.complex64(np.exp(2j * np.pi * k * turns) / max(np.sinc(k * frame_s / period_s), 0.5))
        plane = spectrum[k].ravel()
        for i in range(HEIGHT * WIDTH):
            plane[i] = factor * waves[i, k]
    return spectrum
