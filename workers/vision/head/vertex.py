"""Finds heads: the top of an outline, confirmed as a round thing at head height in both cameras."""

from typing import NamedTuple

import numpy as np

from gaitid.workers.vision.head.geometry import Eye, point_in, triangulate
from gaitid.workers.vision.head.patches import HEAD_RADIUS_M, fit_outline, sample
from gaitid.workers.vision.segmentation.outlines import Outline

MIN_HEIGHT_M, MAX_HEIGHT_M = 0.95, 2.25
MIN_RANGE_M, MAX_RANGE_M = 1.2, 12.0
_MIN_HEAD_PX = 5.0  # radius
_MIN_CONTRAST = 0.2
_FIRST_SUPPORT = 0.65  # to take on a head; following one takes less
_CROWN_SHARE = 0.06  # of a figure's height


class Pair(NamedTuple):
    images: np.ndarray  # (2, H, W)
    backdrops: np.ndarray


class Head(NamedTuple):
    centre_m: np.ndarray  # a head's radius below the vertex
    shapes_m: np.ndarray  # (2, 2): its outline's shape in each camera
    support: float  # 0 where the two cameras do not agree on a head
    contrast: float = 0.0  # of its fainter outline


def top_of(outline: Outline) -> tuple[float, float]:
    """The middle of the top of a figure."""
    rows = outline.mask[: max(2, round(_CROWN_SHARE * outline.height_px))]
    counts = rows.sum(axis=0) + 1e-6
    x = outline.box[0] + float(counts @ np.arange(len(counts)) / counts.sum()) + 0.5
    return x, max(outline.extent[1], 0.0)


def measure(
    eyes: tuple[Eye, Eye], pair: Pair, head: Head, reach_m: float, firmness: float, lead_m: np.ndarray
) -> Head:
    """Fit the outline in both cameras, and triangulate. `lead_m` is how far it moved between their pictures."""
    windows = eyes[0].window(head.centre_m), eyes[1].window(head.centre_m + lead_m)
    left, right = (
        fit_outline(pair.images[i], pair.backdrops[i], windows[i], head.shapes_m[i], reach_m, firmness)
        for i in (0, 1)
    )
    centre_m, miss_m = triangulate(
        eyes[0].origin_m,
        point_in(windows[0], left.offset_m),
        eyes[1].origin_m - lead_m,
        point_in(windows[1], right.offset_m) - lead_m,
    )
    shapes_m = np.array([left.shape_m, right.shape_m])
    is_head = (
        miss_m < 0.015
        and min(left.contrast, right.contrast) > _MIN_CONTRAST
        and all(
            -0.03 < outline.shape_m[0] < 0.04 and abs(outline.shape_m[1]) < 0.06 for outline in (left, right)
        )
        and abs(left.shape_m[0] - right.shape_m[0]) < 0.014
        and MIN_HEIGHT_M < centre_m[2] + HEAD_RADIUS_M < MAX_HEIGHT_M
        and all(is_in_frame(window, pair.images.shape[1:]) for window in windows)
    )
    return Head(
        centre_m,
        shapes_m,
        min(left.support, right.support) if is_head else 0.0,
        min(left.contrast, right.contrast),
    )


def is_in_frame(window: np.ndarray, shape: tuple[int, ...]) -> bool:
    x, y, radius_px = window[0, 0], window[0, 1], HEAD_RADIUS_M * np.hypot(window[1, 0], window[1, 1])
    margin_px = 1.2 * radius_px
    return (
        radius_px > _MIN_HEAD_PX
        and margin_px < x < shape[1] - margin_px
        and margin_px < y < shape[0] - margin_px / 2
    )


def _figure_in(pair: Pair, eye: int, window: np.ndarray) -> np.ndarray:
    """A coarse patch less its backdrop, as the floor behind a head is not the same in the two cameras."""
    seen, empty = (sample(images[eye], window, 13, 0.02) for images in pair)
    return (seen - empty).ravel()


def acquire(eyes: tuple[Eye, Eye], pair: Pair, x_px: float, y_px: float) -> Head | None:
    """The head whose top is at this pixel of the left image, if there is one."""
    ray, still = eyes[0].ray(x_px, y_px), np.zeros(3)
    # Each try moves the right camera's view by 2 cm, well inside the outline's reach.
    baseline_m = float(np.linalg.norm(eyes[1].origin_m - eyes[0].origin_m))
    ranges_m = np.exp(np.arange(np.log(MIN_RANGE_M), np.log(MAX_RANGE_M), min(0.02 / baseline_m, 0.1)))
    tops_m = eyes[0].origin_m + ranges_m[:, None] * ray
    likenesses = []
    for top_m in tops_m[(tops_m[:, 2] > MIN_HEIGHT_M) & (tops_m[:, 2] < MAX_HEIGHT_M)]:
        centre_m = top_m - HEAD_RADIUS_M * eyes[0].window(top_m)[2, 2:]
        windows = [eye.window(centre_m) for eye in eyes]
        if all(is_in_frame(window, pair.images.shape[1:]) for window in windows):
            left, right = (_figure_in(pair, eye, windows[eye]) for eye in (0, 1))
            left, right = left - left.mean(), right - right.mean()
            likenesses.append(
                (float(left @ right / np.sqrt((left @ left) * (right @ right) + 1e-9)), centre_m)
            )
    for likeness, centre_m in sorted(likenesses, key=lambda each: -each[0])[:2]:
        if likeness < 0.5:
            break
        head = Head(centre_m, np.zeros((2, 2)), 0.0)
        for reach_m, firmness in ((0.045, 3.0), (0.03, 0.3), (0.02, 0.05)):
            head = measure(eyes, pair, head, reach_m, firmness, still)
        if head.support > _FIRST_SUPPORT and np.linalg.norm(head.centre_m - centre_m) < 0.6:
            return head
    return None
