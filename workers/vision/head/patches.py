"""What one camera shows of a head: a rectified, filtered patch, and the outline of its crown."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.head.equations import solve

HEAD_RADIUS_M = 0.087
PATCH_PX = 33
PATCH_STEP_M = 0.007
PATCH_CENTRE = (PATCH_PX - 1) / 2
_SPOKES = np.radians(np.linspace(-95, 95, 25))  # from straight up
_SPOKE_SAMPLES = 15
_EDGE_REACH = 3  # samples
_STEP_OVER_NOISE, _LEAST_STEP = 3.0, 1.0
_SMOOTHINGS = 1
_OUTWARD_ALLOWANCE = 2.5


class CrownFit(NamedTuple):
    offset_m: np.ndarray  # right and up, from the window's centre to a head's radius below the outline's top
    shape_m: np.ndarray  # how far the outline's sides and shoulders depart from that circle
    support: float  # the share of it that lies on an edge
    contrast: float  # the edges' typical slope, over the least step that stands out from the noise


def sample(
    image: np.ndarray, window: np.ndarray, size_px: int = PATCH_PX, step_m: float = PATCH_STEP_M
) -> np.ndarray:
    """A square of a window (see `Eye.window`), the same size in metres at any range."""
    _check(image, window)
    return _sample(image, window, size_px, step_m)


def filtered(patch: np.ndarray) -> np.ndarray:
    """Laplacian of Gaussian, scaled to unit strength over the head, so that the cameras' gains need not agree."""
    detail = cv2.Laplacian(cv2.GaussianBlur(patch, (7, 7), 1.3), cv2.CV_32F)
    return detail * np.float32(1 / (cv2.norm(detail[9:-9, 9:-9]) + 1e-3))


def patch_offset_m(point: tuple[float, float]) -> np.ndarray:
    return np.array([point[0] - PATCH_CENTRE, PATCH_CENTRE - point[1]]) * PATCH_STEP_M


def fit_outline(
    image: np.ndarray,
    backdrop: np.ndarray,
    window: np.ndarray,
    shape_m: np.ndarray,
    reach_m: float,
    firmness: float,
) -> CrownFit:
    """Find the head's edge within `reach_m` of where it is expected. `firmness` holds its shape to `shape_m`."""
    _check(image, window)
    _check(backdrop, window)
    fit, support, contrast = _fit_outline(image, backdrop, window, shape_m, reach_m, float(firmness))
    return CrownFit(fit[:2], fit[2:], support, contrast)


def _check(image: np.ndarray, window: np.ndarray) -> None:
    if image.ndim != 2 or min(image.shape) < 2 or window.shape != (3, 5):
        raise ValueError("expected one image and one window")


@kernel(inline="always")
def _level_at(image: np.ndarray, window: np.ndarray, right_m: float, up_m: float) -> float:
    x = window[0, 0] + right_m * window[1, 0] + up_m * window[2, 0]
    y = window[0, 1] + right_m * window[1, 1] + up_m * window[2, 1]
    x = min(x, image.shape[1] - 1.001) if x > 0 else 0.0  # written so that NaN is clamped too
    y = min(y, image.shape[0] - 1.001) if y > 0 else 0.0
    i, j, one = np.uint32(x), np.uint32(y), np.uint32(1)
    above = image[j, i] + (x - i) * (float(image[j, i + one]) - image[j, i])
    below = image[j + one, i] + (x - i) * (float(image[j + one, i + one]) - image[j + one, i])
    return above + (y - j) * (below - above)


@kernel()
def _sample(image: np.ndarray, window: np.ndarray, size: int, step_m: float) -> np.ndarray:
    patch, middle = np.empty((size, size), np.float32), (size - 1) / 2
    for j in range(size):
        for i in range(size):
            patch[j, i] = _level_at(image, window, (i - middle) * step_m, (middle - j) * step_m)
    return patch


