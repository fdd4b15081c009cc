"""Arithmetic on pixel boxes."""

from collections.abc import Sequence

from workers.bus.messages import Box


def area_px(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap_px(a: Box, b: Box) -> int:
    # Spelt out, as this runs for every pair of a track and a blob, and min and max are slow calls.
    if a[0] >= b[2] or b[0] >= a[2] or a[1] >= b[3] or b[1] >= a[3]:
        return 0
    return (min(a[2], b[2]) - max(a[0], b[0])) * (min(a[3], b[3]) - max(a[1], b[1]))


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
