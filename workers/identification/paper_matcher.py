"""Makihara's matcher: distances between amplitude spectra, with each enrolled cycle also mirrored."""

from collections.abc import Iterable, Sequence

import numpy as np

from workers.bus.messages import Cycle
from workers.bus.requests import Walk
from workers.silhouette.spectrum import paper_amplitudes, spectrum_of

MAX_DISTANCE = 2.0
NEIGHBOUR_SHARE = 0.8  # a name reaches at most this far toward the nearest other person


class PaperMatcher:
    def __init__(self, walks: Iterable[tuple[int, Walk]]) -> None:
        by_person: dict[int, list[np.ndarray]] = {}
        for name, walk in walks:
            for amplitudes in map(self.describe, walk.cycles):
                by_person.setdefault(name, []).extend([amplitudes, amplitudes[..., ::-1]])
        self.people = np.array(list(by_person), int)
        counts = [len(features) for features in by_person.values()]
        self._starts = np.cumsum([0, *counts])[:-1]
        self._features = np.array([each for features in by_person.values() for each in features]).reshape(
            -1, 1800
        )
        self._norms = (self._features**2).sum(axis=1)
        self._reach = np.full(len(counts), MAX_DISTANCE)
        for index, features in enumerate(by_person.values()):
            others = np.delete(self._distances(features), index)
            self._reach[index] = min(MAX_DISTANCE, NEIGHBOUR_SHARE * others.min(initial=np.inf))

    def describe(self, cycle: Cycle) -> np.ndarray:
        return paper_amplitudes(spectrum_of(cycle))

    def evidence(self, described: Sequence[np.ndarray]) -> np.ndarray:
        distances = self._distances(described)
        return np.log(100 * len(self.people)) + 12 * (1 - distances / self._reach[distances.argmin()])

    def _distances(self, described: Sequence[np.ndarray]) -> np.ndarray:
        probes = np.reshape(described, (len(described), -1))
        squared = (probes**2).sum(axis=1)[:, None] + self._norms - 2 * probes @ self._features.T
        nearest = np.minimum.reduceat(squared, self._starts, axis=1)
        return np.median(np.sqrt(np.maximum(nearest, 1e-6)), axis=0)
