"""A ghost is where somebody stood while the background was learnt: its edge is still, and not in the frame."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True)
def edge_evidence(
    pixels: np.ndarray, earlier: np.ndarray, level: np.ndarray, gain: float, x: int, y: int
) -> tuple[float, float, float]:
    """At one point: the edge's strength in the frame, in the background, and its change since earlier."""
    x, y = min(max(x, 2), level.shape[1] - 3), min(max(y, 2), level.shape[0] - 3)
    in_frame = in_background = change = 0.0
    for dx, dy in ((2, 0), (0, 2)):
        edge = float(pixels[y + dy, x + dx]) - float(pixels[y - dy, x - dx])
        in_frame += abs(edge)
        change += abs(edge - float(earlier[y + dy, x + dx]) + float(earlier[y - dy, x - dx]))
        in_background += gain * abs(level[y + dy, x + dx] - level[y - dy, x - dx])
    return in_frame, in_background, change


@njit(cache=True, nogil=True)
def is_ghost(in_frame: float, in_background: float, change: float, edge_ratio: float) -> bool:
    return in_frame < edge_ratio * in_background and change < 0.6 * in_background


@njit(cache=True, nogil=True)
def outline_is_ghost(
    pixels: np.ndarray, earlier: np.ndarray, level: np.ndarray, gain: float, outline: np.ndarray
) -> bool:
    in_frame = in_background = change = 0.0
    for i in range(0, len(outline), 1 + len(outline) // 64):
        a, b, c = edge_evidence(pixels, earlier, level, gain, outline[i, 0], outline[i, 1])
        in_frame, in_background, change = in_frame + a, in_background + b, change + c
    return is_ghost(in_frame, in_background, change, 0.8)
