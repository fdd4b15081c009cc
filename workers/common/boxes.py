"""Arithmetic on pixel boxes."""

from collections.abc import Sequence

Box = tuple[int, int, int, int]  # left, top, right, bottom in pixels; right and bottom are exclusive


def area_px(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap_px(a: Box, b: Box) -> int:
    return most_overlapped(a, (b,))[1]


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
