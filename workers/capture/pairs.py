"""Stereo pairs, from one side-by-side picture or from two cameras."""

from collections.abc import Iterator

import numpy as np

from workers.common.errors import InputError

Stamped = tuple[float, np.ndarray]


def halves(pixels: np.ndarray) -> np.ndarray:
    """(H, 2W) as (2, H, W)."""
    height, width = len(pixels), pixels.shape[1] // 2
    return pixels[:, : 2 * width].reshape(height, 2, width).swapaxes(0, 1).copy()


def paired(
    left: Iterator[Stamped], right: Iterator[Stamped], frame_s: float
) -> Iterator[tuple[float, np.ndarray, float]]:
    """Time, pair and skew. Pairing goes by time, so a frame lost on one side costs only its own partner."""
    a, b = next(left, None), next(right, None)
    while a and b:
        skew_s = b[0] - a[0]
        if abs(skew_s) <= frame_s / 2:
            if (a[1].shape, a[1].dtype) != (b[1].shape, b[1].dtype):
                raise InputError("the left and right pictures differ in size or depth")
            yield a[0], np.stack([a[1], b[1]]), skew_s
        a = next(left, None) if skew_s >= -frame_s / 2 else a
        b = next(right, None) if skew_s <= frame_s / 2 else b
