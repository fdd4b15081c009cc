"""Ranks the walks in some footage by their likeness to one walker. Those walks are its passers-by too."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gaitid.workers.matching.learning import Learner
from gaitid.workers.matching.likeness import cadence_fit, likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pools import view_bin
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import folded

_GAIN = 10.0  # as between cameras: any more drowns the little that they share
_QUERY_SHARE = 0.5  # of the footage's mean is taken from the query, which may be from another camera
_COMMONNESS_WEIGHT, _COHORT_WALKS, _NEAREST_SHARE = 0.5, 100, 0.25
_CADENCE_WEIGHT = 0.005
_SAME_VIEW_DEG = 30.0


def scores_of(model: Model, query: Sequence[Summary], walks: Sequence[Summary]) -> np.ndarray:
    """(walks,): a likeness, less half of how like the footage's other walks each one is. It only ranks."""
    learner, places = Learner(model, site := SiteStatistics()), defaultdict(list)
    for number, walk in enumerate(walks):
        learner.add(walk, 0.0)
        places[walk.scene, view_bin(walk.view_deg)].append(number)
    learner.flush()
    points, likenesses = np.array([model.point_of(each) for each in walks]), np.empty(len(walks))
    for (scene, bin_deg), numbers in places.items():
        sought = _point_from(model, query, bin_deg)
        if whitening := site.whitening(scene, bin_deg):
            sought = whitening.spread.whitened(sought - _QUERY_SHARE * whitening.mean, _GAIN)
            points[numbers] = whitening.spread.whitened(points[numbers] - whitening.mean, _GAIN)
        likenesses[numbers] = likeness(sought, points[numbers])
    log_periods = np.log([each.period_s for each in walks]) - np.log([each.period_s for each in query]).mean()
    commonness = _commonness(points) if site.pools else 0.0
    return likenesses - _COMMONNESS_WEIGHT * commonness + _CADENCE_WEIGHT * cadence_fit(log_periods)


def _point_from(model: Model, query: Sequence[Summary], view_deg: float) -> np.ndarray:
    """The mean of the query's walks that are from nearest this view."""
    gaps_deg = np.abs(folded([each.view_deg for each in query]) - view_deg)
    points = np.array([model.point_of(each) for each in query])
    return points[gaps_deg < gaps_deg.min() + _SAME_VIEW_DEG].mean(axis=0)


def _commonness(points: np.ndarray) -> np.ndarray:
    """Of each: its mean likeness to the nearest quarter of a sample of the others. The very nearest may be itself."""
    cohort = points[:: len(points) // _COHORT_WALKS + 1]
    ordered = np.sort([likeness(each, points) for each in cohort], axis=0)
    nearest = ordered[-1 - round(_NEAREST_SHARE * len(cohort)) : -1].mean(axis=0)
    return nearest - nearest.mean()
