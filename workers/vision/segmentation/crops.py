"""Cutting a scaled crop out of a picture for the outline network, and reading its answer back as an outline."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitid.workers.common.boxes import Box, Extent
from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.network_inputs import (
    CROP_HEIGHT,
    CROP_WIDTH,
    FIGURE_HEIGHT,
    HINT_CELL,
    HINT_SHAPE,
    VISIBLE,
    WHOLE,
)
from gaitid.workers.vision.segmentation.outlines import Body, Outline
from gaitid.workers.vision.segmentation.pieces import AREA, BOTTOM, LEFT, RIGHT, TOP, pieces_of

_FILTER_REACH = 0.8  # in the crop's pixels, when it shrinks the picture
_SURE_LOGIT = 7.0  # beyond this, a probability is as good as 0 or 1
_MIN_AREA = 60  # in the crop's pixels; a whole person has about 1,200
_PIECE_REACH = 0.25  # of the largest piece's height: a piece further from it is no part of this person
_FINE_ZOOM = 2


class Window(NamedTuple):
    """Where a crop lies in the picture."""

    left: float
    top: float
    step_px: float  # of the picture, for each pixel of the crop

    @staticmethod
    def round(extent: Extent) -> "Window":
        """So that a person who fills the extent is in its middle, at the height that the network knows best."""
        left, top, right, bottom = extent
        step_px = (bottom - top) / FIGURE_HEIGHT
        return Window(
            (left + right - CROP_WIDTH * step_px) / 2, (top + bottom - CROP_HEIGHT * step_px) / 2, step_px
        )

    def in_picture(self, extent: Extent) -> Extent:
        (left, top, right, bottom), (x, y, step_px) = extent, self
        return x + left * step_px, y + top * step_px, x + right * step_px, y + bottom * step_px


def cut_crops(picture: np.ndarray, levels: Levels, watched: np.ndarray, window: Window) -> np.ndarray:
    """(2, 96, 64) float32: the picture, and its background. They are equal where nothing is watched."""
    if not picture.shape == levels.level.shape == watched.shape or window.step_px <= 0:
        raise ValueError("expected a picture, its background and its mask, all of one size")
    return _cut_crops(picture, levels.level, watched, levels.gain, levels.offset, *window)


def add_hint(hint: np.ndarray, window: Window, shape: np.ndarray, extent: Extent) -> None:
    """Marks in a hint how much of each cell a shape would cover, if it filled this extent of the picture."""
    if hint.shape != HINT_SHAPE or shape.ndim != 2 or extent[2] <= extent[0] or extent[3] <= extent[1]:
        raise ValueError("expected a hint, and a shape with an extent")
    left, top, right, bottom = extent
    x, y, step_px = window
    _add_hint(
        hint, shape, (left - x) / step_px, (top - y) / step_px, (right - x) / step_px, (bottom - y) / step_px
    )


def read_outline(logits: np.ndarray, window: Window, picture_shape: tuple[int, ...]) -> Outline | None:
    """From the network's (3, 96, 64) maps. None if they show nobody inside the picture."""
    if logits.shape[1:] != (CROP_HEIGHT, CROP_WIDTH):
        raise ValueError("expected the network's maps of one crop")
    whole, (left, top, right, bottom), certainty, hidden_share = _read_maps(logits)
    if right <= left:
        return None
    fine = cv2.resize(whole[top:bottom, left:right], None, fx=_FINE_ZOOM, fy=_FINE_ZOOM)
    x, y, width, height = cv2.boundingRect(shape := (fine > 0).view(np.uint8))
    x_px, y_px = left + x / _FINE_ZOOM, top + y / _FINE_ZOOM
    extent = window.in_picture((x_px, y_px, x_px + width / _FINE_ZOOM, y_px + height / _FINE_ZOOM))
    box = _inside(extent, picture_shape)
    if box[2] <= box[0] or box[3] <= box[1]:
        return None
    mask = _mask_in(box, whole, window)
    is_framed = _is_inside_the_crop(whole)
    body = Body(shape[y : y + height, x : x + width].copy(), extent, certainty, hidden_share, is_framed)
    area_px = cv2.countNonZero(mask)
    return Outline(box, mask, area_px, body=body) if area_px else None


def _is_inside_the_crop(whole: np.ndarray) -> bool:
    return bool(max(whole[0].max(), whole[-1].max()) <= 0)


def _inside(extent: Extent, shape: tuple[int, ...]) -> Box:
    left, top, right, bottom = map(round, extent)
    return max(left, 0), max(top, 0), min(right, shape[1]), min(bottom, shape[0])


