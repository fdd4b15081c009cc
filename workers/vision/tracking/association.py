"""Which of a frame's people each track is, by where it expected them."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import BOTTOM, LEFT, RIGHT, TOP, TRUNK_X

_MAX_DISTANCE = 0.9  # in body heights, about


def pairs_of(expected: np.ndarray, found: np.ndarray, handicaps: np.ndarray) -> list[tuple[int, int]]:
    """Rows of two arrays of places, paired so that they are as near as can be. A handicap adds to a row's distances."""
    distances = _distances(expected, found, handicaps)
    if distances.size == 1:
        return [(0, 0)] if distances.item() < _MAX_DISTANCE else []
    from scipy.optimize import linear_sum_assignment  # slow to load, and most recordings show one person

    rows, columns = (each.tolist() for each in linear_sum_assignment(distances))
    return [pair for pair in zip(rows, columns, strict=True) if distances[pair] < _MAX_DISTANCE]


@kernel()
def overlapping(places: np.ndarray, least_share: float) -> list[tuple[int, int, float]]:
    """Each two rows whose extents share more than this of their union, and that share."""
    pairs = []
    for row, one in enumerate(places):
        for column, other in enumerate(places[:row]):
            width = min(one[RIGHT], other[RIGHT]) - max(one[LEFT], other[LEFT])
            shared = max(width, 0) * max(min(one[BOTTOM], other[BOTTOM]) - max(one[TOP], other[TOP]), 0)
            both = (one[RIGHT] - one[LEFT]) * (one[BOTTOM] - one[TOP])
            both += (other[RIGHT] - other[LEFT]) * (other[BOTTOM] - other[TOP])
            if shared > least_share * (both - shared):
                pairs.append((row, column, shared / (both - shared)))
    return pairs


@kernel()
def _distances(expected: np.ndarray, found: np.ndarray, handicaps: np.ndarray) -> np.ndarray:
    """Between trunks, heads and feet, in the expected height."""
    distances = np.empty((len(expected), len(found)))
    for row, one in enumerate(expected):
        for column, other in enumerate(found):
            down = np.hypot(one[TOP] - other[TOP], one[BOTTOM] - other[BOTTOM])
            distance = np.hypot(one[TRUNK_X] - other[TRUNK_X], down) / (one[BOTTOM] - one[TOP])
            distances[row, column] = min(distance + handicaps[row], _MAX_DISTANCE)
    return distances
