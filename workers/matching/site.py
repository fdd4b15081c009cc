"""What a site's passers-by have taught: for each camera, its walkers' mean and spread, and its impostor scores.

A walk is scored in the space that these whiten: with C their covariance, by (I + g C / trace C)^(-1/2). That takes out
what the camera does to everybody, and weighs a rare trait above a common one.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gaitid.workers.bus.messages import camera_of
from gaitid.workers.common.durations import week_of
from gaitid.workers.matching.impostors import ImpostorSums
from gaitid.workers.matching.pairs import PairStatistics
from gaitid.workers.matching.pools import Pool, Spread, merged, view_bin

_VIEW_WIDTH_DEG = 22.0
# Views are only estimated, so a walk just beyond a pool's views is taken for one of them.
_VIEW_DOUBT_DEG = 8.0
# The site's other cameras and views together weigh as much as so many of a camera's own walkers.
_BORROWED_WALKERS = 2.0
_MAX_BORROWED_POOLS = 12
_HALF_LEARNT_WALKERS = 4.0
# So many have passed for each who was told apart, unless there were fewer outfits.
_PEOPLE_PER_DIFFERENT = 2.0
_DIRECTIONS_PER_WALKER = 1.5  # a spread from one walk of each whitens far less than their number suggests
# Pools that fit leave about 0.75 of what their mean alone should, and pools of another view or camera 1.3 or more.
_MISFITS = (0.85, 1.15)
_UNWHITENED_MISFITS = (1.1, 1.4)
_PRIOR_WALKERS = 1.0  # the model's own mean weighs as much
_FOLLOWED_WEEKS = 8  # the latest in which a camera had impostor scores


class Whitening(NamedTuple):
    mean: np.ndarray
    spread: Spread
    ignorance: float  # of how this camera's walkers from this view differ: from 1 toward 0
    knows_mean: bool  # from this camera's own walkers, and this view
    own_share: float  # of a pooled walker's squared length, what the mean does not account for

    @property
    def only_centres(self) -> bool:
        """Its own walkers have given it a mean, but no spread."""
        return self.knows_mean and self.ignorance > 0.5

    def distrust(self, probe: np.ndarray, templates: np.ndarray) -> float:
        """From 0 to 1: how surely the pool is of other walkers than these. The points are not yet centred.

        A pool that fits takes away at least its mean's share of a walk. One that does not leaves an offset in every
        walk, which would make strangers look like the enrolled. That takes an offset on both sides.
        """
        points = np.vstack([probe, templates])
        lengths = np.sum(points**2, axis=1)
        if self.only_centres or not len(self.spread.shares):
            expected = np.maximum(lengths - self.mean @ self.mean, 1e-6)
            misfits, bounds = np.sum((points - self.mean) ** 2, axis=1) / expected, _UNWHITENED_MISFITS
        else:
            left = np.sum(self.spread.whitened(points - self.mean) ** 2, axis=1)
            misfits, bounds = left / lengths / self.own_share, _MISFITS
        return float(np.interp(min(misfits[0], np.median(misfits[1:])), bounds, (0, 1)))


class ScoresKey(NamedTuple):
    matcher: str
    camera: str
    case: str


class SiteStatistics:
    """A gallery that is being fitted reads it from another thread."""

    def __init__(self, pools: Iterable[Pool] = ()) -> None:
        self.pools = {(pool.scene, pool.view_deg): pool for pool in pools}
        self.scores: dict[ScoresKey, dict[str, ImpostorSums]] = defaultdict(dict)  # by week
        self.pairs = PairStatistics()
        self._whitenings: dict[tuple[str, int], Whitening] = {}

    def put(self, pool: Pool) -> None:
        self.pools = self.pools | {(pool.scene, pool.view_deg): pool}
        # Other cameras only borrow from it, and can do without the news once they have walkers of their own.
        self._whitenings = {
            key: each
            for key, each in list(self._whitenings.items())
            if key[0] != pool.scene and key in self.pools
        }

    def forget(self, camera: str) -> None:
        self.pools = {key: pool for key, pool in self.pools.items() if camera_of(pool.scene) != camera}
        self._whitenings = {}
        for key in [key for key in self.scores if key.camera == camera]:
            del self.scores[key]
        self.pairs.forget(camera)

    def add_scores(self, key: ScoresKey, sums: ImpostorSums) -> str:
        """Returns the week that they went to."""
        week = week_of(time.time())
        self.scores[key][week] = self.scores[key].get(week, ImpostorSums()) + sums
        return week

    def latest_scores(self, key: ScoresKey) -> ImpostorSums:
        weeks = self.scores.get(key, {})
        return sum((weeks[week] for week in sorted(weeks)[-_FOLLOWED_WEEKS:]), ImpostorSums())

    def whitening(self, scene: str, view_deg: float) -> Whitening | None:
        """None while the site has learnt nothing."""
        cache, pools = self._whitenings, self.pools
        key = scene, view_bin(view_deg)
        if key not in pools:
            near = [(scene, view_bin(view_deg + each)) for each in (-_VIEW_DOUBT_DEG, _VIEW_DOUBT_DEG)]
            key = next((each for each in near if each in pools), key)
        if pools and key not in cache:
            cache[key] = _whitening_from(list(pools.values()), *key)
        return cache.get(key)


def _whitening_from(pools: list[Pool], scene: str, view_deg: int) -> Whitening:
    nearness = np.exp(
        -0.5 * ((np.array([pool.view_deg for pool in pools]) - view_deg) / _VIEW_WIDTH_DEG) ** 2
    )
    walkers = np.array([pool.walkers for pool in pools])
    ownness = np.array([pool.scene == scene for pool in pools]) * nearness**2
    lendable = walkers * (nearness + 0.05)
    lendable[np.argsort(-lendable)[_MAX_BORROWED_POOLS:]] = 0
    weights = walkers * ownness + _BORROWED_WALKERS * lendable / lendable.sum()
    chosen = np.flatnonzero(weights > 0.01)
    mean, rows = merged([pools[index] for index in chosen], weights[chosen].tolist())
    mean *= np.float32(weights.sum() / (weights.sum() + _PRIOR_WALKERS))
    # The same people may have been pooled from each view, so the views' counts do not add up.
    people = ownness * np.minimum(walkers, [_PEOPLE_PER_DIFFERENT * pool.different for pool in pools])
    directions = ownness * [len(pool.spread) for pool in pools]
    strangers = float(np.minimum(people, directions / _DIRECTIONS_PER_WALKER).max())
    ignorance, variance = 1 / (1 + (strangers / _HALF_LEARNT_WALKERS) ** 1.5), float(np.sum(rows**2))
    own_share = variance / (variance + float(mean @ mean))
    return Whitening(mean, Spread.of(rows), ignorance, bool(people.max() > _HALF_LEARNT_WALKERS), own_share)
