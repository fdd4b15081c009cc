"""What walkers whom two cameras saw have taught: how a walk changes between them, and how far their scores agree.

As in Makihara et al. (2007), walks that are seen from two views train a transformation from one to the other. Here
each walker's two points are pooled side by side, and the transformation is a ridge regression on that pool.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gaitid.workers.bus.messages import cameras_in, pair_name
from gaitid.workers.matching.likeness import STRIPS
from gaitid.workers.matching.pools import VIEW_STEP_DEG, Pool, Spread, view_bin
from gaitid.workers.vision.silhouette.view import off_axis

_KEPT_SHARE = 0.7  # of a point, in the directions of which the pool says nothing
_RIDGE = 0.3  # of the pool's variance. Less ranks better, but names fewer
_RESIDUAL_GAIN = 60.0
_NEIGHBOUR_SHARE = 0.2  # of its walkers, that a pool of the next view counts for
# How far a look-alike's z-scores from two cameras agree on CASIA-B, by how much further off its axis one sees them.
_GAPS_DEG, _USUAL_CORRELATIONS = (0, 25, 45, 90), (0.6, 0.5, 0.47, 0.35)
_ONE_CAMERA_CORRELATION = 0.9
_USUAL_PASSES, _MAX_PASSES = 15.0, 1000.0  # that those weigh as, and that all earlier passes do
_TAIL_CORRELATION = 0.12  # a look-alike's agree better than most

Place = tuple[str, int]  # a scene, and a view's bin


def place_of(scene: str, view_deg: float) -> Place:
    return scene, view_bin(view_deg)


def pool_key(one: Place, other: Place) -> Place:
    first, second = sorted((one, other))
    return pair_name(*first, second[0]), second[1]


def side_by_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One point of twice the length, which still has a part for each strip."""
    return np.hstack([first.reshape(STRIPS, -1), second.reshape(STRIPS, -1)]).ravel()


def _halves(rows: np.ndarray) -> np.ndarray:
    """(2, rows, D), of rows that are side by side."""
    return rows.reshape(len(rows), STRIPS, 2, -1).transpose(2, 0, 1, 3).reshape(2, len(rows), -1)


class Transformation(NamedTuple):
    """With A and B the pool's rows at the source and the target, x becomes k x + x A' (A A' + ridge)^-1 (B - k A)."""

    source_mean: np.ndarray
    target_mean: np.ndarray
    gains: np.ndarray
    changes: np.ndarray
    residual: Spread  # how the targets differ from what their sources become

    @staticmethod
    def fitted(pool: Pool, is_reversed: bool) -> Transformation:
        order = slice(None, None, -1 if is_reversed else 1)
        (source_mean,), (target_mean,) = _halves(pool.mean[None])[order]
        source, target = _halves(pool.spread)[order]
        products = source @ source.T
        ridge = _RIDGE * products.trace() * np.eye(len(source), dtype=np.float32)
        gains, changes = np.linalg.solve(products + ridge, source), target - _KEPT_SHARE * source
        return Transformation(
            source_mean, target_mean, gains, changes, Spread.of(changes - source @ gains.T @ changes)
        )

    def applied(self, points: np.ndarray) -> np.ndarray:
        """The source's points as the target would see them, less the target's mean."""
        centred = points - self.source_mean
        return _KEPT_SHARE * centred + centred @ self.gains.T @ self.changes

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        """What cannot be foretold counts for less."""
        return self.residual.whitened(centred, _RESIDUAL_GAIN)


class Agreement(Struct, frozen=True):
    """Sums over passes of two cameras' impostor scores, each about its pass's own mean."""

    passes: float = 0.0
    products: float = 0.0
    squares: float = 0.0  # the mean of both cameras'

    def including(self, some: np.ndarray, others: np.ndarray) -> Agreement:
        some, others, kept = (
            some - some.mean(),
            others - others.mean(),
            min(_MAX_PASSES / (self.passes + 1), 1),
        )
        products, squares = float(some @ others), float(some @ some + others @ others) / 2
        return Agreement(
            kept * (self.passes + 1), kept * (self.products + products), kept * (self.squares + squares)
        )


class PairStatistics:
    def __init__(self) -> None:
        self.pools: dict[Place, Pool] = {}
        self.agreements: dict[str, Agreement] = {}  # by `agreement_key`
        self._transformations: dict[tuple[Place, Place], Transformation | None] = {}

    def put(self, pool: Pool) -> None:
        self.pools, self._transformations = self.pools | {(pool.scene, pool.view_deg): pool}, {}

    def forget(self, camera: str) -> None:
        self.pools = {key: pool for key, pool in self.pools.items() if camera not in cameras_in(pool.scene)}
        self.agreements = {
            key: each for key, each in self.agreements.items() if camera not in cameras_in(key)
        }
        self._transformations = {}

    def transformation(self, source: Place, target: Place) -> Transformation | None:
        cache = self._transformations
        if self.pools and (source, target) not in cache:
            pool = self._best_pool(source, target)
            cache[source, target] = Transformation.fitted(pool, is_reversed=source > target) if pool else None
        return cache.get((source, target))

    def correlation(self, cameras: tuple[str, str], views_deg: tuple[float, float]) -> float:
        """Of an impostor's z-scores."""
        if cameras[0] == cameras[1]:
            return _ONE_CAMERA_CORRELATION
        usual = float(np.interp(np.ptp(off_axis(views_deg)), _GAPS_DEG, _USUAL_CORRELATIONS))
        sums = self.agreements.get(agreement_key(*cameras))
        if not (sums and sums.squares):
            return usual
        learnt = max(sums.products / sums.squares, 0) + _TAIL_CORRELATION
        return min(usual + (learnt - usual) * sums.passes / (sums.passes + _USUAL_PASSES), 1.0)

    def _best_pool(self, source: Place, target: Place) -> Pool | None:
        """Views are only estimated, so the next ones may do."""
        pools, steps_deg = self.pools, (0, -VIEW_STEP_DEG, VIEW_STEP_DEG)
        weighed = [
            (pool.walkers * _NEIGHBOUR_SHARE ** (bool(own) + bool(other)), pool)
            for own in steps_deg
            for other in steps_deg
            if (pool := pools.get(pool_key((source[0], source[1] + own), (target[0], target[1] + other))))
            and len(pool.spread)
        ]
        return max(weighed, key=lambda each: each[0])[1] if weighed else None


def agreement_key(camera: str, other: str) -> str:
    return pair_name(min(camera, other), "", max(camera, other))
