"""The paper's matcher: each gallery cycle transformed to the probe's view, and the median of nearest distances."""

from collections.abc import Sequence

import numpy as np

from gaitid.workers.capture.settings import Sensor
from gaitid.workers.matching.calibration import without_the_best
from gaitid.workers.matching.impostors import Evidence
from gaitid.workers.matching.model import Description, Model
from gaitid.workers.matching.templates import Probe, VtmTemplate
from gaitid.workers.vision.silhouette.view import folded

# A view from behind is a poor stand-in for the matching one from the front, unless the camera is level.
_SYMMETRY_WEIGHT = 0.01


class VtmMatcher:
    sensor: Sensor = "silhouette"

    def __init__(self, model: Model, walks: Sequence[tuple[int, VtmTemplate]], *_: object) -> None:
        self._vtm, self._impostors = model.vtm, model.calibration.vtm
        by_person: dict[int, list[VtmTemplate]] = {}
        for owner, template in walks:
            by_person.setdefault(owner, []).append(template)
        self.people = np.array(list(by_person))
        solved = [self._solved(templates) for templates in by_person.values()]
        self._coefficients = np.concatenate(solved).astype(np.float32)
        self._starts = np.cumsum([0, *map(len, solved)])[:-1]

    @staticmethod
    def template_of(model: Model, probe: Probe) -> VtmTemplate | None:
        if not probe.cycles:
            return None
        views_deg = np.array([cycle.view_deg for cycle in probe.cycles])
        references = model.vtm.nearest_view(np.stack([folded(views_deg), 180 - folded(views_deg)], axis=1))
        projections = [
            [model.vtm.projected(cycle.amplitudes, view) for view in own]
            for cycle, own in zip(probe.cycles, references, strict=True)
        ]
        return VtmTemplate(views_deg, references, np.array(projections, np.float16))

    @staticmethod
    def probe_from(model: Model, template: VtmTemplate) -> Probe:
        rows = zip(
            template.projections[:, 0], template.references[:, 0], template.views_deg.tolist(), strict=True
        )
        return Probe(
            [
                Description(np.empty(0), model.vtm.unprojected(own, view), view_deg, 1.0)
                for own, view, view_deg in rows
            ]
        )

    def evidence(self, probe: Probe, without: int | None = None) -> list[Evidence]:
        others = np.flatnonzero(self.people != without)
        if not (probe.cycles and len(others)):
            return []
        scores, z_scores = self.scores(probe.cycles)[others], np.full(len(self.people), np.nan)
        z_scores[others] = self._impostors.z_of(scores, without_the_best(scores))
        return [Evidence("blind", z_scores, others)]

    def scores(self, cycles: Sequence[Description]) -> np.ndarray:
        """(people,): 1 - the median, over the probe's cycles, of the distance to each person's nearest cycle."""
        nearest = []
        for cycle in cycles:
            view = int(self._vtm.nearest_view(folded(cycle.view_deg)))
            distances = self._vtm.relative_distances(cycle.amplitudes, view, self._coefficients)
            nearest.append(np.minimum.reduceat(distances, self._starts))
        return 1 - np.median(nearest, axis=0)

    def _solved(self, templates: list[VtmTemplate]) -> np.ndarray:
        """One v for each cycle, from it and the person's mean feature in each of their other reference views."""
        views = np.concatenate([each.references for each in templates])
        projections = np.concatenate([each.projections for each in templates]).astype(np.float32)
        references = np.unique(views[:, 0])
        shares = np.bincount(views[:, 0])[references] / len(views)
        means = np.array([projections[views[:, 0] == view].mean(axis=0) for view in references])
        pairs = np.array([views[views[:, 0] == view][0] for view in references])
        solved = []
        for index, view in enumerate(references):
            # A view that only a few cycles strayed into is not a reference of its own.
            weights = np.where(references == view, 1, np.minimum(1, shares * len(references)) ** 2)
            own = projections[views[:, 0] == view]
            stacked = np.repeat(means[None], len(own), axis=0)
            stacked[:, index] = own
            both_weights = np.outer(weights, [1, _SYMMETRY_WEIGHT]).ravel()
            solved.append(
                self._vtm.coefficients(
                    stacked.reshape(len(own), -1, own.shape[2]), pairs.ravel(), both_weights
                )
            )
        return np.concatenate(solved)
