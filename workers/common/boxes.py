"""Arithmetic on pixel boxes."""

from collections.abc import Sequence

Box = tuple[int, int, int, int]  # left, top, right, bottom in pixels; right and bottom are exclusive
# The same, to a fraction of a pixel, and perhaps beyond the picture.
Extent = tuple[float, float, float, float]


def area_px(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap_px(a: Box, b: Box) -> int:
    return most_overlapped(a, (b,))[1]


def intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def overlap_share(a: Extent, b: Extent) -> float:
    """Their intersection over their union."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    if width <= 0 or height <= 0:
        return 0.0
    both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return width * height / (both - width * height)


def most_overlapped(box: Box, others: Sequence[Box]) -> tuple[int, int]:
    """The index of one of the others, and the overlap in pixels, which may be none."""
    (left, top, right, bottom), best, most = box, 0, 0
    for index, (a, b, c, d) in enumerate(others):
        if left < c and a < right and top < d and b < bottom:
            # Spelt out, as this runs for every walker in every frame, and min and max are slow calls.
            width = (right if right < c else c) - (left if left > a else a)
            overlap = width * ((bottom if bottom < d else d) - (top if top > b else b))
            if overlap > most:
                best, most = index, overlap
    return best, most


def union(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def padded(box: Box, margin_px: int, shape: tuple[int, ...]) -> Box:
    """Grown on every side, but no further than a frame of this (height, width)."""
    return (
        max(box[0] - margin_px, 0),
        max(box[1] - margin_px, 0),
        min(box[2] + margin_px, shape[1]),
        min(box[3] + margin_px, shape[0]),
    )
