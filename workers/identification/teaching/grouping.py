"""Sorts unnamed walks by walker, as they come.

One click teaches a whole group, so a walk joins one only on evidence that would have earned it a name: the groups
are a gallery, and the same calibration says what a stranger to them scores.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from gaitid.workers.matching.gallery import MIN_LEAD
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_WRONG_GROUP_RATE = 0.002  # of walks whose walker has no group yet
_MAX_COMPARED = 400  # the groups that grew most lately
_COHORT = 32
_MAX_DISTRUST = 0.5


@dataclass
class _Group:
    view_deg: float  # folded
    points: dict[str, np.ndarray] = field(default_factory=dict)  # by track
    mean: np.ndarray = field(default_factory=lambda: np.empty(0))


class Grouper:
    def __init__(self, model: Model, site: SiteStatistics) -> None:
        self._model, self._site = model, site
        self._groups: dict[str, _Group] = {}

    def group_for(self, walk: Summary) -> str | None:
        """None if it is like none of them."""
        view_deg = float(folded(walk.view_deg))
        near = [name for name, each in self._groups.items() if abs(each.view_deg - view_deg) < SAME_VIEW_DEG]
        if not (near := near[-_MAX_COMPARED:]):
            return None
        point, means = self._model.point_of(walk), np.array([self._groups[name].mean for name in near])
        whitening = self._site.whitening(walk.scene, walk.view_deg)
        if whitening and (whitening.only_centres or whitening.distrust(point, means) > _MAX_DISTRUST):
            whitening = None
        if whitening:
            point, means = (whitening.spread.whitened(each - whitening.mean) for each in (point, means))
        scores, calibration = likeness(point, means), self._model.calibration
        impostors = calibration.learnt.toward(calibration.blind, whitening.ignorance if whitening else 1.0)
        z_scores = impostors.z_of(scores, np.delete(scores, scores.argmax())[-_COHORT:])
        best, *others = np.argsort(-z_scores)[:2]
        is_alone = not others or z_scores[best] - z_scores[others[0]] >= MIN_LEAD
        return near[best] if is_alone and z_scores[best] >= -ndtri(_WRONG_GROUP_RATE / len(near)) else None

    def add(self, name: str, track: str, point: np.ndarray, view_deg: float) -> None:
        group = self._groups[name] = self._groups.pop(name, _Group(float(folded(view_deg))))
        group.points[track] = point
        count = len(group.points)
        group.mean = group.mean + (point - group.mean) / count if count > 1 else point.astype(np.float32)

    def remove(self, name: str, track: str) -> None:
        group = self._groups.get(name)
        if group is None or (point := group.points.pop(track, None)) is None:
            return
        if group.points:
            group.mean += (group.mean - point) / len(group.points)
        else:
            del self._groups[name]
