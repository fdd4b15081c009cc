"""Changes to a cycle that must not change whose it is. They work on packed columns, so they cost little."""

import numpy as np

from service.training.examples import Examples
from workers.common.kernels import kernel
from workers.silhouette.channels import CHANNELS, _channels
from workers.silhouette.spectrum import HARMONICS, _read_out, _slide
from workers.silhouette.volume import HEIGHT, WIDTH

INPUT_SCALE = 56.0  # batches travel as int8, a quarter of the bytes
_ONE = np.uint64(1)


def augmented(
    examples: Examples, chosen: np.ndarray, seed: int, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen cycles as encoder inputs with their channels last, and their views.

    `chances` are those of a coat, a bag, holes, a thicker or thinner outline, low resolution, a
    rolled camera with oblong pixels, and 9 fps.
    """
    inputs, mirrored = _augmented(
        examples.silhouettes, examples.offsets_s, examples.starts[chosen], examples.counts[chosen],
        examples.periods_s[chosen], seed, chances,
    )  # fmt: skip
    return inputs, np.where(mirrored, -1, 1) * examples.views_deg[chosen] % 360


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
def _spoil(volume: np.ndarray, chances: np.ndarray) -> None:
    coat, bag, holes, outline, coarse, warp = np.random.random(6) < chances[:6]
    if coat:
        _coat(volume)
    if bag:
        x, y = 21.5 + np.random.uniform(-9, 9), np.random.uniform(18, 44)
        _oval(volume, x, y, np.random.uniform(2.5, 6), np.random.uniform(3.5, 7), True)
    if holes:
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
    if outline:
        _widen(volume, _rows(0, 64), 1 if np.random.random() < 0.5 else -1, np.random.random() < 0.5)
    if warp:
        _warp(volume)
    if coarse:
        _coarsen(volume)


@kernel()
def _augmented(
    silhouettes: np.ndarray, offsets_s: np.ndarray, starts: np.ndarray, counts: np.ndarray, periods_s: np.ndarray,
    seed: int, chances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    np.random.seed(seed)
    inputs, mirrored = (
        np.empty((len(starts), HEIGHT, WIDTH, CHANNELS), np.int8),
        np.random.random(len(starts)) < 0.5,
    )
    for n in range(len(starts)):
        every = max(1, round(counts[n] / np.random.uniform(8, 11))) if np.random.random() < chances[6] else 1
        frames = np.arange(starts[n] + np.random.randint(every), starts[n] + counts[n], every)
        volume, times_s = silhouettes[frames], offsets_s[frames]
        if mirrored[n]:
            volume = np.ascontiguousarray(volume[:, ::-1])
        _spoil(volume, chances)
        period_s = periods_s[n] * np.random.uniform(0.96, 1.04)
        sums = np.zeros((HEIGHT * WIDTH, 2 * HARMONICS), np.float32)
        _slide(sums, volume, times_s, -np.inf, times_s[-1], period_s)
        spectrum = _read_out(sums, volume, times_s, times_s[-1], period_s, period_s / len(frames))
        exact, rounded = _channels(spectrum).ravel(), inputs[n].ravel()
        for i in range(len(exact)):
            exact[i] = np.rint(
                min(max(exact[i] * np.float32(INPUT_SCALE), np.float32(-127)), np.float32(127))
            )
        for i in range(HEIGHT * WIDTH):
            for channel in range(CHANNELS):
                rounded[i * CHANNELS + channel] = np.int8(exact[channel * HEIGHT * WIDTH + i])
    return inputs, mirrored
