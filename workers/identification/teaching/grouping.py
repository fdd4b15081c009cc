"""Sorts the unnamed walks that are under review by walker, as they come.

One click teaches a whole group, so a walk joins one only on evidence that would have earned it a name.
"""

from collections import defaultdict

import numpy as np
from scipy.special import ndtri

from gaitid.workers.matching.gallery import MIN_LEAD
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.outfits import Outfits
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_WRONG_GROUP_RATE = 0.002  # of walks whose walker has no group yet
_MAX_WALKS = 16  # the latest, that a group's mean is of


class Grouper:
    """A group is known by its walks from the view in which it was first seen."""

    def __init__(self, model: Model, site: SiteStatistics) -> None:
        self._model, self._site, self._outfits = model, site, Outfits[str]()
        self._points: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # by group and track
        self._views_deg: dict[str, float] = {}

    def group_for(self, walk: Summary) -> str | None:
        """None if it is like none of them."""
        ranked, count = self._outfits.likest(self._model, self._site, walk)
        if not ranked:
            return None
        (group, z_score), *others = ranked
        is_alone = not others or z_score - others[0][1] >= MIN_LEAD
        return group if is_alone and z_score >= -ndtri(_WRONG_GROUP_RATE / count) else None

    def add(self, group: str, track: str, point: np.ndarray, view_deg: float) -> None:
        if abs(self._views_deg.setdefault(group, float(folded(view_deg))) - folded(view_deg)) < SAME_VIEW_DEG:
            self._points[group][track] = point
            self._update(group)

    def remove(self, group: str, track: str) -> None:
        if self._points.get(group, {}).pop(track, None) is not None:
            self._update(group)

    def _update(self, group: str) -> None:
        if points := list(self._points[group].values())[-_MAX_WALKS:]:
            self._outfits.put(group, np.array(points, np.float32).mean(axis=0), self._views_deg[group])
        else:
            self._outfits.remove(group)
            del self._points[group], self._views_deg[group]
