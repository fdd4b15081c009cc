"""Kernels that keep the background up to date: its gain and offset, its levels and its noise."""

from typing import NamedTuple

import numpy as np

from gaitid.workers.common.kernels import kernel

_SLOWED, FROZEN = 100, 255  # how far a pixel's learning is held back
_GRID = 16  # points across and down, to fit the gain and offset on
_MIN_POINTS = 30
_LEAST_GAIN_CHANGE = 0.015  # noise biases the slope down, which would fade a held area over time


class Levels(NamedTuple):
    """A pixel of the empty scene reads gain * level + offset."""

    level: np.ndarray
    deviation: np.ndarray  # mean absolute
    gain: float
    offset: float
    floor: float  # the least difference that counts, in counts


def median_of(images: list[np.ndarray]) -> np.ndarray:
    # Half a bubble sort on whole images is ten times quicker than np.median across them.
    images = list(images)
    for settled in range(len(images) // 2 + 1):
        for i in range(len(images) - 1 - settled):
            images[i : i + 2] = np.minimum(*images[i : i + 2]), np.maximum(*images[i : i + 2])
    return images[(len(images) - 1) // 2]


@kernel(fastmath=True, error_model="numpy")
def fit_levels(pixels: np.ndarray, level: np.ndarray, held: np.ndarray) -> tuple[float, float]:
    """The gain and offset that take the background to the frame, as gain control and shutters change them.

    A line fitted on a sparse grid by iteratively reweighted least squares, with Cauchy weights 1 / (1 + (r / s)²).
    """
    height, width = level.shape
    old = np.empty(_GRID**2, np.float32)
    change = np.empty(_GRID**2, np.float32)
    count = 0
    for i in range(_GRID**2):
        y, x = (2 * (i // _GRID) + 1) * height // (2 * _GRID), (2 * (i % _GRID) + 1) * width // (2 * _GRID)
        if not held[y, x]:
            old[count] = level[y, x]
            change[count] = pixels[y, x] - level[y, x]
            count += 1
    if count < _MIN_POINTS:
        return 1.0, 0.0
    old, change = old[:count], change[:count]
    centre = old.mean()
    old -= centre
    slope, shift = np.float32(0), change.mean()
    flat_shift = shift
    for _ in range(5):
        scale = np.float32(0)
        for i in range(count):
            scale += abs(change[i] - shift - slope * old[i])
        scale = np.float32(0.5 * scale / count + 0.3)
        total = sum_x = sum_y = sum_xx = sum_xy = np.float32(0)
        for i in range(count):
            ratio = (change[i] - shift - slope * old[i]) / scale
            weight = np.float32(1) / (np.float32(1) + ratio * ratio)
            total += weight
            sum_x += weight * old[i]
            sum_y += weight * change[i]
            sum_xx += weight * old[i] * old[i]
            sum_xy += weight * old[i] * change[i]
        # The ridge keeps the gain at one in a scene too flat to tell.
        slope = np.float32(
            (sum_xy - sum_x * sum_y / total) / (sum_xx - sum_x**2 / total + 10 * total * scale**2)
        )
        shift = (sum_y - slope * sum_x) / total
        flat_shift = sum_y / total
    if abs(slope) < _LEAST_GAIN_CHANGE:
        return 1.0, float(flat_shift)
    gain = min(max(1.0 + float(slope), 0.1), 10.0)
    return gain, float(shift - (gain - 1.0) * centre)


@kernel(fastmath=True)
def learn(pixels: np.ndarray, levels: Levels, held: np.ndarray, level_rate: float, noise_rate: float) -> None:
    level, deviation, gain, offset, floor = levels
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    seen, expected, stray, frozen = pixels.ravel(), level.ravel(), deviation.ravel(), held.ravel()
    for i in range(len(seen)):
        free = np.float32(1) - np.float32(frozen[i]) * np.float32(1 / FROZEN)
        predicted = gain32 * expected[i] + offset32
        difference = np.float32(seen[i]) - predicted
        expected[i] = predicted + free * np.float32(level_rate) * difference
        # Capped, so that one passer-by does not blind a pixel; never zero, as denormal numbers are slow.
        surprise = max(min(abs(difference), np.float32(3) * stray[i] + floor32), np.float32(0.01))
        stray[i] += (np.float32(0) if frozen[i] else np.float32(noise_rate)) * (surprise - stray[i])


@kernel()
def hold(
    held: np.ndarray, box: tuple[int, int, int, int], mask: np.ndarray, mask_left: int, mask_top: int
) -> None:
    """Slow the learning in a box, and stop it within two pixels of the mask."""
    for y in range(box[1], box[3]):
        row = held[y, box[0] : box[2]]
        for x in range(len(row)):
            row[x] = max(row[x], np.uint8(_SLOWED))
    height, width = mask.shape
    spread = np.zeros(width + 8, np.uint8)
    for y in range(max(-2, -mask_top), min(height + 2, len(held) - mask_top)):
        spread[:] = 0
        inner = spread[4:]
        for near in range(max(y - 2, 0), min(y + 3, height)):
            for x in range(width):
                inner[x] |= mask[near, x]
        first = max(-2, -mask_left)
        row, near_by = held[mask_top + y, mask_left + first : mask_left + width + 2], spread[first + 2 :]
        for x in range(len(row)):
            row[x] |= np.uint8(FROZEN) * (
                near_by[x] | near_by[x + 1] | near_by[x + 2] | near_by[x + 3] | near_by[x + 4]
            )
