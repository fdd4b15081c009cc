"""Pyramidal Lucas-Kanade for one point, and a template that is updated without drifting.

Lucas and Kanade (1981): repeat d += inverse(sum grad(I) grad(I)ᵀ) * sum grad(I) (I(x) - J(x + d)), over a small window.
"""

import cv2
import numpy as np

from gaitid.workers.common.kernels import kernel

Point = tuple[float, float]

_MAX_ITERATIONS = 20
_SETTLED_PX = 0.01
_MAX_DRIFT_PX = 0.8


def lucas_kanade(
    before: np.ndarray, after: np.ndarray, point: Point, guess: Point, window_px: int = 13, levels: int = 0
) -> tuple[Point, float] | None:
    """Where `point` of one float32 image is in another, and how alike its surroundings are, up to 1.

    None if it has too little texture, or lies outside either image.
    """
    if before.ndim != 2 or after.ndim != 2 or before.dtype != np.float32 or after.dtype != np.float32:
        raise ValueError("expected two-dimensional float32 images")
    if levels and min(*before.shape, *after.shape) > 2 * window_px:
        half_point, half_guess = (point[0] / 2, point[1] / 2), (guess[0] / 2, guess[1] / 2)
        if coarse := lucas_kanade(
            cv2.pyrDown(before), cv2.pyrDown(after), half_point, half_guess, window_px, levels - 1
        ):
            guess = (2 * coarse[0][0], 2 * coarse[0][1])
    x, y, likeness = _refine(
        before, after, float(point[0]), float(point[1]), float(guess[0]), float(guess[1]), window_px
    )
    return ((x, y), likeness) if likeness > -2 else None


class Template:
    """Matthews, Ishikawa and Baker's update: follow the latest look, then correct against the first."""

    def __init__(self, image: np.ndarray, point: Point) -> None:
        self._first = self._latest = image, point

    def find(self, image: np.ndarray, guess: Point) -> tuple[Point, float] | None:
        """None once the point no longer looks as it first did."""
        followed = lucas_kanade(self._latest[0], image, self._latest[1], guess, levels=1)
        corrected = followed and lucas_kanade(self._first[0], image, self._first[1], followed[0])
        if not followed or not corrected or np.hypot(*np.subtract(corrected[0], followed[0])) > _MAX_DRIFT_PX:
            return None
        self._latest = image, corrected[0]
        return corrected


@kernel(fastmath=True)
def _cut(image: np.ndarray, x: float, y: float, out: np.ndarray) -> None:
    """The square round a point between pixels. Beyond the border, the edge pixels repeat."""
    size, last_y, last_x = len(out), image.shape[0] - 1, image.shape[1] - 1
    left, top = int(np.floor(x - (size - 1) / 2)), int(np.floor(y - (size - 1) / 2))
    across, down = np.float32(x - (size - 1) / 2 - left), np.float32(y - (size - 1) / 2 - top)
    for j in range(size):
        upper, lower = image[min(max(top + j, 0), last_y)], image[min(max(top + j + 1, 0), last_y)]
        for i in range(size):
            a, b = np.uint32(min(max(left + i, 0), last_x)), np.uint32(min(max(left + i + 1, 0), last_x))
            above = upper[a] + across * (upper[b] - upper[a])
            below = lower[a] + across * (lower[b] - lower[a])
            out[j, i] = above + down * (below - above)


@kernel(fastmath={"reassoc", "contract"})
def _refine(
    before: np.ndarray, after: np.ndarray, x0: float, y0: float, x: float, y: float, size: int
) -> tuple[float, float, float]:
    if not (0 <= x0 <= before.shape[1] - 1 and 0 <= y0 <= before.shape[0] - 1):
        return x, y, -2.0
    padded = np.empty((size + 2, size + 2), np.float32)
    (slope_x, slope_y, seen) = np.empty((3, size, size), np.float32)
    _cut(before, x0, y0, padded)
    xx = xy = yy = 0.0
    for j in range(size):
        for i in range(size):  # Scharr's derivatives, as OpenCV takes them
            rising, falling = padded[j + 2, i + 2] - padded[j, i], padded[j, i + 2] - padded[j + 2, i]
            dx = (3 * (rising + falling) + 10 * (padded[j + 1, i + 2] - padded[j + 1, i])) / 32
            dy = (3 * (rising - falling) + 10 * (padded[j + 2, i + 1] - padded[j, i + 1])) / 32
            slope_x[j, i], slope_y[j, i] = dx, dy
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    determinant = xx * yy - xy * xy
    if determinant <= 1e-4 * (xx + yy) ** 2:
        return x, y, -2.0
    last_dx = last_dy = shared = old = new = 0.0
    for iteration in range(_MAX_ITERATIONS):
        if not (0 <= x <= after.shape[1] - 1 and 0 <= y <= after.shape[0] - 1):
            return x, y, -2.0
        _cut(after, x, y, seen)
        pull_x = pull_y = shared = old = new = 0.0
        for j in range(size):
            for i in range(size):
                was, now = padded[j + 1, i + 1], seen[j, i]
                pull_x, pull_y = pull_x + (was - now) * slope_x[j, i], pull_y + (was - now) * slope_y[j, i]
                shared, old, new = shared + was * now, old + was * was, new + now * now
        dx, dy = (yy * pull_x - xy * pull_y) / determinant, (xx * pull_y - xy * pull_x) / determinant
        if iteration and max(abs(dx + last_dx), abs(dy + last_dy)) < _SETTLED_PX:  # swinging about the answer
            x, y = x + dx / 2, y + dy / 2
            break
        x, y, last_dx, last_dy = x + dx, y + dy, dx, dy
        if dx * dx + dy * dy < _SETTLED_PX**2:
            break
    return x, y, shared / np.sqrt(old * new + 1e-12)
