"""What a site's passers-by have taught: for each camera and view, their mean and the ways in which they differ.

A walk is scored in the space that these whiten: with C their covariance, by (I + g C / trace C)^(-1/2). That takes out
what the camera does to everybody, and weighs a rare trait above a common one.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gaitid.workers.vision.silhouette.view import folded

VIEW_STEP_DEG = 30
MAX_DIRECTIONS = 48
_VIEW_WIDTH_DEG = 22.0
_GAIN = 75.0  # any more would erase those passers-by who are enrolled later
# The site's other cameras and views together weigh as much as so many of a camera's own.
_BORROWED_WALKERS = 2.0
_MAX_BORROWED_POOLS = 12
_HALF_LEARNT_WALKERS = 4.0
# So many have passed for each who was told apart, unless there were fewer outfits.
_PEOPLE_PER_DIFFERENT = 2.0
# Pools that fit leave about 0.75 of what their mean alone should, and pools of another view or camera 1.3 or more.
_MISFITS = (0.85, 1.15)
_PRIOR_WALKERS = 1.0  # the model's own mean weighs as much


class Pool(Struct):
    """The pooled statistics of many walkers. It holds nothing of any one of them."""

    scene: str  # a camera, and the size of its pictures
    view_deg: int
    walkers: float  # in all; one who comes back on another day counts again
    different: int  # the most who were told apart in one day
    mean: np.ndarray
    spread: np.ndarray  # rows whose outer products sum to the covariance


class Whitening(NamedTuple):
    mean: np.ndarray
    directions: np.ndarray
    shrinks: np.ndarray
    ignorance: float  # 1 where nothing is known of this camera's walkers from this view, falling toward 0
    own_share: float  # of a pooled walker's squared length, what the mean does not account for

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        return centred - (centred @ self.directions.T * self.shrinks) @ self.directions

    def distrust(self, probe: np.ndarray, templates: np.ndarray) -> float:
        """From 0 to 1: how surely the pool is of other walkers than these. The points are not yet centred.

        A pool that fits takes away at least its mean's share of a walk. One that does not leaves an offset in every
        walk, which would make strangers look like the enrolled. That takes an offset on both sides.
        """
        points = np.vstack([probe, templates])
        left = np.sum(self.whitened(points - self.mean) ** 2, axis=1) / np.sum(points**2, axis=1)
        misfit = min(left[0], np.median(left[1:])) / self.own_share
        return float(np.interp(misfit, _MISFITS, (0, 1)))


def view_bin(view_deg: float) -> int:
    return VIEW_STEP_DEG * round(float(folded(view_deg)) / VIEW_STEP_DEG)


def main_directions(rows: np.ndarray, count: int = MAX_DIRECTIONS) -> np.ndarray:
    """So many rows whose outer products sum to nearly the same. By the small side: there are far more columns."""
    return np.linalg.eigh(rows @ rows.T)[1][:, ::-1][:, :count].T @ rows


def merged(pools: Sequence[Pool], weights: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Their mean, and their spread about their own means."""
    shares = np.array(weights, np.float32) / sum(weights)
    rows = np.concatenate([np.sqrt(share) * pool.spread for share, pool in zip(shares, pools, strict=True)])
    return shares @ np.array([pool.mean for pool in pools], np.float32), main_directions(rows)


class SiteStatistics:
    def __init__(self, pools: Iterable[Pool] = ()) -> None:
        self.pools = {(pool.scene, pool.view_deg): pool for pool in pools}
        self._whitenings: dict[tuple[str, int], Whitening] = {}

    def put(self, pool: Pool) -> None:
        self.pools[pool.scene, pool.view_deg] = pool
        # Other cameras only borrow from it, and can do without the news once they have walkers of their own.
        self._whitenings = {
            key: each for key, each in self._whitenings.items() if key[0] != pool.scene and key in self.pools
        }

    def forget(self, scenes: Iterable[str]) -> None:
        gone = set(scenes)
        self.pools = {key: pool for key, pool in self.pools.items() if pool.scene not in gone}
        self._whitenings.clear()

    def whitening(self, scene: str, view_deg: float) -> Whitening | None:
        """None while the site has learnt nothing."""
        key = scene, view_bin(view_deg)
        if self.pools and key not in self._whitenings:
            self._whitenings[key] = self._whitening(*key)
        return self._whitenings.get(key)

    def _whitening(self, scene: str, view_deg: int) -> Whitening:
        pools = list(self.pools.values())
        nearness = np.exp(
            -0.5 * ((np.array([pool.view_deg for pool in pools]) - view_deg) / _VIEW_WIDTH_DEG) ** 2
        )
        walkers = np.array([pool.walkers for pool in pools])
        is_own = np.array([pool.scene == scene for pool in pools])
        own = np.where(is_own, walkers * nearness**2, 0)
        lendable = walkers * (nearness + 0.05)
        lendable[np.argsort(-lendable)[_MAX_BORROWED_POOLS:]] = 0
        weights = own + _BORROWED_WALKERS * lendable / lendable.sum()
        chosen = np.flatnonzero(weights > 0.01)
        mean, spread = merged([pools[index] for index in chosen], weights[chosen].tolist())
        variances = np.einsum("ij,ij->i", spread, spread) + 1e-12
        shrinks = 1 - 1 / np.sqrt(1 + _GAIN * variances / variances.sum())
        # The same people may have been pooled from each view, so the views' counts do not add up.
        people = np.minimum(walkers, [_PEOPLE_PER_DIFFERENT * pool.different for pool in pools])
        known = float(np.max(is_own * nearness**2 * people))
        trust = np.float32(weights.sum() / (weights.sum() + _PRIOR_WALKERS))
        directions = spread / np.sqrt(variances)[:, None]
        ignorance = 1 / (1 + (known / _HALF_LEARNT_WALKERS) ** 1.5)
        own_share = float(variances.sum() / (variances.sum() + np.sum((trust * mean) ** 2)))
        return Whitening(trust * mean, directions, shrinks, ignorance, own_share)
