"""Kernels that clean a mask and split it into connected pieces. They work on runs, not pixels, where they can."""

import numpy as np

from gaitid.workers.common.bits import lowest_bit
from gaitid.workers.common.boxes import Box
from gaitid.workers.common.kernels import kernel

LEFT, TOP, RIGHT, BOTTOM, AREA, GHOSTLY = range(6)  # columns of a table of pieces
MIN_ACTIVE_CELLS = 3
_ONE = np.uint64(1)


@kernel()
def cleaned(mask: np.ndarray) -> np.ndarray:
    """Drop speckle by a 3x3 majority, then close the thin bands where clothes happen to match the background."""
    height, width = mask.shape
    down, across = 1 + height // 60, 1 + height // 120
    # One flat, padded image, so that every pass is a single loop that vectorises.
    stride, rim = width + 2 * across, down + 1
    image = np.zeros((height + 2 * rim) * stride, np.uint8)
    other = np.zeros_like(image)
    for y in range(-1, height + 1):  # the border's pixels repeat beyond it, so that a cut figure stays cut
        source, start = mask[min(max(y, 0), height - 1)], (y + rim) * stride + across
        row = image[start : start + width]
        for x in range(width):
            row[x] = source[x]
        image[start - 1], image[start + width] = source[0], source[width - 1]
    for step, source, target in ((1, image, other), (stride, other, image)):
        before = source[: -2 * step]
        here = source[step:-step]
        after = source[2 * step :]
        sums = target[step:-step]
        for i in range(len(sums)):
            sums[i] = before[i] + here[i] + after[i]
    for i in range(len(image)):
        image[i] = image[i] > 4
    for grow in (True, False):
        for step, reach in ((1, across), (stride, down)):
            for _ in range(reach):
                before = image[: -2 * step]
                here = image[step:-step]
                after = image[2 * step :]
                out = other[step:-step]
                other[:step], other[-step:] = 0, 0
                for i in range(len(out)):
                    out[i] = before[i] | here[i] | after[i] if grow else before[i] & here[i] & after[i]
                image, other = other, image
    return image.reshape(-1, stride)[rim : rim + height, across : across + width]


@kernel()
def pieces_of(mask: np.ndarray, fill_holes: bool) -> tuple[np.ndarray, np.ndarray]:
    """A table of 8-connected pieces, and their runs as rows of y, first x, end x and piece."""
    height, width = mask.shape
    runs = np.empty((height * width + 1, 5), np.int32)  # set and clear ones alike; the fourth is the value
    parents = np.empty(len(runs), np.int32)
    count = above = 0
    # 1 at the last pixel of each run in a row. It is read in words of eight, as most of them hold none.
    ends = np.zeros(width + -width % 8, np.uint8)
    words, ends[width - 1] = ends.view(np.uint64), 1
    for y in range(height):
        first, start = count, 0
        for x in range(width - 1):
            ends[x] = mask[y, x] != mask[y, x + 1]
        for index in range(len(words)):
            word = words[index]
            while word:
                x = 8 * index + int(np.int64(lowest_bit(word))) // 8
                runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = y, start, x + 1, mask[y, x]
                parents[count], count, start = count, count + 1, x + 1
                word &= word - _ONE
        for run in range(first, count if y else first):
            value = runs[run, 3]  # and 1 more of reach: set pixels join at corners, clear ones do not
            while above < first and runs[above, 2] < runs[run, 1]:
                above += 1
            other = above
            while other < first and runs[other, 1] < runs[run, 2] + value:
                if runs[other, 3] == value and runs[other, 2] + value > runs[run, 1]:
                    a, b = run, other
                    while parents[a] != a:
                        a = parents[a]
                    while parents[b] != b:
                        parents[b], b = parents[parents[b]], parents[parents[b]]
                    parents[max(a, b)] = parents[run] = min(a, b)
                other += 1
        above = first

    table, pieces = np.empty((count, 6), np.int32), 0
    for run in range(count):
        y, start, end = runs[run, 0], runs[run, 1], runs[run, 2]
        if parents[run] == run:
            runs[run, 4], pieces = pieces, pieces + 1
            table[pieces - 1, LEFT], table[pieces - 1, TOP], table[pieces - 1, RIGHT] = start, y, end
            table[pieces - 1, AREA], table[pieces - 1, GHOSTLY] = 0, run  # for now, its first run
        piece = runs[run, 4] = runs[parents[run], 4]  # a parent comes before its child
        table[piece, LEFT], table[piece, RIGHT] = (
            min(table[piece, LEFT], start),
            max(table[piece, RIGHT], end),
        )
        table[piece, BOTTOM], table[piece, AREA] = y + 1, table[piece, AREA] + end - start

    owners = np.arange(pieces)
    for piece in range(pieces):
        left, top, right, bottom, area, run = table[piece]
        table[piece, GHOSTLY] = 0
        if runs[run, 3] == 0:
            owners[piece], table[piece, AREA] = -1, 0
            if fill_holes and left > 0 and top > 0 and right < width and bottom < height:
                body = runs[run - 1, 4]
                tall = table[body, BOTTOM] - table[body, TOP]
                # A hole low down is the gap between the legs, closed by a shadow.
                if (
                    1.7 * (right - left + bottom - top)
                    < (0.3 if bottom > table[body, TOP] + 0.75 * tall else 0.7) * tall
                ):
                    owners[piece] = body
                    table[body, AREA] += area
    kept = 0
    for run in range(count):
        if owners[runs[run, 4]] >= 0:
            runs[kept, 0], runs[kept, 1], runs[kept, 2] = runs[run, 0], runs[run, 1], runs[run, 2]
            runs[kept, 3], kept = owners[runs[run, 4]], kept + 1
    return table[:pieces].copy(), runs[:kept, :4].copy()


