"""Gathers passers-by in memory until there are enough different ones to pool.

Walks that could be one person's count as one walker, so nobody weighs more for passing often. Nothing is handed on
until it mixes so many walkers that no one of them can be read back from it.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from workers.bus.messages import camera_of
from workers.matching.likeness import likeness
from workers.matching.model import Model, Summary
from workers.matching.site import MAX_DIRECTIONS, Pool, SiteStatistics, main_directions, merged, view_bin

MIN_WALKERS = 8
REMEMBERED_S = 86_400.0  # the longest that a walker is held in memory
_MAX_WALKERS, _MAX_WALKS_EACH = 64, 12  # in one batch
_MAX_WEIGHT_WALKERS = 150.0  # of all that came before a batch, so that the statistics follow slow change
_CHANGED_SCENE = 4.0  # a batch whose mean is off by so many times its expected square is from another scene

Key = tuple[str, int]  # a scene and a view


@dataclass
class _Walker:
    goes_right: bool
    points: list[np.ndarray] = field(default_factory=list)


@dataclass
class _Batch:
    """The walkers of one scene and view who are still in memory."""

    started_s: float
    earlier: Pool | None  # all that came before them
    walkers: list[_Walker] = field(default_factory=list)
    pooled: int = 0  # so many of them are in the statistics already

    def different(self, first: int) -> int:
        """From the first on, how many are surely not the same. One person going each way may look like two."""
        return max(Counter(each.goes_right for each in self.walkers[first:]).values(), default=0)


class Learner:
    def __init__(self, model: Model, statistics: SiteStatistics) -> None:
        self._model, self.statistics = model, statistics
        self._batches: dict[Key, _Batch] = {}

    def add(self, walk: Summary, time_s: float) -> list[Pool]:
        """Returns the pools that changed, which they do each time that enough new walkers have passed."""
        key, point = (walk.scene, view_bin(walk.view_deg)), self._model.point_of(walk)
        batch = self._batches.setdefault(key, _Batch(time_s, self.statistics.pools.get(key)))
        walker = self._likest(point, batch.walkers)
        if walker is None:
            batch.walkers.append(walker := _Walker(goes_right=walk.view_deg % 360 > 180 and 0 < key[1] < 180))
        if len(walker.points) < _MAX_WALKS_EACH:
            walker.points.append(point.astype(np.float16))
        return [self._pool(key)] if batch.different(batch.pooled) >= MIN_WALKERS else []

    def flush(self) -> list[Pool]:
        """Pools the last few too. Only where no pool of this run was stored: the difference would be theirs."""
        return [self._pool(key) for key, batch in list(self._batches.items()) if batch.pooled]

    def expire(self, now_s: float) -> None:
        self._batches = {
            key: each for key, each in self._batches.items() if now_s - each.started_s < REMEMBERED_S
        }

    def replace(self, pool: Pool) -> None:
        """By one that was learnt elsewhere."""
        self._batches.pop((pool.scene, pool.view_deg), None)
        self.statistics.put(pool)

    def forget(self, camera: str) -> list[str]:
        """Returns the scenes that it had learnt or begun."""
        scenes = {
            scene for scene, _ in (*self._batches, *self.statistics.pools) if camera_of(scene) == camera
        }
        self._batches = {key: batch for key, batch in self._batches.items() if key[0] not in scenes}
        self.statistics.forget(scenes)
        return sorted(scenes)

    def progress(self) -> dict[str, tuple[int, int]]:
        """By camera, in its best view: how many walkers are pooled, and how many more wait in memory."""
        counts: dict[str, tuple[int, int]] = {}
        for key in {*self._batches, *self.statistics.pools}:
            pool, batch, camera = self.statistics.pools.get(key), self._batches.get(key), camera_of(key[0])
            own = pool.different if pool else 0, batch.different(batch.pooled) if batch else 0
            counts[camera] = max(counts.get(camera, own), own)
        return counts

    def _likest(self, point: np.ndarray, walkers: list[_Walker]) -> _Walker | None:
        if not walkers:
            return None
        likenesses = likeness(
            point, np.array([np.sum(each.points, axis=0, dtype=np.float32) for each in walkers])
        )
        return (
            walkers[likenesses.argmax()] if likenesses.max() > self._model.calibration.same_walker else None
        )

    def _pool(self, key: Key) -> Pool:
        batch = self._batches[key]
        pool, earlier = (
            pooled(key, [np.array(each.points, np.float32) for each in batch.walkers]),
            batch.earlier,
        )
        pool.different = batch.different(0)
        if earlier and not _is_another_scene(earlier, pool):
            weights = [min(earlier.walkers, _MAX_WEIGHT_WALKERS), pool.walkers]
            pool = Pool(
                *key,
                earlier.walkers + pool.walkers,
                max(earlier.different, pool.different),
                *merged([earlier, pool], weights),
            )
        batch.pooled = len(batch.walkers)
        if batch.pooled >= _MAX_WALKERS:
            del self._batches[key]
        self.statistics.put(pool)
        return pool


def pooled(key: Key, walkers: list[np.ndarray]) -> Pool:
    mean = np.mean([points.mean(axis=0) for points in walkers], axis=0)
    rows = np.concatenate(
        [(points - mean) / np.float32(np.sqrt(len(points) * len(walkers))) for points in walkers]
    )
    # With a direction for every walk, the walks would lie exactly in what is kept.
    kept = min(MAX_DIRECTIONS, len(rows) // 2)
    return Pool(*key, len(walkers), len(walkers), mean, main_directions(rows, kept))


def _is_another_scene(earlier: Pool, later: Pool) -> bool:
    """As when a camera was moved while the service was stopped."""
    expected = sum(
        np.sum(pool.spread**2) / min(pool.walkers, _MAX_WEIGHT_WALKERS) for pool in (earlier, later)
    )
    return bool(np.sum((earlier.mean - later.mean) ** 2) > _CHANGED_SCENE * expected)
