"""Kernels that find the figures in a frame: first on a coarse grid, then pixel by pixel where that stirs."""

from typing import NamedTuple

import numpy as np

from gaitid.workers.common.boxes import Box
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.ghosts import forget_ghosts
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.outlines import MAX_OUTLINES
from gaitid.workers.vision.segmentation.pieces import active_regions, bodies_of, cleaned, pieces_of

THRESHOLD_DEVIATIONS = 3.5  # in mean absolute deviations
UPPER_CONTRAST_SHARE, LOWER_CONTRAST_SHARE = 0.2, 0.42  # of the body's contrast
_LOWER_FROM, _LOWER_RAMP = 0.55, 0.2  # shares of a region's height
_CELL_MARGIN = 1.5  # a cell takes so much more difference than a pixel


class Grid(NamedTuple):
    cells: np.ndarray  # 1 where the frame stirs
    cell_px: int
    watched: np.ndarray  # 0 under ignore-masks
    min_area_px: int


@kernel(fastmath=True)
def mark_cells(pixels: np.ndarray, levels: Levels, grid: Grid) -> int:
    """Set the watched cells that differ from the background, and count them."""
    (level, deviation, gain, offset, floor), (cells, cell_px, watched, _) = levels, grid
    active = 0
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    hits = np.empty(pixels.shape[1], np.uint8)
    for row in range(cells.shape[0]):
        hits[:] = 0
        for y in (row * cell_px, row * cell_px + cell_px // 2):  # two rows speak for a cell
            seen, expected, stray = pixels[y], level[y], deviation[y]
            for x in range(len(hits)):
                limit = max(np.float32(THRESHOLD_DEVIATIONS) * stray[x], floor32)
                hits[x] += (
                    abs(np.float32(seen[x]) - gain32 * expected[x] - offset32)
                    > np.float32(_CELL_MARGIN) * limit
                )
        cells[row] = 0
        any_hit = np.uint8(0)
        for x in range(len(hits)):
            any_hit |= hits[x]
        if any_hit:
            for column in range(cells.shape[1]):
                count = 0
                for x in range(cell_px):
                    count += hits[np.uint64(column * cell_px + x)]
                if count >= cell_px and watched[row * cell_px, column * cell_px]:
                    cells[row, column], active = 1, active + 1
    return active


@kernel(fastmath=True)
def subtract(pixels: np.ndarray, levels: Levels, box: Box) -> np.ndarray:
    """1 where the pixels inside the box are warmer or colder than the background, else 0."""
    (level, deviation, gain, offset, floor), (left, top, right, bottom) = levels, box
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    contrast = np.empty((bottom - top, right - left), np.float32)
    total, total_squared = np.float32(1e-6), np.float32(0)
    for y in range(top, bottom):
        seen, expected, stray = pixels[y, left:right], level[y, left:right], deviation[y, left:right]
        out = contrast[y - top]
        for x in range(len(out)):
            limit = max(np.float32(THRESHOLD_DEVIATIONS) * stray[x], floor32)
            difference = abs(np.float32(seen[x]) - gain32 * expected[x] - offset32)
            difference = difference if difference > limit else np.float32(0)
            out[x] = difference
            total += difference
            total_squared += difference * difference
    # Much fainter than the body is blur round it or, toward the floor, its shadow and reflection.
    body = total_squared / total
    mask = np.empty(contrast.shape, np.uint8)
    for y in range(len(mask)):
        lowness = min(max((y / len(mask) - _LOWER_FROM) / _LOWER_RAMP, 0.0), 1.0)
        faint = np.float32(body * ((1 - lowness) * UPPER_CONTRAST_SHARE + lowness * LOWER_CONTRAST_SHARE))
        row, kept = contrast[y], mask[y]
        for x in range(len(row)):
            kept[x] = row[x] > faint
    return mask


@kernel()
def segment(
    pixels: np.ndarray, earlier: np.ndarray, seek_ghosts: bool, levels: Levels, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """As `bodies_of`, for the active cells."""
    (cells, cell_px, watched, min_area_px), (height, width) = grid, pixels.shape
    table, runs = np.empty((0, 6), np.int32), np.empty((0, 4), np.int32)
    for left, top, right, bottom in active_regions(cells, cell_px, height, width):
        mask = cleaned(subtract(pixels, levels, (left, top, right, bottom)))
        shown = np.empty(mask.shape, np.uint8)
        for y in range(len(mask)):
            row, allowed, out = mask[y], watched[top + y, left:right], shown[y]
            for x in range(len(out)):
                out[x] = row[x] & allowed[x]
        own_table, own_runs = pieces_of(shown, True)
        for piece in range(len(own_table)):
            for edge, shift in enumerate((left, top, left, top)):
                own_table[piece, edge] += shift
        for run in range(len(own_runs)):
            for column, shift in enumerate((top, left, left, len(table))):
                own_runs[run, column] += shift
        table, runs = np.concatenate((table, own_table)), np.concatenate((runs, own_runs))
    if seek_ghosts:
        forget_ghosts(pixels, earlier, levels, table, runs)
    return bodies_of(table, runs, min_area_px, MAX_OUTLINES)
