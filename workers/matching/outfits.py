"""Unnamed walks as a gallery of their own: which of them a new walk at the same camera is likest, and how surely."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np

from gaitid.workers.common.matrices import unit
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_SHORTLIST, _COHORT = 12, 32
_MAX_DISTRUST = 0.5

Key = TypeVar("Key", bound=Hashable)


class Outfits(Generic[Key]):
    """Each is the mean point of some walks that look alike."""

    def __init__(self) -> None:
        self._keys: list[Key] = []
        self._rows: dict[Key, int] = {}
        self._points, self._views_deg = np.empty((0, 0), np.float32), np.empty(0)

    def __len__(self) -> int:
        return len(self._keys)

    def put(self, key: Key, point: np.ndarray, view_deg: float) -> None:
        row = self._rows.setdefault(key, len(self._keys))
        self._keys[row : row + 1] = [key]
        if row == len(self._points):
            self._points = np.resize(self._points, (2 * row + 1, len(point)))
            self._views_deg = np.resize(self._views_deg, 2 * row + 1)
        self._points[row], self._views_deg[row] = point, folded(view_deg)

    def remove(self, key: Key) -> None:
        """The last takes its place, and leaves no copy."""
        row, last = self._rows.pop(key), self._keys.pop()
        if row < len(self._keys):
            self._keys[row], self._rows[last] = last, row
            self._points[row], self._views_deg[row] = self._points[len(self)], self._views_deg[len(self)]
        self._points[len(self)] = 0

    def likest(
        self,
        model: Model,
        site: SiteStatistics,
        walk: Summary,
        may_be: Callable[[Key], bool] = lambda _: True,
    ) -> tuple[list[tuple[Key, float]], int]:
        """The nearest few with their z-scores, the best first; and how many are of the walk's view."""
        rows = np.flatnonzero(np.abs(self._views_deg[: len(self)] - folded(walk.view_deg)) < SAME_VIEW_DEG)
        if not len(rows):
            return [], 0
        point, cohort = model.point_of(walk), rows[:: len(rows) // _COHORT + 1]
        scored = np.union1d(cohort, self._shortlist(point, rows, cohort))
        points, whitening = self._points[scored], site.whitening(walk.scene, walk.view_deg)
        if whitening and (whitening.only_centres or whitening.distrust(point, points) > _MAX_DISTRUST):
            whitening = None
        if whitening:
            point, points = (whitening.spread.whitened(each - whitening.mean) for each in (point, points))
        scores, calibration = likeness(point, points), model.calibration
        impostors = calibration.learnt.toward(calibration.blind, whitening.ignorance if whitening else 1.0)
        z_scores = impostors.z_of(scores, scores[np.isin(scored, cohort) & (scores < scores.max())])
        ranked = (
            (self._keys[scored[each]], float(z_scores[each])) for each in np.argsort(-z_scores)[:_SHORTLIST]
        )
        return [each for each in ranked if may_be(each[0])], len(rows)

    def _shortlist(self, point: np.ndarray, rows: np.ndarray, cohort: np.ndarray) -> np.ndarray:
        if len(rows) <= _COHORT:
            return rows
        points = self._points[: len(self)]
        direction = unit(point - self._points[cohort].mean(axis=0))
        rough = (points @ direction / np.sqrt(np.einsum("ij,ij->i", points, points)))[rows]
        return rows[np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST]]
