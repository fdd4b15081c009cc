"""One frame's people as arrays: where the tracker expects them, and what was found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaitid.workers.vision.segmentation.outlines import Body, Outline

SILHOUETTE_HEIGHT, SILHOUETTE_WIDTH = 64, 44
# The columns of a place: an extent in the picture's pixels, and the middle of the trunk.
LEFT, TOP, RIGHT, BOTTOM, TRUNK_X = range(5)
PLACE_COLUMNS = 5
# A detection's measures are a place, and then these. See `Body`.
CERTAINTY, HIDDEN_SHARE, IS_FRAMED, AREA_PX, MASK_LEFT, MASK_TOP = range(PLACE_COLUMNS, 11)
MEASURE_COLUMNS = 11


class Expected(NamedTuple):
    """The people who are being followed. A row says nothing of whose track it is."""

    places: np.ndarray  # (N, PLACE_COLUMNS) float64: where they should be now
    silhouettes: np.ndarray  # (N, 44) uint64: as they were last seen
    is_due: np.ndarray  # (N,) bool: the others need no outline in this frame
    bodies: Sequence[Body]  # the latest of each

    @staticmethod
    def as_seen(people: Sequence[Outline]) -> Expected:
        bodies = [each.body for each in people if each.body]
        return Expected.of([(*each.extent, each.trunk_x_px) for each in bodies], bodies, [True] * len(bodies))

    @staticmethod
    def of(places: ArrayLike, bodies: Sequence[Body], is_due: Sequence[bool]) -> Expected:
        if not bodies:
            return NOBODY
        return Expected(
            np.asarray(places), np.array([each.silhouette for each in bodies]), np.array(is_due), bodies
        )


NOBODY = Expected(
    np.empty((0, PLACE_COLUMNS)), np.empty((0, SILHOUETTE_WIDTH), np.uint64), np.empty(0, bool), ()
)


class Detections(NamedTuple):
    """A row for each place that was looked at. Where nobody was found, its area is 0."""

    measures: np.ndarray  # (N, MEASURE_COLUMNS) float64
    silhouettes: np.ndarray  # (N, 44) uint64: aligned, a column to a word
    masks: list[np.ndarray]  # uint8 0 or 1, in the picture's pixels, from MASK_LEFT and MASK_TOP

    def outlines(self) -> list[Outline | None]:
        found: list[Outline | None] = []
        for row, silhouette, mask in zip(self.measures.tolist(), self.silhouettes, self.masks, strict=True):
            left, top, area_px = int(row[MASK_LEFT]), int(row[MASK_TOP]), int(row[AREA_PX])
            box = left, top, left + mask.shape[1], top + len(mask)
            found.append(Outline(box, mask, area_px, body=body_of(row, silhouette)) if area_px else None)
        return found


def body_of(measures: Sequence[float], silhouette: np.ndarray) -> Body:
    left, top, right, bottom, trunk_x_px, certainty, hidden_share, is_framed = measures[:AREA_PX]
    return Body(silhouette, (left, top, right, bottom), trunk_x_px, certainty, hidden_share, bool(is_framed))
