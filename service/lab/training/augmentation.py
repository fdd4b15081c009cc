"""Changes to a cycle that must not change whose it is. They work on packed columns, so they cost little."""

from typing import NamedTuple

import numpy as np

from gaitid.service.lab.training.examples import Examples
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.silhouette.channels import CHANNELS, channels_of
from gaitid.workers.vision.silhouette.spectrum import SlidingDft
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

INPUT_SCALE = 56.0  # batches travel as int8, a quarter of the bytes
_LOW_RATE_FRAMES = (8, 11)  # in a stride
_PERIOD_ERROR = 0.04
_ONE = np.uint64(1)


class Chances(NamedTuple):
    """Of each change, for each cycle."""

    coat: float = 0.0
    bag: float = 0.0
    holes: float = 0.0
    thicker_or_thinner: float = 0.0
    low_resolution: float = 0.0
    skewed_camera: float = 0.0
    low_frame_rate: float = 0.0


def augmented(
    examples: Examples, chosen: np.ndarray, seed: int, chances: Chances
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen cycles as encoder inputs with their channels last, and their views."""
    inputs, views_deg = np.empty((len(chosen), HEIGHT, WIDTH, CHANNELS), np.int8), examples.views_deg[chosen]
    rng = np.random.default_rng(seed)
    for n, index in enumerate(chosen):
        cycle = examples.cycle(index)
        is_thinned = rng.random() < chances.low_frame_rate
        every = max(1, round(len(cycle.offsets_s) / rng.uniform(*_LOW_RATE_FRAMES))) if is_thinned else 1
        frames = slice(rng.integers(every), None, every)
        volume, times_s = cycle.silhouettes[frames].copy(), cycle.offsets_s[frames].copy()
        if rng.random() < 0.5:
            volume, views_deg[n] = volume[:, ::-1].copy(), -views_deg[n] % 360
        _spoil(volume, chances, int(rng.integers(2**31)))
        period_s = cycle.period_s * rng.uniform(1 - _PERIOD_ERROR, 1 + _PERIOD_ERROR)
        _pack(channels_of(SlidingDft(period_s, volume, times_s).spectrum(period_s / len(volume))), inputs[n])
    return inputs, views_deg


@kernel()
def _rows(top: float, bottom: float) -> np.uint64:
    """A column with the rows from `top` to just above `bottom` set."""
    first, count = int(min(max(top, 0), 63)), int(min(bottom, 64)) - int(min(max(top, 0), 63))
    return (~np.uint64(0) >> np.uint64(64 - count)) << np.uint64(first) if count > 0 else np.uint64(0)


@kernel()
def _oval(volume: np.ndarray, x: float, y: float, across: float, down: float, fill: bool) -> None:
    for column in range(max(int(x - across), 0), min(int(x + across) + 1, WIDTH)):
        reach = down * max(1 - abs((column - x) / across) ** 3, 0.0) ** 0.4
        bits = _rows(y - reach, y + reach)
        for frame in volume:
            frame[column] = frame[column] | bits if fill else frame[column] & ~bits


@kernel()
def _widen(volume: np.ndarray, rows: np.uint64, side: int, grow: bool) -> None:
    for frame in volume:
        for step in range(WIDTH - 1):
            x = step if side > 0 else WIDTH - 1 - step
            frame[x] = frame[x] | (frame[x + side] & rows) if grow else frame[x] & (frame[x + side] | ~rows)


@kernel()
def _coat(volume: np.ndarray) -> None:
    collar, hem = np.random.uniform(8, 14), np.random.uniform(33, 40) + 9 * np.random.random() ** 3
    for side in (-1, 1):
        for layer in range(np.random.randint(0, 3)):
            _widen(volume, _rows(collar + layer * np.random.uniform(1, 12), hem), side, True)
    for frame in volume:  # it hangs straight down from the hips
        for x in range(WIDTH):
            if frame[x] & _rows(30, 33) == _rows(30, 33):
                frame[x] |= _rows(30, hem)
    if np.random.random() < 0.4:
        _oval(
            volume,
            21.5 + np.random.uniform(-4, 4),
            np.random.uniform(10, 13),
            np.random.uniform(2, 4),
            3.0,
            True,
        )


@kernel()
def _coarsen(volume: np.ndarray) -> None:
    """Repeat some rows and columns, as scaling up a small figure does."""
    share = np.random.uniform(0.15, 0.45)
    for frame in volume:
        rows, phase = np.uint64(0), np.random.random()
        for y in range(1, HEIGHT):
            if (phase + y * share) % 1 < share:
                rows |= _ONE << np.uint64(y)
        for x in range(WIDTH):
            repeats = x > 0 and (phase + x * share) % 1 < share
            frame[x] = frame[x - 1] if repeats else (frame[x] & ~rows) | ((frame[x] << _ONE) & rows)


@kernel()
def _warp(volume: np.ndarray) -> None:
    """Shear and stretch, by whole pixels in each frame but by fractions over the cycle."""
    slant, stretch, shift = np.random.normal(0, 0.04), np.random.normal(1, 0.025), np.random.normal(0, 0.3)
    for frame in volume:
        source, dither = frame.copy(), np.random.random()
        frame[:] = 0
        for top in range(0, HEIGHT, 8):
            band, start = _rows(top, top + 8), 21.5 * (1 - stretch) + slant * (top - 20) + shift + dither
            for x in range(WIDTH):
                frame[x] |= source[min(max(int(start + stretch * x), 0), WIDTH - 1)] & band


@kernel()
def _spoil(volume: np.ndarray, chances: Chances, seed: int) -> None:
    np.random.seed(seed)
    if np.random.random() < chances.coat:
        _coat(volume)
    if np.random.random() < chances.bag:
        x, y = 21.5 + np.random.uniform(-9, 9), np.random.uniform(18, 44)
        _oval(volume, x, y, np.random.uniform(2.5, 6), np.random.uniform(3.5, 7), True)
    if np.random.random() < chances.holes:
        for _ in range(np.random.randint(1, 5)):
            first, size = np.random.randint(-len(volume) // 2, len(volume)), np.random.uniform(1.5, 5.5)
            frames = volume[max(first, 0) : max(first + np.random.randint(2, len(volume) + 2), 0)]
            _oval(
                frames,
                np.random.uniform(14, 29),
                np.random.uniform(4, 60),
                size * np.random.uniform(0.7, 1.6),
                size,
                False,
            )
    if np.random.random() < chances.thicker_or_thinner:
        _widen(volume, _rows(0, 64), 1 if np.random.random() < 0.5 else -1, np.random.random() < 0.5)
    if np.random.random() < chances.skewed_camera:
        _warp(volume)
    if np.random.random() < chances.low_resolution:
        _coarsen(volume)


@kernel()
def _pack(channels: np.ndarray, packed: np.ndarray) -> None:
    exact, rounded = channels.ravel(), packed.ravel()
    for i in range(len(exact)):
        exact[i] = np.rint(min(max(exact[i] * np.float32(INPUT_SCALE), np.float32(-127)), np.float32(127)))
    for i in range(HEIGHT * WIDTH):
        for channel in range(CHANNELS):
            rounded[i * CHANNELS + channel] = np.int8(exact[channel * HEIGHT * WIDTH + i])