@kernel()
def active_regions(cells: np.ndarray, cell_px: int, height: int, width: int) -> np.ndarray:
    """Boxes in pixels, none overlapping another, round the groups of active cells."""
    groups, _ = pieces_of(cells, False)
    regions, count = np.empty((len(groups), 4), np.int64), 0
    for left, top, right, bottom, area, _ in groups:
        if area < MIN_ACTIVE_CELLS:
            continue
        margin = 2 + (bottom - top) // 8
        left, top = max((left - margin) * cell_px, 0), max((top - margin) * cell_px, 0)
        right, bottom = min((right + margin) * cell_px, width), min((bottom + margin) * cell_px, height)
        index = 0
        while index < count:
            a, b, c, d = regions[index]
            index += 1
            if a < right and left < c and b < bottom and top < d:
                left, top, right, bottom = min(left, a), min(top, b), max(right, c), max(bottom, d)
                for edge in range(4):  # assigning a whole row takes numba seconds to compile
                    regions[index - 1, edge] = regions[count - 1, edge]
                count, index = count - 1, 0
        regions[count, 0], regions[count, 1], regions[count, 2], regions[count, 3] = left, top, right, bottom
        count += 1
    return regions[:count]


@kernel()
def bodies_of(
    table: np.ndarray, runs: np.ndarray, min_area_px: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join pieces that lie closely above one another, as a head, a coat and legs do.

    Returns a table with one more column, for each body's start in the masks, and the masks end to end.
    """
    bodies, count = np.zeros((most, 7), np.int64), 0
    body_of, largest = np.full(len(table), -1), np.empty(most, np.int64)
    for _ in range(most):
        piece = -1
        for each in range(len(table)):
            if (
                body_of[each] < 0
                and table[each, AREA] >= min_area_px
                and (piece < 0 or table[each, AREA] > table[piece, AREA])
            ):
                piece = each
        if piece < 0:
            break
        body = 0
        while body < count and not _same_body(
            _box(bodies, body), _box(table, piece), table[piece, AREA] / largest[body]
        ):
            body += 1
        if body == count:
            largest[body] = table[piece, AREA]
            bodies[body, LEFT] = 1 << 30
            bodies[body, TOP] = 1 << 30
            count = count + 1
        for edge in (LEFT, TOP):
            bodies[body, edge] = min(bodies[body, edge], table[piece, edge])
            bodies[body, edge + 2] = max(bodies[body, edge + 2], table[piece, edge + 2])
        bodies[body, AREA], body_of[piece] = bodies[body, AREA] + table[piece, AREA], body
        bodies[body, GHOSTLY] += table[piece, GHOSTLY]
    size = 0
    for body in range(count):
        for other in range(count):
            if _is_reflection(_box(bodies, body), _box(bodies, other)):
                bodies[body, AREA] = 0
        bodies[body, -1] = size
        size += (bodies[body, RIGHT] - bodies[body, LEFT]) * (bodies[body, BOTTOM] - bodies[body, TOP])
    masks = np.zeros(size, np.uint8)
    for run in range(len(runs)):
        owner = body_of[runs[run, 3]]
        if owner >= 0:
            left, top, right, _ = _box(bodies, owner)
            offset = bodies[owner, -1] + (runs[run, 0] - top) * (right - left) - left
            for x in range(offset + runs[run, 1], offset + runs[run, 2]):
                masks[np.uint64(x)] = 1
    return bodies[:count], masks


@kernel()
def _box(table: np.ndarray, row: int) -> Box:
    """Passing the row itself would count references to the table, which costs more than the work on it."""
    return int(table[row, LEFT]), int(table[row, TOP]), int(table[row, RIGHT]), int(table[row, BOTTOM])


@kernel()
def _is_reflection(lower: Box, upper: Box) -> bool:
    """It lies within another figure's mirror image, which somebody nearer the camera would overfill."""
    height = upper[BOTTOM] - upper[TOP]
    shared_width = min(lower[RIGHT], upper[RIGHT]) - max(lower[LEFT], upper[LEFT])
    is_below = lower[TOP] > upper[BOTTOM] - 0.1 * height and lower[BOTTOM] < upper[BOTTOM] + 1.05 * height
    is_upright = height > 1.8 * (upper[RIGHT] - upper[LEFT])
    return bool(is_below and is_upright and shared_width > 0.7 * (lower[RIGHT] - lower[LEFT]))


@kernel()
def _same_body(body: Box, piece: Box, area_share: float) -> bool:
    body_width, piece_width = body[RIGHT] - body[LEFT], piece[RIGHT] - piece[LEFT]
    shared_width = min(body[RIGHT], piece[RIGHT]) - max(body[LEFT], piece[LEFT])
    gap = max(body[TOP], piece[TOP]) - min(body[BOTTOM], piece[BOTTOM])
    height = max(body[BOTTOM], piece[BOTTOM]) - min(body[TOP], piece[TOP])
    # Two shapes that are each as slim as a person are two people, one behind the other.
    both_whole = body[BOTTOM] - body[TOP] > max(2.2 * body_width, 0.35 * height)
    both_whole &= piece[BOTTOM] - piece[TOP] > max(2.2 * piece_width, 0.35 * height)
    is_litter = (
        area_share < 0.2 and piece[BOTTOM] - body[BOTTOM] > 0.19 * height and piece[TOP] > body[BOTTOM]
    )
    return bool(
        shared_width > 0.5 * min(body_width, piece_width)
        and gap < 0.15 * height
        and not (both_whole or is_litter)
    )
