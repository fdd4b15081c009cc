"""Gathers passers-by in memory until there are enough different ones to pool.

Walks in one outfit count as one, so nobody weighs more for passing often. Nothing is handed on until it mixes so
many people that no one of them can be read back from it.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from gaitid.workers.bus.messages import camera_of
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import (
    MAX_DIRECTIONS,
    Pool,
    SiteStatistics,
    main_directions,
    merged,
    view_bin,
)
from gaitid.workers.vision.silhouette.view import folded

MIN_WALKERS = 8
REMEMBERED_S = 86_400.0  # the longest that a walker is held in memory
_MAX_OUTFITS, _MAX_WALKS_EACH = 64, 12  # in one batch
_MAX_WEIGHT_WALKERS = 150.0  # of all that came before a batch, so that the statistics follow slow change
_CHANGED_SCENE = 4.0  # a batch whose mean is off by so many times its expected square is from another scene

Key = tuple[str, int]  # a scene and a view
# Once their common mean is taken out, one person's outfits are about 0.5 alike, and two people's about 0.1.
_SAME_PERSON = 0.22
_VIEW_NOISE_DEG = 3.0
_NOISY_CYCLES = 1.0  # a point from so many cycles is half noise


def count_people(points: np.ndarray, views_deg: np.ndarray, cycle_counts: np.ndarray) -> int:
    """Among one point for each outfit, all from about one direction. It errs low where outfits are few.

    A coat changes a raw point more than a change of person does. What tells them apart is that, beside the other
    walkers, some strips of the body still agree.
    """
    if len(points) < 2:
        return len(points)
    centred, turns_deg = points - points.mean(axis=0), views_deg - views_deg.mean()
    slope = turns_deg @ centred / (turns_deg @ turns_deg + len(points) * _VIEW_NOISE_DEG**2)
    centred = centred - np.outer(turns_deg, slope)  # what the view does to everybody
    # Spearman's correction for attenuation, or every scrap of a walk would count as somebody else.
    reliabilities = np.sqrt(cycle_counts / (cycle_counts + _NOISY_CYCLES))
    likenesses = np.array([likeness(point, centred) for point in centred])
    distances = 1 - likenesses / np.outer(reliabilities, reliabilities)
    tree = linkage(squareform(distances.clip(0), checks=False), "average")
    return int(fcluster(tree, 1 - _SAME_PERSON, "distance").max())


@dataclass
class _Outfit:
    """Walks that look alike."""

    goes_right: bool
    view_deg: float  # folded
    cycle_count: int
    points: list[np.ndarray] = field(default_factory=list)

    @property
    def mean(self) -> np.ndarray:
        return np.array(self.points, np.float32).mean(axis=0)


@dataclass
class _Batch:
    """The outfits of one scene and view that are still in memory."""

    started_s: float
    earlier: Pool | None  # all that came before them
    outfits: list[_Outfit] = field(default_factory=list)
    pooled: int = 0  # so many of them are in the statistics already
    waiting_people: int = 0  # among the rest


def _people_in(outfits: list[_Outfit]) -> int:
    """One person going each way may look like two, so each way is counted apart."""
    ways = ([each for each in outfits if each.goes_right == way] for way in (False, True))
    return max(
        count_people(
            np.array([each.mean for each in own]),
            np.array([each.view_deg for each in own]),
            np.array([each.cycle_count for each in own]),
        )
        for own in ways
    )


class Learner:
    def __init__(self, model: Model, statistics: SiteStatistics) -> None:
        self._model, self.statistics = model, statistics
        self._batches: dict[Key, _Batch] = {}

    def add(self, walk: Summary, time_s: float) -> list[Pool]:
        """Returns the pools that changed, which they do each time that enough new walkers have passed."""
        key, point = (walk.scene, view_bin(walk.view_deg)), self._model.point_of(walk)
        batch = self._batches.setdefault(key, _Batch(time_s, self.statistics.pools.get(key)))
        outfit = self._likest(point, batch.outfits)
        if outfit:
            outfit.points += [point.astype(np.float16)][: _MAX_WALKS_EACH - len(outfit.points)]
            outfit.cycle_count += walk.cycle_count
            return []
        if len(batch.outfits) == 2 * _MAX_OUTFITS:  # of too few people to pool
            del batch.outfits[batch.pooled]
        goes_right = walk.view_deg % 360 > 180 and 0 < key[1] < 180
        view_deg = float(folded(walk.view_deg))
        batch.outfits.append(_Outfit(goes_right, view_deg, walk.cycle_count, [point.astype(np.float16)]))
        batch.waiting_people = _people_in(batch.outfits[batch.pooled :])
        return [self._pool(key)] if batch.waiting_people >= MIN_WALKERS else []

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
            own = pool.different if pool else 0, batch.waiting_people if batch else 0
            counts[camera] = max(counts.get(camera, own), own)
        return counts

    def _likest(self, point: np.ndarray, outfits: list[_Outfit]) -> _Outfit | None:
        if not outfits:
            return None
        likenesses = likeness(point, np.array([each.mean for each in outfits]))
        is_alike = likenesses.max() > self._model.calibration.same_outfit
        return outfits[likenesses.argmax()] if is_alike else None

    def _pool(self, key: Key) -> Pool:
        batch, earlier = self._batches[key], self._batches[key].earlier
        pool = pooled(key, [np.array(each.points, np.float32) for each in batch.outfits])
        pool.different = max(_people_in(batch.outfits), MIN_WALKERS)
        if earlier and not _is_another_scene(earlier, pool):
            weights = [min(earlier.walkers, _MAX_WEIGHT_WALKERS), pool.walkers]
            pool = Pool(
                *key,
                earlier.walkers + pool.walkers,
                max(earlier.different, pool.different),
                *merged([earlier, pool], weights),
            )
        batch.pooled, batch.waiting_people = len(batch.outfits), 0
        if batch.pooled >= _MAX_OUTFITS:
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
