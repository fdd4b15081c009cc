"""Unnamed walks as a gallery of their own: which of them a new walk at the same camera is likest, and how surely."""

from collections.abc import Hashable, Sequence

import numpy as np

from gaitid.workers.common.matrices import unit
from gaitid.workers.matching.calibration import Impostors
from gaitid.workers.matching.impostors import CENTRED_SPREAD
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import SiteStatistics, Whitening
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_SHORTLIST, _COHORT = 12, 32
_MAX_DISTRUST = 0.5


class Outfits[Key: Hashable]:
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
            self._points = np.pad(self._points.reshape(row, len(point)), ((0, row + 1), (0, 0)))
            self._views_deg = np.pad(self._views_deg, (0, row + 1))
        self._points[row], self._views_deg[row] = point, folded(view_deg)

    def remove(self, key: Key) -> None:
        """The last takes its place, and leaves no copy."""
        row, last = self._rows.pop(key), self._keys.pop()
        if row < len(self._keys):
            self._keys[row], self._rows[last] = last, row
            self._points[row], self._views_deg[row] = self._points[len(self)], self._views_deg[len(self)]
        self._points[len(self)] = 0

    def likest(
        self, model: Model, site: SiteStatistics, walk: Summary, enrolled: Sequence[np.ndarray] = ()
    ) -> tuple[list[tuple[Key, float]], int]:
        """The nearest few with their z-scores, the best first; and how many are of the walk's view.

        `enrolled` are other people's points at this camera. They show how common the walk is, where outfits are few.
        """
        rows = np.flatnonzero(np.abs(self._views_deg[: len(self)] - folded(walk.view_deg)) < SAME_VIEW_DEG)
        if not len(rows):
            return [], 0
        point, sample = model.point_of(walk), rows[:: len(rows) // _COHORT + 1]
        scored = np.union1d(sample, self._shortlist(point, rows, sample))
        points = np.vstack([self._points[scored], *enrolled[: _COHORT - len(sample)]])
        scores, impostors, spread = _scores(model, site.whitening(walk.scene, walk.view_deg), point, points)
        scores, others = np.split(scores, [len(scored)])
        cohort = scores[np.isin(scored, sample) & (scores < scores.max())]
        z_scores = impostors.z_of(scores, np.r_[cohort, np.sort(others)[:-1]]) / spread
        nearest = np.argsort(-z_scores)[:_SHORTLIST]
        return [(self._keys[scored[each]], float(z_scores[each])) for each in nearest], len(rows)

    def _shortlist(self, point: np.ndarray, rows: np.ndarray, cohort: np.ndarray) -> np.ndarray:
        if len(rows) <= _COHORT:
            return rows
        points = self._points[: len(self)]
        direction = unit(point - self._points[cohort].mean(axis=0))
        rough = (points @ direction / np.sqrt(np.einsum("ij,ij->i", points, points)))[rows]
        return rows[np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST]]


def _scores(
    model: Model, whitening: Whitening | None, point: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, Impostors, float]:
    """In the space that the camera has learnt. Also what impostors score there, and how much wider they spread."""
    calibration = model.calibration
    if whitening is None or whitening.distrust(point, points) > _MAX_DISTRUST:
        return likeness(point, points), calibration.blind, 1.0
    point, points = (whitening.spread.whitened(each - whitening.mean) for each in (point, points))
    scores = likeness(point, points)
    if whitening.only_centres:
        return scores, calibration.learnt, CENTRED_SPREAD
    return scores, calibration.learnt.toward(calibration.blind, whitening.ignorance), 1.0
