"""One walk against another, with no gallery: how much likelier their likeness is if they are one person's.

The log of that ratio is a weighted sum of a few terms. `python -m benchmarks.comparison_weights` fits the weights, by
logistic regression with as much weight on pairs of one person as on pairs of two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitid.workers.matching.learning import pooled
from gaitid.workers.matching.likeness import cadence_fit, likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pools import view_bin
from gaitid.workers.matching.site import SiteStatistics, Whitening
from gaitid.workers.vision.silhouette.view import folded, off_axis

MAX_GAP_DEG = 45.0  # between the two views. The weights were fitted up to here
MIN_REFERENCE_PEOPLE = 5
_REFERENCE_GAP_DEG = 25.0
_VIEW_NOISE_DEG, _GAP_UNIT_DEG = 14.0, 20.0
_MAX_LOG_RATIO = math.log(10_000)  # the fifty people whom it was fitted on cannot show more
_NO_COHORT = np.empty(0)


class Weights(NamedTuple):
    terms: tuple[float, ...]  # one for each of `terms_of`
    # Outlines that were found in video carry the light and the place, so the sum is scaled and shifted for them.
    video_scale: float
    video_shift: float

    def log_ratio(self, terms: np.ndarray, is_video: bool) -> float:
        total = float(terms @ self.terms)
        total = self.video_scale * total + self.video_shift if is_video else total
        return min(max(total, -_MAX_LOG_RATIO), _MAX_LOG_RATIO)


WITHOUT_REFERENCE = Weights((-2.74, 2.0, 0.07, 0.82, 8.7, 1.5, 4.43), video_scale=0.65, video_shift=2.5)
WITH_REFERENCE = Weights((-4.36, 3.09, 0.31, 0.88, 2.88, 2.86, 3.6), video_scale=0.47, video_shift=0.99)


class Population:
    """Other people's walks, which show what is common at a camera and what is rare."""

    def __init__(self, model: Model, people: Sequence[Sequence[Summary]]) -> None:
        self._people = [[(each.view_deg, model.point_of(each)) for each in own] for own in people]
        self._whitenings: dict[int, Whitening | None] = {}

    def whitening(self, view_deg: float) -> Whitening | None:
        """None if too few of them were seen from near this view."""
        bin_deg = view_bin(view_deg)
        if bin_deg not in self._whitenings:
            near = [
                [point for view, point in own if abs(folded(view) - bin_deg) < _REFERENCE_GAP_DEG]
                for own in self._people
            ]
            walkers = [np.array(own) for own in near if own]
            pools = [pooled(("", bin_deg), walkers)] if len(walkers) >= MIN_REFERENCE_PEOPLE else []
            self._whitenings[bin_deg] = SiteStatistics(pools).whitening("", bin_deg)
        return self._whitenings[bin_deg]

    def whitening_for(self, model: Model, a: Summary, b: Summary) -> Whitening | None:
        """Also None if they are from other footage than both walks, which would then look alike by comparison."""
        whitening = self.whitening(float(folded([a.view_deg, b.view_deg]).mean()))
        is_misfit = whitening and whitening.distrust(model.point_of(a), model.point_of(b)[None]) >= 1
        return None if is_misfit else whitening


def view_gap_deg(a: Summary, b: Summary) -> float:
    return float(abs(folded(a.view_deg) - folded(b.view_deg)))


def terms_of(model: Model, a: Summary, b: Summary, whitening: Whitening | None) -> np.ndarray:
    """A constant; the likeness of the whole body and of the lower legs, on the model's own scale; the cadences' fit;
    how far both walkers are from the usual one; how near to head-on they are seen; and the gap between their views.
    """
    points = np.array([model.point_of(a), model.point_of(b)])
    if whitening:
        points = whitening.spread.whitened(points - whitening.mean)
    impostors = model.calibration.learnt if whitening else model.calibration.blind
    whole, legs = (
        impostors.z_of(likeness(points[0], points[1:], legs_share=share), _NO_COHORT)[0]
        for share in (0.0, 1.0)
    )
    cadence = cadence_fit(np.log(a.period_s / b.period_s))
    rarity = np.log(np.linalg.norm(points, axis=1) + 1e-6).sum()
    head_on = 1 - off_axis(folded([a.view_deg, b.view_deg]).mean()) / 90
    gap = max(view_gap_deg(a, b) - _VIEW_NOISE_DEG, 0) / _GAP_UNIT_DEG
    return np.array([1.0, whole, legs, cadence, rarity, head_on, gap])


def log_ratio(model: Model, a: Summary, b: Summary, whitening: Whitening | None, is_video: bool) -> float:
    """Natural. It is 0 where the views are too far apart to tell."""
    if view_gap_deg(a, b) > MAX_GAP_DEG:
        return 0.0
    weights = WITH_REFERENCE if whitening else WITHOUT_REFERENCE
    return weights.log_ratio(terms_of(model, a, b, whitening), is_video)
