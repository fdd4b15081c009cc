"""A ghost is where somebody stood while the background was learnt: its edge is still, and not in the frame."""

from collections.abc import Iterator

import cv2
import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.pieces import AREA, BOTTOM, GHOSTLY, TOP

# How weak an edge must be in the frame, against the background, to be a ghost's.
_POINT_RATIO, _PART_RATIO, _PIECE_RATIO = 0.6, 0.8, 1.2
_STILL_RATIO = 0.6  # and how little it may have changed lately


def attached_ghosts(
    pixels: np.ndarray, earlier: np.ndarray, levels: Levels, outline: Outline
) -> Iterator[np.ndarray]:
    """Masks of an outline's still parts that are ghosts: someone may linger beside the place that they left."""
    level, _, gain, _, floor = levels
    left, top, right, bottom = outline.box
    area, contour = np.s_[top:bottom, left:right], outline.contour()
    still = (cv2.absdiff(pixels[area], earlier[area]) < floor).view(np.uint8) & outline.mask
    _, parts = cv2.connectedComponents(cv2.medianBlur(still, 3), connectivity=4)
    # Only the outline's own edge tells: a still part's inner edge may lie within a real body.
    grown = cv2.dilate(parts.astype(np.uint16), np.ones((3, 3), np.uint8))
    part_at_edge = grown[contour[:, 1] - top, contour[:, 0] - left]
    for part in np.flatnonzero(np.bincount(part_at_edge)[1:] > max(12, 0.25 * (bottom - top))) + 1:
        if outline_is_ghost(pixels, earlier, level, gain, contour[part_at_edge == part]):
            yield (parts == part).view(np.uint8)


@kernel(fastmath=True)
def forget_ghosts(
    pixels: np.ndarray, earlier: np.ndarray, levels: Levels, table: np.ndarray, runs: np.ndarray
) -> None:
    """Make background of the pieces that are ghosts, and count the ghostly points on the edges of the others."""
    level, _, gain, offset, floor = levels
    points, owners, count = np.empty((2 * len(runs), 2), np.int32), np.empty(2 * len(runs), np.int32), 0
    for run in range(len(runs)):
        y, piece = runs[run, 0], runs[run, 3]
        if y % (1 + (table[piece, BOTTOM] - table[piece, TOP]) // 24) == 0:
            for x in (runs[run, 1] + 0, runs[run, 2] - 1):
                points[count, 0], points[count, 1], owners[count], count = x, y, piece, count + 1
    edges, sums = _edges_at(pixels, earlier, level, gain, points[:count], 1), np.zeros((len(table), 3))
    for i in range(count):
        for column in range(3):
            sums[owners[i], column] += edges[i, column]
        if edges[i, 1] > 2 * floor and _is_ghost(edges[i, 0], edges[i, 1], edges[i, 2], _POINT_RATIO):
            table[owners[i], GHOSTLY] += 1
    for run in range(len(runs)):
        piece = runs[run, 3]
        if _is_ghost(sums[piece, 0], sums[piece, 1], sums[piece, 2], _PIECE_RATIO):
            table[piece, AREA] = 0
            for y in range(max(runs[run, 0] - 1, 0), min(runs[run, 0] + 2, level.shape[0])):
                for x in range(max(runs[run, 1] - 1, 0), min(runs[run, 2] + 1, level.shape[1])):
                    level[y, x] = (pixels[y, x] - offset) / gain


@kernel()
def outline_is_ghost(
    pixels: np.ndarray, earlier: np.ndarray, level: np.ndarray, gain: float, contour: np.ndarray
) -> bool:
    edges = _edges_at(pixels, earlier, level, gain, contour, 1 + len(contour) // 64)
    in_frame = in_background = change = 0.0
    for i in range(len(edges)):
        in_frame = in_frame + edges[i, 0]
        in_background = in_background + edges[i, 1]
        change = change + edges[i, 2]
    return _is_ghost(in_frame, in_background, change, _PART_RATIO)


@kernel(fastmath=True)
def _edges_at(
    pixels: np.ndarray, earlier: np.ndarray, level: np.ndarray, gain: float, points: np.ndarray, step: int
) -> np.ndarray:
    """A row for every so many points: the edge's strength in the frame, in the background, and its recent change."""
    edges = np.zeros(((len(points) + step - 1) // step, 3))
    for i in range(len(edges)):
        x = min(max(points[i * step, 0], 2), level.shape[1] - 3)
        y = min(max(points[i * step, 1], 2), level.shape[0] - 3)
        for dx, dy in ((2, 0), (0, 2)):
            edge = float(pixels[y + dy, x + dx]) - float(pixels[y - dy, x - dx])
            edges[i, 0] += abs(edge)
            edges[i, 1] += gain * abs(level[y + dy, x + dx] - level[y - dy, x - dx])
            edges[i, 2] += abs(edge - float(earlier[y + dy, x + dx]) + float(earlier[y - dy, x - dx]))
    return edges


@kernel()
def _is_ghost(in_frame: float, in_background: float, change: float, edge_ratio: float) -> bool:
    return in_frame < edge_ratio * in_background and change < _STILL_RATIO * in_background
