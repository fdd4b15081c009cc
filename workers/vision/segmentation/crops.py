"""The kernel before the outline network: a scaled crop round each place, as the network is to be shown it."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import (
    BOTTOM,
    LEFT,
    PLACE_COLUMNS,
    RIGHT,
    SILHOUETTE_HEIGHT,
    SILHOUETTE_WIDTH,
    TOP,
    TRUNK_X,
    Expected,
)
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.network_inputs import (
    CROP_HEIGHT,
    CROP_WIDTH,
    FIGURE_HEIGHT,
    HINT_CELL,
    HINT_SHAPE,
    INPUTS,
    fill_inputs,
)

_FILTER_REACH = 0.8  # in the crop's pixels, when it shrinks the picture
_ONE = np.uint64(1)


def cut_crops(
    picture: np.ndarray, levels: Levels, watched: np.ndarray, people: Expected, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For these rows of people: the network's inputs, (N, 6, 96, 64) float32, and the windows that they show.

    A window is a crop's left and top in the picture, and how many of the picture's pixels each of its own spans.
    With an empty silhouette, the network is asked for whoever is nearest the middle.
    """
    if not picture.shape == levels.level.shape == watched.shape:
        raise ValueError("expected a picture, its background and its mask, all of one size")
    if people.places.shape != (len(people.silhouettes), PLACE_COLUMNS):
        raise ValueError("expected a place for each silhouette")
    return _cut_crops(picture, levels, watched, people.places, people.silhouettes, rows)


@kernel(fastmath=True)
def _cut_crops(
    picture: np.ndarray,
    levels: Levels,
    watched: np.ndarray,
    places: np.ndarray,
    silhouettes: np.ndarray,
    rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    inputs, windows = (
        np.empty((len(rows), INPUTS, CROP_HEIGHT, CROP_WIDTH), np.float32),
        np.empty((len(rows), 3)),
    )
    for n, row in enumerate(rows):
        # So that they are in its middle, at the height that the network knows best.
        step_px = (places[row, BOTTOM] - places[row, TOP]) / FIGURE_HEIGHT
        left = (places[row, LEFT] + places[row, RIGHT] - CROP_WIDTH * step_px) / 2
        top = (places[row, TOP] + places[row, BOTTOM] - CROP_HEIGHT * step_px) / 2
        windows[n, 0], windows[n, 1], windows[n, 2] = left, top, step_px
        hints = np.zeros((2, *HINT_SHAPE), np.float32)
        for other in range(len(places)):
            _add_hint(
                hints[int(other != row)], places[other], silhouettes[other], left, top, HINT_CELL * step_px
            )
        crops = _resampled(picture, levels, watched, left, top, step_px)
        fill_inputs(inputs[n], crops[0], crops[1], hints, levels.floor)
    return inputs, windows


@kernel(fastmath=True)
def _add_hint(
    hint: np.ndarray, place: np.ndarray, silhouette: np.ndarray, left: float, top: float, cell_px: float
) -> None:
    """Marks how much of each cell somebody would cover, by four points in it."""
    per_px = SILHOUETTE_HEIGHT / (place[BOTTOM] - place[TOP])
    first, end = int((place[LEFT] - left) / cell_px), int((place[RIGHT] - left) / cell_px) + 1
    for column in range(max(first, 0), min(end, hint.shape[1])):
        for row in range(len(hint)):
            covered = 0
            for dx in (0.25, 0.75):
                x = (left + (column + dx) * cell_px - place[TRUNK_X]) * per_px + SILHOUETTE_WIDTH / 2
                for dy in (0.25, 0.75):
                    y = (top + (row + dy) * cell_px - place[TOP]) * per_px
                    if 0 <= x < SILHOUETTE_WIDTH and 0 <= y < SILHOUETTE_HEIGHT:
                        covered += int(silhouette[int(x)] >> np.uint64(y) & _ONE)
            hint[row, column] = max(hint[row, column], covered / 4)


@kernel(fastmath=True, error_model="numpy")
def _taps(start: float, step_px: float, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along a crop: the first of the picture's that it draws on, and their triangular weights.

    The weights are (taps, count). A pixel whose middle lies beyond the picture has none.
    """
    reach = max(1.0, _FILTER_REACH * step_px)
    taps = min(int(np.ceil(2 * reach)), limit)
    firsts, weights = np.zeros(count, np.uint32), np.zeros((taps, count), np.float32)
    for n in range(count):
        middle = start + (n + 0.5) * step_px - 0.5
        first = min(max(int(np.floor(middle - reach)) + 1, 0), limit - taps)
        firsts[n], total = first, 0.0
        if -0.5 <= middle <= limit - 0.5:
            for tap in range(taps):
                weights[tap, n] = max(1 - abs(first + tap - middle) / reach, 0.0)
                total += weights[tap, n]
            for tap in range(taps):
                weights[tap, n] /= total
    return firsts, weights


@kernel(fastmath=True)
def _resampled(
    picture: np.ndarray, levels: Levels, watched: np.ndarray, left: float, top: float, step_px: float
) -> np.ndarray:
    """(2, 96, 64) float32: the picture, and its background. They are equal where nothing is watched."""
    columns, across = _taps(left, step_px, CROP_WIDTH, picture.shape[1])
    rows, down = _taps(top, step_px, CROP_HEIGHT, picture.shape[0])
    first, width = np.uint64(columns[0]), np.uint64(columns[-1] + len(across) - columns[0])
    level, gain, offset = levels.level, np.float32(levels.gain), np.float32(levels.offset)
    tall = np.zeros((2 * CROP_HEIGHT, width), np.float32)
    for y in range(CROP_HEIGHT):
        for tap in range(len(down)):
            weight, row = down[tap, y], np.uint64(rows[y] + tap)
            for x in range(width):
                fitted, seen = gain * level[row, first + x] + offset, np.float32(picture[row, first + x])
                tall[y, x] += weight * (seen if watched[row, first + x] else fitted)
                tall[CROP_HEIGHT + y, x] += weight * fitted
    crops = np.zeros((2 * CROP_HEIGHT, CROP_WIDTH), np.float32)
    for y in range(2 * CROP_HEIGHT):
        for tap in range(len(across)):
            for x in range(CROP_WIDTH):
                crops[y, x] += across[tap, x] * tall[y, np.uint64(columns[x] + tap) - first]
    pair = crops.reshape(2, CROP_HEIGHT, CROP_WIDTH)
    _fill_beyond(pair, down.sum(axis=0) > 0, across.sum(axis=0) > 0)
    return pair


@kernel(fastmath=True)
def _fill_beyond(crops: np.ndarray, is_row_inside: np.ndarray, is_column_inside: np.ndarray) -> None:
    """With the background's mean."""
    inside = is_row_inside.sum() * is_column_inside.sum()
    if inside < CROP_HEIGHT * CROP_WIDTH:
        mean = crops[1].sum() / max(inside, 1)
        for y in range(CROP_HEIGHT):
            for x in range(CROP_WIDTH):
                if not (is_row_inside[y] and is_column_inside[x]):
                    crops[0, y, x] = crops[1, y, x] = mean
