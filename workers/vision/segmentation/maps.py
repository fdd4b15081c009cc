"""The kernel after the outline network: its maps, read as detections."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import (
    CERTAINTY,
    HIDDEN_SHARE,
    IS_FRAMED,
    MEASURE_COLUMNS,
    SILHOUETTE_WIDTH,
    Detections,
)
from gaitid.workers.vision.segmentation.fields import describe, mask_of
from gaitid.workers.vision.segmentation.network_inputs import CROP_HEIGHT, CROP_WIDTH, VISIBLE, WHOLE
from gaitid.workers.vision.segmentation.pieces import AREA, BOTTOM, LEFT, RIGHT, TOP, pieces_of

_SURE_LOGIT = np.float32(7.0)  # beyond this, a probability is as good as 0 or 1
_SHOWN_LOGIT = -1.0
_MIN_AREA, _MIN_PIECE_AREA = 60, 4  # in the crop's pixels; a whole person has about 1,200
_PIECE_REACH = 0.25  # of the largest piece's height: a piece further from it is no part of this person
_SQUARINGS = 8


def read_maps(logits: np.ndarray, windows: np.ndarray, picture_shape: tuple[int, ...]) -> Detections:
    """From the network's (N, maps, 96, 64) logits, which are overwritten, and the windows of `cut_crops`."""
    if (
        logits.shape[2:] != (CROP_HEIGHT, CROP_WIDTH)
        or logits.shape[1] <= VISIBLE
        or len(logits) != len(windows)
    ):
        raise ValueError("expected the network's maps of each window")
    return Detections(*_read_maps(logits, windows, (picture_shape[0], picture_shape[1])))


@kernel(fastmath=True)
def _read_maps(
    logits: np.ndarray, windows: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    measures, masks = np.zeros((len(logits), MEASURE_COLUMNS)), []
    silhouettes = np.zeros((len(logits), SILHOUETTE_WIDTH), np.uint64)
    for n in range(len(logits)):
        whole, own, window = logits[n, WHOLE], measures[n], (windows[n, 0], windows[n, 1], windows[n, 2])
        if _drop_strays(whole) and describe(whole, window, own, silhouettes[n]):
            own[CERTAINTY], own[HIDDEN_SHARE] = _doubts(whole.ravel(), logits[n, VISIBLE].ravel())
            own[IS_FRAMED] = max(whole[0].max(), whole[-1].max()) <= 0
        masks.append(mask_of(whole, window, own, shape))
    return measures, silhouettes, masks


@kernel(fastmath=True)
def _drop_strays(whole: np.ndarray) -> bool:
    """Clears the pieces that are far from the largest. False if that is too small for a person."""
    mask = np.empty(whole.shape, np.uint8)
    for y in range(CROP_HEIGHT):
        for x in range(CROP_WIDTH):
            mask[y, x] = whole[y, x] > 0
    table, runs = pieces_of(mask, False)
    largest = table[:, AREA].argmax()
    reach = _PIECE_REACH * (table[largest, BOTTOM] - table[largest, TOP])
    for run in range(len(runs)):
        piece = runs[run, 3]
        across = max(table[piece, LEFT] - table[largest, RIGHT], table[largest, LEFT] - table[piece, RIGHT])
        down = max(table[piece, TOP] - table[largest, BOTTOM], table[largest, TOP] - table[piece, BOTTOM])
        if max(across, down) >= reach or table[piece, AREA] < _MIN_PIECE_AREA:
            whole[runs[run, 0], runs[run, 1] : runs[run, 2]] = -_SURE_LOGIT
    return table[largest, AREA] >= _MIN_AREA


@kernel(fastmath=True, error_model="numpy")
def _doubts(whole: np.ndarray, visible: np.ndarray) -> tuple[float, float]:
    """The network's certainty, and the share of the person that is hidden.

    Certainty is the overlap that it expects its outline M to have with the truth: with p for each pixel's
    probability, sum(p in M) / (area of M + sum(p outside M)).
    """
    one = np.float32(1)
    area = missed = outside = shown = np.float32(0)
    for i in range(len(whole)):
        # exp(-x) as (1 - x / n)^n, which vectorises.
        odds = one - min(abs(whole[i]), _SURE_LOGIT) * np.float32(0.5**_SQUARINGS)
        for _ in range(_SQUARINGS):
            odds *= odds
        wrong, is_on = np.float32(abs(whole[i]) < _SURE_LOGIT) * odds / (one + odds), np.float32(whole[i] > 0)
        area += is_on
        missed += is_on * wrong
        outside += (one - is_on) * wrong
        shown += is_on * np.float32(visible[i] > _SHOWN_LOGIT)
    return float((area - missed) / (area + outside)), float(one - shown / area)
