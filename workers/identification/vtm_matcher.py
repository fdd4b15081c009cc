"""The paper's matcher: each gallery cycle transformed to the probe's view, and the median of nearest distances."""

from collections.abc import Sequence

import numpy as np

from workers.identification.calibration import Calibration
from workers.identification.model import Description, Model
from workers.silhouette.view import folded

# A view from behind is a poor stand-in for the matching one from the front, unless the camera is level.
_SYMMETRY_WEIGHT = 0.01
# Of minus the log of the distance; cautious, as it is never refined.
_USUAL_STRANGER = Calibration(-1.15, -0.7, 0.05)


class VtmMatcher:
    @staticmethod
    def template(model: Model, cycles: Sequence[Description]) -> np.ndarray:
        """A row for each cycle: its reference view, then its feature's coefficients there and in the mirror view."""
        vtm, rows = model.vtm, []
        for cycle in cycles:
            view, opposite = vtm.nearest_view(
                np.array([folded(cycle.view_deg), 180 - folded(cycle.view_deg)])
            )
            rows.append(
                np.r_[
                    view,
                    opposite,
                    vtm.projected(cycle.amplitudes, view),
                    vtm.projected(cycle.amplitudes, opposite),
                ]
            )
        return np.array(rows)

    def __init__(self, model: Model, walks: list[tuple[int, np.ndarray]], adapt: bool) -> None:
        self._vtm = vtm = model.vtm
        by_person: dict[int, list[np.ndarray]] = {}
        for owner, numbers in walks:
            by_person.setdefault(owner, []).append(
                numbers.astype(np.float32).reshape(-1, 2 + 2 * vtm.bases.shape[2])
            )
        self.people = np.array(list(by_person))
        solved = [self._solved(np.concatenate(rows)) for rows in by_person.values()]
        self._coefficients = np.concatenate(solved).astype(np.float32)
        self._starts = np.cumsum([0, *map(len, solved)])[:-1]

    def evidence(self, cycles: Sequence[Description]) -> np.ndarray:
        nearest = []
        for cycle in cycles:
            view = int(self._vtm.nearest_view(folded(cycle.view_deg)))
            squared = self._vtm.squared_distances(cycle.amplitudes, view, self._coefficients)
            nearest.append(np.minimum.reduceat(squared, self._starts))
        return _USUAL_STRANGER.evidence(-0.5 * np.log(np.median(nearest, axis=0) + 1e-6))

    def _solved(self, rows: np.ndarray) -> np.ndarray:
        """One v for each cycle, from it and the person's mean feature in each of their other reference views."""
        views, projections = rows[:, :2].astype(int), rows[:, 2:].reshape(len(rows), 2, -1)
        references = np.unique(views[:, 0])
        shares = np.bincount(views[:, 0])[references] / len(rows)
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
