"""Whether some walks are all one person's."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.templates import EncoderTemplate, HeadTemplate, Templates
from gaitid.workers.vision.silhouette.view import folded, off_axis

_ACCUSING_VIEW_DEG = 12.0  # from further apart, one person's walks can be as unlike as two people's
_NOISY_MARGIN = 0.1
_SAME_HEIGHT_MM = 30.0  # six times a head's spread from walk to walk


def odd_walks(model: Model, known: Sequence[Templates], new: Sequence[Templates]) -> list[int]:
    """The places of those among `new` that seem to be somebody else's.

    Walks that are alike form a group, and the known ones are all one. A group is odd if a larger group, or the known
    one, has a walk from the same direction: that should have joined them.
    """
    templates = [*known, *new]
    alike, comparable = np.zeros((2, len(templates), len(templates)), bool)
    for matcher, compare in (("encoder", _by_silhouette), ("head", _by_height)):
        if places := [place for place, each in enumerate(templates) if matcher in each]:
            pairs = np.ix_(places, places)
            alike[pairs], comparable[pairs] = compare(model, [templates[place][matcher] for place in places])
    alike[: len(known), : len(known)] = True
    groups = connected_components(alike, directed=False)[1]
    is_accepted = np.isin(groups, groups[: len(known)])
    for group in np.argsort(-np.bincount(groups), kind="stable"):
        if not comparable[np.ix_(groups == group, is_accepted)].any():
            is_accepted |= groups == group
    return np.flatnonzero(~is_accepted[len(known) :]).tolist()


def _by_silhouette(model: Model, walks: list[EncoderTemplate]) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs are alike, and which could be compared."""
    views_deg = np.array([walk.views_deg[0] for walk in walks])
    points = model.prior.points_of(np.array([walk.embeddings[0] for walk in walks]), views_deg)
    likenesses, bar = np.array([likeness(point, points) for point in points]), model.calibration.same_walker
    if len(walks) > 2:
        # Where not even the closest two walks are close, the camera is noisy, and two people would be further apart.
        closest = likenesses[~np.eye(len(walks), dtype=bool)].max()
        bar = float(np.clip(closest - _NOISY_MARGIN, bar - _NOISY_MARGIN, bar))
    # A walk across the picture sweeps through side-on, and its one view may be taken from either side of that.
    is_side_on = off_axis(views_deg) > 90 - _ACCUSING_VIEW_DEG
    go_one_way = np.equal.outer(views_deg % 360 > 180, views_deg % 360 > 180)
    are_both_across = np.outer(is_side_on, is_side_on) & go_one_way
    return likenesses > bar, are_both_across | (folded(views_deg[:, None] - views_deg) < _ACCUSING_VIEW_DEG)


def _by_height(_: Model, walks: list[HeadTemplate]) -> tuple[np.ndarray, np.ndarray]:
    heights_mm = np.array([walk.height_mm for walk in walks])
    alike = np.abs(heights_mm[:, None] - heights_mm) < _SAME_HEIGHT_MM
    return alike, np.ones_like(alike)
