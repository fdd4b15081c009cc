"""Gathers passers-by in memory until there are enough different ones to pool.

Walks in one outfit count as one, so nobody weighs more for passing often. Nothing is handed on until it mixes so
many people that no one of them can be read back from it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from gaitid.workers.bus.messages import camera_of, cameras_in
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pairs import PairStatistics, Place
from gaitid.workers.matching.pools import MAX_DIRECTIONS, Pool, main_directions, merged, view_bin
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import folded

MIN_WALKERS = 8
REMEMBERED_S = 86_400.0  # the longest that a walker is held in memory
_MAX_OUTFITS, _MAX_WALKS_EACH = 64, 12  # in one batch
_MAX_WEIGHT_WALKERS = 150.0  # of all that came before a batch, so that the statistics follow slow change
_ENROLLED_SHARE = 0.33  # of walks stand out, at a camera that the enrolled use; a fifth of strangers' do
_USUAL_VARIANCE = 0.6  # of walkers' points, for a pool that has no spread
_CHANGED_SCENE = 4.0  # a batch whose mean is off by so many times its expected square is from another scene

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


class Guess(NamedTuple):
    """What the gallery made of a walk."""

    is_stranger: bool = True  # a spread of the enrolled would erase what sets them apart
    nearest: str | None = None  # of the enrolled people
    is_sure: bool = False  # they were named so, or that person stood out from the rest


_STRANGER = Guess()


@dataclass
class _Outfit:
    """Walks that look alike."""

    goes_right: bool
    view_deg: float  # folded
    cycle_count: int = 0
    points: list[np.ndarray] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)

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
    told_apart: int = 0  # people among the rest, by their looks alone
    waiting_people: int = 0  # who count toward the next pool


def _enrolled_among(outfits: list[_Outfit]) -> int:
    """How many enrolled people they show. Strangers' walks stand out as somebody too, but far fewer of them."""
    guesses = [guess for each in outfits for guess in each.guesses]
    sure = [each.nearest for each in guesses if each.is_sure]
    if len(sure) < _ENROLLED_SHARE * len(guesses):
        return 0
    # Most of the other guesses are then right too, so each counts for a half.
    return (len(set(sure)) + len({each.nearest for each in guesses})) // 2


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
    """Strangers give a camera its mean and its spread. Until enough have passed, everybody gives it a mean."""

    def __init__(self, model: Model, statistics: SiteStatistics | PairStatistics) -> None:
        self._model, self.statistics = model, statistics
        self._batches: dict[tuple[Place, bool], _Batch] = {}  # and whether it is of strangers alone

    def add(self, walk: Summary, time_s: float, guess: Guess = _STRANGER) -> list[Pool]:
        """Returns the pools that changed, which they do each time that enough new walkers have passed."""
        key = walk.scene, view_bin(walk.view_deg)
        return self.add_point(key, self._model.point_of(walk), walk, time_s, guess)

    def add_point(
        self, key: Place, point: np.ndarray, walk: Summary, time_s: float, guess: Guess = _STRANGER
    ) -> list[Pool]:
        """The walk gives only the point's direction and length."""
        pools = []
        for is_strangers in (True, False) if guess.is_stranger else (False,):
            earlier = self.statistics.pools.get(key)
            has_spread = earlier is not None and len(earlier.spread) > 0
            batch = self._batches.setdefault(
                (key, is_strangers), _Batch(time_s, earlier if has_spread == is_strangers else None)
            )
            is_new = self._join(batch, walk, point, guess)
            if is_strangers or not has_spread:
                waiting = batch.outfits[batch.pooled :]
                batch.told_apart = _people_in(waiting) if is_new else batch.told_apart
                enrolled = _enrolled_among(waiting)
                # The enrolled go unnamed too, in a coat or a hurry. Whitening by them alone favours strangers.
                batch.waiting_people = (
                    max(batch.told_apart - enrolled, 0) if is_strangers else max(batch.told_apart, enrolled)
                )
                pools += [self._pool(key, is_strangers)] if batch.waiting_people >= MIN_WALKERS else []
        return pools

    def passes_like(self, walk: Summary) -> int:
        """How many of today's walks at its camera were in this outfit, up to a dozen."""
        batch = self._batches.get(((walk.scene, view_bin(walk.view_deg)), False))
        outfit = batch and self._likest(self._model.point_of(walk), batch.outfits)
        return len(outfit.points) if outfit else 0

    def flush(self) -> list[Pool]:
        """Pools the last few too. Only where no pool of this run was stored: the difference would be theirs."""
        begun = [place for place, batch in self._batches.items() if batch.pooled]
        return [
            self._pool(key, is_strangers)
            for key, is_strangers in begun
            if is_strangers or not len(self.statistics.pools[key].spread)
        ]

    def expire(self, now_s: float) -> None:
        self._batches = {
            key: each for key, each in self._batches.items() if now_s - each.started_s < REMEMBERED_S
        }

    def replace(self, pool: Pool) -> None:
        """By one that was learnt elsewhere."""
        self._batches = {
            key: each for key, each in self._batches.items() if key[0] != (pool.scene, pool.view_deg)
        }
        self.statistics.put(pool)

    def forget(self, camera: str) -> None:
        self._batches = {
            key: each for key, each in self._batches.items() if camera not in cameras_in(key[0][0])
        }
        self.statistics.forget(camera)

    def progress(self) -> dict[str, tuple[int, int]]:
        """By camera, in its best view: how many walkers are pooled, and how many more wait in memory."""
        counts: dict[str, tuple[int, int]] = {}
        for key in {*(key for key, _ in self._batches), *self.statistics.pools}:
            pool, camera = self.statistics.pools.get(key), camera_of(key[0])
            waiting = [
                self._batches[key, each].waiting_people
                for each in (True, False)
                if (key, each) in self._batches
            ]
            own = pool.different if pool else 0, max(waiting, default=0)
            counts[camera] = max(counts.get(camera, own), own)
        return counts

    def _join(self, batch: _Batch, walk: Summary, point: np.ndarray, guess: Guess) -> bool:
        """Returns whether its outfit is a new one."""
        outfit = self._likest(point, batch.outfits)
        if outfit is None:
            if len(batch.outfits) == 2 * _MAX_OUTFITS:  # of too few people to pool
                del batch.outfits[batch.pooled]
            goes_right = walk.view_deg % 360 > 180 and 0 < view_bin(walk.view_deg) < 180
            batch.outfits.append(outfit := _Outfit(goes_right, float(folded(walk.view_deg))))
        outfit.cycle_count += walk.cycle_count
        if len(outfit.points) < _MAX_WALKS_EACH:
            outfit.points.append(point.astype(np.float16))
            outfit.guesses.append(guess)
        return len(outfit.points) == 1

    def _likest(self, point: np.ndarray, outfits: list[_Outfit]) -> _Outfit | None:
        if not outfits:
            return None
        likenesses = likeness(point, np.array([each.mean for each in outfits]))
        is_alike = likenesses.max() > self._model.calibration.same_outfit
        return outfits[likenesses.argmax()] if is_alike else None

    def _pool(self, key: Place, is_strangers: bool) -> Pool:
        batch = self._batches[key, is_strangers]
        pool = pooled(key, [np.array(each.points, np.float32) for each in batch.outfits], is_strangers)
        pool.different = max(_people_in(batch.outfits), _enrolled_among(batch.outfits), MIN_WALKERS)
        if (earlier := batch.earlier) and not _is_another_scene(earlier, pool):
            weights = [min(earlier.walkers, _MAX_WEIGHT_WALKERS), pool.walkers]
            different = max(earlier.different, pool.different)
            pool = Pool(*key, earlier.walkers + pool.walkers, different, *merged([earlier, pool], weights))
        batch.pooled, batch.told_apart, batch.waiting_people = len(batch.outfits), 0, 0
        if batch.pooled >= _MAX_OUTFITS:
            del self._batches[key, is_strangers]
        if is_strangers and (key, False) in self._batches:
            self._batches[key, False].waiting_people = 0
        self.statistics.put(pool)
        return pool


def pooled(key: Place, walkers: list[np.ndarray], with_spread: bool = True) -> Pool:
    mean = np.mean([points.mean(axis=0) for points in walkers], axis=0)
    rows = np.concatenate(
        [(points - mean) / np.float32(np.sqrt(len(points) * len(walkers))) for points in walkers]
    )
    # With a direction for every walk, the walks would lie exactly in what is kept.
    kept = min(MAX_DIRECTIONS, len(rows) // 2) if with_spread else 0
    return Pool(*key, len(walkers), len(walkers), mean, main_directions(rows, kept))


def _is_another_scene(earlier: Pool, later: Pool) -> bool:
    """As when a camera was moved while the service was stopped."""
    expected = sum(
        (np.sum(pool.spread**2) or _USUAL_VARIANCE) / min(pool.walkers, _MAX_WEIGHT_WALKERS)
        for pool in (earlier, later)
    )
    return bool(np.sum((earlier.mean - later.mean) ** 2) > _CHANGED_SCENE * expected)
