"""Galleries made of samples, and the scores of probes against them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from service.lab.evaluation.dataset import Sample
from workers.bus.messages import Cycle
from workers.matching.gallery import Gallery
from workers.matching.matcher import Probe
from workers.matching.model import Description, Model
from workers.matching.settings import MatchSettings
from workers.matching.templater import Templater


class _RememberingModel(Model):
    """A protocol meets each cycle many times."""

    def __init__(self, settings: MatchSettings) -> None:
        super().__init__(settings.model_path)
        self._seen: dict[int, tuple[Cycle, Description]] = {}

    def describe(self, cycle: Cycle) -> Description:
        if id(cycle) not in self._seen:
            self._seen[id(cycle)] = cycle, super().describe(cycle)
        return self._seen[id(cycle)][1]


class Enroller:
    def __init__(self, settings: MatchSettings) -> None:
        self.templater = Templater(settings, _RememberingModel(settings))

    def gallery_of(self, samples: Iterable[Sample]) -> Gallery:
        named = (
            (sample.person, self.templater.template_of(walk)) for sample in samples for walk in sample.passes
        )
        return Gallery(self.templater, named)


@dataclass
class Trials:
    people: list[str] = field(default_factory=list)
    ranks: list[float] = field(default_factory=list)
    genuine: list[float] = field(default_factory=list)
    impostor: list[float] = field(default_factory=list)

    def add(self, gallery: Gallery, person: str, cycles: list[Cycle]) -> bool:
        """Whether the person is ranked first."""
        rank, genuine = np.inf, -np.inf
        if cycles and person in gallery.names:
            probe = Probe([gallery.describe(cycle) for cycle in cycles])
            evidence = gallery.evidence(probe)[0]
            own, standings = gallery.names.index(person), gallery.standings(probe, evidence)
            rank, genuine = float((standings >= standings[own]).sum()), evidence[own]
            self.impostor += np.delete(evidence, own).tolist()
        self.people.append(person)
        self.ranks.append(rank)
        self.genuine.append(genuine)
        return rank == 1
