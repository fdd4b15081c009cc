"""Everybody who is enrolled, and what both sensors' evidence adds up to.

Evidence for a person is minus the log of the chance that a stranger would match them as well.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from workers.bus.messages import Candidate, Cycle
from workers.bus.requests import Walk
from workers.head.features import features_of
from workers.head.strides import joined
from workers.identification import head_gallery
from workers.identification.paper_matcher import PaperMatcher

MAX_CANDIDATES = 5
MIN_LEAD = 2.0  # in evidence, over the runner-up
_SECOND_SENSOR_COST = 2.3  # Fisher's correction: two chances multiplied are not yet a chance


@dataclass
class Match:
    candidates: list[Candidate]
    person: str | None = None  # the best, if sure enough
    evidence: float = -np.inf
    sensor_scores: dict[str, float] = field(default_factory=dict)  # for the best candidate


class Gallery:
    def __init__(self, walks: Iterable[tuple[str, int, Walk]], false_name_rate: float = 0.01) -> None:
        numbers: dict[str, int] = {}
        owned = [(numbers.setdefault(name, len(numbers)), walk) for name, _, walk in walks]
        self.names = list(numbers)
        self.withdrawn: set[str] = set()  # removed or renamed, while the next gallery is being fitted
        self._false_name_rate = false_name_rate
        self._silhouettes = PaperMatcher(owned)
        heads = [
            (owner, found)
            for owner, walk in owned
            if walk.strides and (found := features_of(joined(walk.strides)))
        ]
        self._heads = None
        if heads:
            described = np.array([head_gallery.describe(features) for _, features in heads])
            self._heads = head_gallery.HeadGallery(described, np.array([owner for owner, _ in heads]))

    def describe(self, cycle: Cycle) -> np.ndarray:
        return self._silhouettes.describe(cycle)

    def match(self, cycles: Sequence[np.ndarray], head: np.ndarray | None) -> Match:
        by_sensor = np.full((2, len(self.names)), np.nan)
        if cycles and len(self._silhouettes.people):
            by_sensor[0, self._silhouettes.people] = self._silhouettes.evidence(cycles)
        if head is not None and self._heads:
            by_sensor[1, self._heads.people] = self._heads.evidence(head)
        total, sensors = np.nansum(by_sensor, axis=0), np.isfinite(by_sensor).sum(axis=0)
        total -= _SECOND_SENSOR_COST * (sensors - 1)
        known = np.flatnonzero(sensors)
        ranked = known[np.argsort(-total[known])[: MAX_CANDIDATES + len(self.withdrawn)]]
        candidates = [Candidate(self.names[index], _score(total[index], len(known))) for index in ranked]
        match = Match([each for each in candidates if each.person not in self.withdrawn][:MAX_CANDIDATES])
        if not candidates:
            return match
        own = zip(("silhouette", "head"), by_sensor[:, ranked[0]], strict=True)
        match.sensor_scores = {
            sensor: _score(value, len(known)) for sensor, value in own if np.isfinite(value)
        }
        if candidates[0].score >= 1 - self._false_name_rate and candidates[0].person not in self.withdrawn:
            match.evidence = float(total[ranked[0]])
            if len(ranked) == 1 or match.evidence - total[ranked[1]] >= MIN_LEAD:
                match.person = candidates[0].person
        return match


def _score(evidence: float, people: int) -> float:
    """About the chance that a stranger would match nobody so well, in a gallery of this size."""
    return float(f"{1 / (1 + people * np.exp(min(-evidence, 600))):.5g}")