def _mask_in(box: Box, logits: np.ndarray, window: Window) -> np.ndarray:
    scale = 1 / window.step_px
    x, y = (box[0] + 0.5 - window.left) * scale - 0.5, (box[1] + 0.5 - window.top) * scale - 0.5
    to_crop, size_px = np.array([[scale, 0, x], [0, scale, y]]), (box[2] - box[0], box[3] - box[1])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return (cv2.warpAffine(logits, to_crop, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0).view(
        np.uint8
    )


@kernel(fastmath=True)
def _taps(start: float, step_px: float, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along a crop: the first of the picture's that it draws on, and their triangular weights.

    A pixel whose middle lies beyond the picture has no weight.
    """
    reach = max(1.0, _FILTER_REACH * step_px)
    taps = min(int(np.ceil(2 * reach)), limit)
    firsts, weights = np.zeros(count, np.uint32), np.zeros((count, taps), np.float32)
    for n in range(count):
        middle = start + (n + 0.5) * step_px - 0.5
        first = min(max(int(np.floor(middle - reach)) + 1, 0), limit - taps)
        firsts[n], total = first, 0.0
        if -0.5 <= middle <= limit - 0.5:
            for tap in range(taps):
                weights[n, tap] = max(1 - abs(first + tap - middle) / reach, 0.0)
                total += weights[n, tap]
            for tap in range(taps):
                weights[n, tap] /= total
    return firsts, weights


@kernel(fastmath=True)
def _cut_crops(
    picture: np.ndarray,
    level: np.ndarray,
    watched: np.ndarray,
    gain: float,
    offset: float,
    left: float,
    top: float,
    step_px: float,
) -> np.ndarray:
    columns, across = _taps(left, step_px, CROP_WIDTH, picture.shape[1])
    rows, down = _taps(top, step_px, CROP_HEIGHT, picture.shape[0])
    first, end = columns[0], columns[-1] + across.shape[1]
    crops = np.empty((2, CROP_HEIGHT, CROP_WIDTH), np.float32)
    seen = np.empty(end - first, np.float32)
    empty = np.empty(end - first, np.float32)
    gain32, offset32 = np.float32(gain), np.float32(offset)
    for y in range(CROP_HEIGHT):
        seen[:], empty[:] = 0, 0
        for tap in range(down.shape[1]):
            weight, row = down[y, tap], rows[y] + tap
            pixels, levels, allowed = picture[row, first:end], level[row, first:end], watched[row, first:end]
            for x in range(len(seen)):
                fitted = gain32 * levels[x] + offset32
                empty[x] += weight * fitted
                seen[x] += weight * (np.float32(pixels[x]) if allowed[x] else fitted)
        for x in range(CROP_WIDTH):
            here = there = np.float32(0)
            for tap in range(across.shape[1]):
                source = np.uint32(columns[x] - first + tap)
                here, there = here + across[x, tap] * seen[source], there + across[x, tap] * empty[source]
            crops[0, y, x], crops[1, y, x] = here, there
    _fill_beyond(crops, down.sum(axis=1) > 0, across.sum(axis=1) > 0)
    return crops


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


@kernel(fastmath=True)
def _add_hint(
    hint: np.ndarray, shape: np.ndarray, left: float, top: float, right: float, bottom: float
) -> None:
    """Each cell is sampled at four points."""
    across, down = shape.shape[1] / (right - left), shape.shape[0] / (bottom - top)
    for row in range(max(int(top / HINT_CELL), 0), min(int(bottom / HINT_CELL) + 1, hint.shape[0])):
        for column in range(max(int(left / HINT_CELL), 0), min(int(right / HINT_CELL) + 1, hint.shape[1])):
            covered = 0
            for dy in (0.25, 0.75):
                for dx in (0.25, 0.75):
                    x, y = ((column + dx) * HINT_CELL - left) * across, ((row + dy) * HINT_CELL - top) * down
                    if 0 <= x < shape.shape[1] and 0 <= y < shape.shape[0]:
                        covered += shape[int(y), int(x)]
            hint[row, column] = max(hint[row, column], covered / 4)


@kernel(fastmath=True)
def _read_maps(logits: np.ndarray) -> tuple[np.ndarray, Box, float, float]:
    """The person's logits without stray pieces, a box round them, the network's certainty, and the hidden share.

    Certainty is the overlap that it expects its outline M to have with the truth: with p for each pixel's
    probability, sum(p in M) / (area of M + sum(p outside M)).
    """
    whole = logits[WHOLE].copy()
    table, runs = pieces_of((whole > 0).view(np.uint8), False)
    largest = table[:, AREA].argmax()
    if table[largest, AREA] < _MIN_AREA:
        return whole, (0, 0, 0, 0), 0.0, 1.0
    left = table[largest, LEFT]
    top = table[largest, TOP]
    right = table[largest, RIGHT]
    bottom = table[largest, BOTTOM]
    reach = _PIECE_REACH * (bottom - top)
    near = left - reach, top - reach, right + reach, bottom + reach
    for y, start, end, piece in runs:
        is_beside = table[piece, LEFT] < near[2] and near[0] < table[piece, RIGHT]
        if (
            is_beside
            and table[piece, TOP] < near[3]
            and near[1] < table[piece, BOTTOM]
            and table[piece, AREA] > 3
        ):
            left, top, right, bottom = min(left, start), min(top, y), max(right, end), max(bottom, y + 1)
        else:
            whole[y, start:end] = -_SURE_LOGIT
    area = inside = outside = shown = 0.0
    for y in range(CROP_HEIGHT):
        for x in range(CROP_WIDTH):
            logit, visible = whole[y, x], logits[VISIBLE, y, x]
            if logit > 0:
                area, inside = area + 1, inside + (1.0 if logit > _SURE_LOGIT else 1 / (1 + np.exp(-logit)))
                shown += 1 if visible > -1 else 0
            elif logit > -_SURE_LOGIT:
                outside += 1 / (1 + np.exp(-logit))
    box = max(left - 1, 0), max(top - 1, 0), min(right + 1, CROP_WIDTH), min(bottom + 1, CROP_HEIGHT)
    return (
        whole,
        (int(box[0]), int(box[1]), int(box[2]), int(box[3])),
        inside / (area + outside),
        1 - shown / area,
    )
