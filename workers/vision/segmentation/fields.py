"""Kernels that read a person off a field: an image that is positive on them, and whose edge lies between its pixels.

A window says where a field lies: its left and top in the picture, and how many of the picture's pixels each of its own
spans. A field's outermost pixels may be on the person.
"""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import (
    AREA_PX,
    BOTTOM,
    LEFT,
    MASK_LEFT,
    MASK_TOP,
    RIGHT,
    SILHOUETTE_HEIGHT,
    SILHOUETTE_WIDTH,
    TOP,
    TRUNK_X,
)

Window = tuple[float, float, float]
_TRUNK_SHARE = 2 / 3  # of the height. Arms and legs swing, so the middle comes from the rows above the knees


@kernel(fastmath=True, error_model="numpy")
def describe(field: np.ndarray, window: Window, measures: np.ndarray, silhouette: np.ndarray) -> bool:
    """Fills in one detection's place and silhouette. False if the field shows nobody."""
    height, width = field.shape
    row_peaks, column_peaks = np.empty(height, np.float32), field[0].copy()
    for y in range(height):
        peak = field[y, 0]
        for x in range(width):
            peak = peak if peak > field[y, x] else field[y, x]
        for x in range(width):
            column_peaks[x] = column_peaks[x] if column_peaks[x] > field[y, x] else field[y, x]
        row_peaks[y] = peak
    (top, bottom), (left, right) = _span(row_peaks), _span(column_peaks)
    if bottom <= top:
        return False
    moment = area = 0
    for y in range(int(top), int(top + _TRUNK_SHARE * (bottom - top)) + 1):
        for x in range(width):
            is_on = int(field[y, x] > 0)
            moment, area = moment + is_on * x, area + is_on
    trunk_x, scale = moment / area + 0.5 if area else (left + right) / 2, (bottom - top) / SILHOUETTE_HEIGHT
    aligned = _sampled(
        field, trunk_x - scale * SILHOUETTE_WIDTH / 2, top, scale, SILHOUETTE_HEIGHT, SILHOUETTE_WIDTH
    )
    silhouette[:] = 0
    for y in range(SILHOUETTE_HEIGHT):
        for x in range(SILHOUETTE_WIDTH):
            silhouette[x] |= np.uint64(aligned[y, x]) << np.uint64(y)
    x_px, y_px, step_px = window
    measures[LEFT], measures[RIGHT] = x_px + left * step_px, x_px + right * step_px
    measures[TOP], measures[BOTTOM] = y_px + top * step_px, y_px + bottom * step_px
    measures[TRUNK_X] = x_px + trunk_x * step_px
    return True


@kernel(fastmath=True)
def mask_of(field: np.ndarray, window: Window, measures: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Of the part of a described detection that lies in a picture of this shape. Fills in its corner and area."""
    left, top = max(round(measures[LEFT]), 0), max(round(measures[TOP]), 0)
    right, bottom = min(round(measures[RIGHT]), shape[1]), min(round(measures[BOTTOM]), shape[0])
    x_px, y_px, step_px = window
    mask = _sampled(
        field,
        (left - x_px) / step_px,
        (top - y_px) / step_px,
        1 / step_px,
        max(bottom - top, 0),
        max(right - left, 0),
    )
    pixels, area_px = mask.ravel(), 0
    for i in range(len(pixels)):
        area_px += pixels[i]
    measures[MASK_LEFT], measures[MASK_TOP], measures[AREA_PX] = left, top, area_px
    return mask


@kernel(fastmath=True, error_model="numpy")
def _span(peaks: np.ndarray) -> tuple[float, float]:
    """From where they first rise through zero to where they last fall. Pixel n reaches from n to n + 1."""
    first, last = 0, len(peaks) - 1
    while first <= last and peaks[first] <= 0:
        first += 1
    while last > first and peaks[last] <= 0:
        last -= 1
    if first > last:
        return 0.0, 0.0
    before = peaks[first] / (peaks[first] - peaks[first - 1]) if first else 0.5
    after = peaks[last] / (peaks[last] - peaks[last + 1]) if last + 1 < len(peaks) else 0.5
    return first + 0.5 - before, last + 0.5 + after


@kernel(fastmath=True, error_model="numpy")
def _sampled(field: np.ndarray, left: float, top: float, step: float, height: int, width: int) -> np.ndarray:
    """1 where the field, interpolated, is positive. It fills spans, so a large mask costs little more."""
    mask, line = np.zeros((height, width), np.uint8), np.empty(field.shape[1], np.float32)
    first, end = max(int(left) - 1, 0), min(int(left + step * width) + 2, field.shape[1])
    for y in range(height):
        between = min(max(top + (y + 0.5) * step - 0.5, 0.0), len(field) - 1.0)
        above, below = int(between), min(int(between) + 1, len(field) - 1)
        share = np.float32(between - above)
        for x in range(len(line)):
            line[x] = field[above, x] + share * (field[below, x] - field[above, x])
        x = first
        while x < end:
            if line[np.uint64(x)] > 0:
                start = x + 0.5 - (line[x] / (line[x] - line[x - 1]) if x > first else 0.5)
                while x + 1 < end and line[np.uint64(x + 1)] > 0:
                    x += 1
                stop = x + 0.5 + (line[x] / (line[x] - line[x + 1]) if x + 1 < end else 0.5)
                from_x, to_x = int((start - left) / step + 0.5), int((stop - left) / step + 0.5)
                for own in range(max(from_x, 0), min(to_x, width)):
                    mask[y, np.uint64(own)] = 1
            x += 1
    return mask
