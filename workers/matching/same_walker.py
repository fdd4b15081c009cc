"""How much likelier it is that two cameras saw one walker than two. Odds here are natural logarithms of that ratio.

The spreads are those of CASIA-B's people 25 to 74.
"""

import math
from collections.abc import Mapping

import numpy as np

from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pairs import place_of
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import off_axis

_MOST_ODDS = 4.0
_SHARPNESS = 1.0
# By how much further off its axis one camera sees the walker: two people's likeness, its spread, and by how many of
# those one walker's is higher. First where the cameras have learnt nothing, and then where each knows its mean.
_GAPS_DEG = (0, 36, 90)
_BLIND = (0.38, 0.23, 0.09), (0.17, 0.125, 0.085), (1.9, 1.8, 1.0)
_CENTRED = (0.02, 0.02, 0.02), (0.15, 0.118, 0.088), (3.0, 2.8, 1.5)
_TRANSFORMED = (0.02, 0.02, 0.02), (0.15, 0.13, 0.11), (3.0, 2.8, 1.8)
_PERIODS_APART, _MISMEASURED_PERIODS_APART, _MISMEASURED_SHARE = 0.118, 0.1, 0.15  # in log period
# An enrolled person's own z-score, and the share of their walks that reach about that.
_OWN_Z_SCORES, _OWN_Z_SHARES = np.array([3.0, 1.0]), np.array([0.8, 0.2])
_MOST_Z, _UNRANKED_RATIO = 5.0, 0.15
_STRANGERS_SHARE = 0.3


def odds_by_likeness(model: Model, site: SiteStatistics, one: Summary, other: Summary) -> float:
    """In one outfit. Their points are brought together by whatever the site has learnt."""
    points, levels = np.array([model.point_of(each) for each in (one, other)]), _BLIND
    places = [place_of(each.scene, each.view_deg) for each in (one, other)]
    means = [each.mean for each in (site.whitening(*place) for place in places) if each and each.knows_mean]
    if transformation := site.pairs.transformation(*places):
        moved = transformation.applied(points[0]), points[1] - transformation.target_mean
        points, levels = transformation.whitened(np.array(moved)), _TRANSFORMED
    elif len(means) == len(points):
        points, levels = points - means, _CENTRED
    gap_deg = np.ptp(off_axis([one.view_deg, other.view_deg]))
    usual, spread, lead = (float(np.interp(gap_deg, _GAPS_DEG, each)) for each in levels)
    points = points @ model.half_unwhitener
    z_score = (float(likeness(points[0], points[1:], _SHARPNESS)[0]) - usual) / spread
    return float(np.clip(odds_by_lead(z_score, lead), -_MOST_ODDS, _MOST_ODDS))


def odds_by_lead(z_score: float, lead: float) -> float:
    """Where two people's z-scores are standard normal, and one walker's are `lead` higher."""
    return lead * z_score - lead**2 / 2


def odds_by_cadence(apart: float, spread: float) -> float:
    """`apart` is the log ratio of their periods, and `spread` is how much that varies for one walker."""

    def density(own_spread: float) -> float:
        return math.exp(-0.5 * (min(abs(apart), 1) / own_spread) ** 2) / own_spread

    same = (1 - _MISMEASURED_SHARE) * density(spread) + _MISMEASURED_SHARE * density(
        _MISMEASURED_PERIODS_APART
    )
    return max(math.log(same / density(_PERIODS_APART)), -_MOST_ODDS)


def odds_by_gallery(some: Mapping[str, float], others: Mapping[str, float], people: int) -> float:
    """Whether they resemble the same enrolled person. Each has the z-scores of its nearest few.

    With R each person's likelihood ratio against a stranger, and E the mean over who the walker may be, the ratio
    is E(R1 R2) / (E(R1) E(R2)).
    """
    if not (some and others):
        return 0.0
    ranked = list({*some, *others})
    ratios = np.array(
        [[*(_ratio(own.get(each)) for each in ranked), _UNRANKED_RATIO, 1] for own in (some, others)]
    )
    each_share = (1 - _STRANGERS_SHARE) / max(people, len(ranked))
    shares = np.r_[[each_share] * len(ranked), each_share * max(people - len(ranked), 0), _STRANGERS_SHARE]
    odds = math.log(ratios.prod(axis=0) @ shares / (ratios @ shares).prod())
    return float(np.clip(odds, -2 * _MOST_ODDS, _MOST_ODDS))


def _ratio(z_score: float | None) -> float:
    if z_score is None:
        return _UNRANKED_RATIO
    return float(_OWN_Z_SHARES @ np.exp(_OWN_Z_SCORES * min(z_score, _MOST_Z) - _OWN_Z_SCORES**2 / 2))