@kernel(error_model="numpy")
def _outermost_edge(levels: np.ndarray, least_step: float) -> tuple[float, float]:
    """Its place along a spoke, and its slope, which is zero if there is none.

    Hair has edges of its own, which may be stronger than its outline. But beyond the outline the picture is the
    backdrop's, so the edge is where it first departs from that, coming inward.
    """
    beyond, first = (levels[-1] + levels[-2]) / 2, len(levels) - 3
    while first > 0 and min(abs(levels[first] - beyond), abs(levels[first - 1] - beyond)) < least_step:
        first -= 1
    if first == 0:
        return (_SPOKE_SAMPLES - 1) / 2, 0.0
    slopes, sign = (levels[2:] - levels[:-2]) / 2, np.sign(beyond - levels[first])
    peak = first - 1
    for way in (-1, 1):
        while 0 <= peak + way < len(slopes) and sign * slopes[peak + way] > sign * slopes[peak]:
            peak += way
    # The middle of the edge is the centroid of its slope, which blur does not move.
    total, moment = 1e-9, 1e-9 * peak
    for i in range(max(peak - _EDGE_REACH, 0), min(peak + _EDGE_REACH + 1, len(slopes))):
        weight = max(sign * slopes[i] - 0.25 * abs(slopes[peak]), 0.0)
        total, moment = total + weight, moment + weight * i
    return moment / total, abs(slopes[peak])


@kernel(error_model="numpy")
def _fit_outline(
    image: np.ndarray,
    backdrop: np.ndarray,
    window: np.ndarray,
    shape_m: np.ndarray,
    reach_m: float,
    firmness: float,
) -> tuple[np.ndarray, float, float]:
    pixel_m = 1 / np.hypot(window[1, 0], window[1, 1])
    step_m, middle = max(2 * reach_m / _SPOKE_SAMPLES, 0.5 * pixel_m), (_SPOKE_SAMPLES - 1) / 2
    terms, edges_m, strengths = np.empty((len(_SPOKES), 4)), np.empty(len(_SPOKES)), np.empty(len(_SPOKES))
    levels = np.empty((len(_SPOKES), _SPOKE_SAMPLES + 2))
    for n in range(len(_SPOKES)):
        sine, cosine = np.sin(_SPOKES[n]), np.cos(_SPOKES[n])
        terms[n] = sine, cosine, 1 - cosine, cosine * (1 - cosine)
        edges_m[n] = shape_m[0] * terms[n, 2] + shape_m[1] * terms[n, 3]
        for i in range(levels.shape[1]):
            radius_m = HEAD_RADIUS_M + edges_m[n] + (i - 1 - middle) * step_m
            right_m, up_m = radius_m * sine, radius_m * cosine
            levels[n, i] = _level_at(image, window, right_m, up_m) - _level_at(
                backdrop, window, right_m, up_m
            )
    for _ in range(_SMOOTHINGS):  # across the spokes, where an outline changes little and noise much
        levels[1:-1] = (levels[:-2] + 2 * levels[1:-1] + levels[2:]) / 4
    least_step = _STEP_OVER_NOISE * np.median(np.abs(levels[:, -1] - levels[:, -3])) + _LEAST_STEP
    for n in range(len(_SPOKES)):
        place, strengths[n] = _outermost_edge(levels[n], least_step)
        edges_m[n] += (place - middle) * step_m

    contrast, tolerance_m = np.median(strengths), max(0.003, 0.5 * pixel_m)
    strengths = np.minimum(strengths / (contrast + 1e-9), 1.5) ** 2
    fit, misses_m = np.zeros(4), np.zeros(len(_SPOKES))
    for narrowing in (8.0, 3.0, 1.5, 1.0, 1.0):
        equations = np.zeros((4, 5))
        for i in range(4):
            equations[i, i], equations[i, 4] = (1e-6, 0.0) if i < 2 else (firmness, firmness * shape_m[i - 2])
        for n in range(len(_SPOKES)):
            # Where hair matches the backdrop the edge is found too far in. Little makes one too far out.
            allowed_m = narrowing * tolerance_m * (_OUTWARD_ALLOWANCE if misses_m[n] > 0 else 1.0)
            weight = strengths[n] / (1 + (misses_m[n] / allowed_m) ** 2) ** 2
            for i in range(4):
                equations[i, 4] += weight * terms[n, i] * edges_m[n]
                for j in range(4):
                    equations[i, j] += weight * terms[n, i] * terms[n, j]
        fit = solve(equations)
        for n in range(len(_SPOKES)):
            misses_m[n] = (
                edges_m[n]
                - fit[0] * terms[n, 0]
                - fit[1] * terms[n, 1]
                - fit[2] * terms[n, 2]
                - fit[3] * terms[n, 3]
            )
    return (
        fit.copy(),
        strengths[np.abs(misses_m) < 1.5 * tolerance_m].sum() / (strengths.sum() + 1e-9),
        contrast / least_step,
    )
