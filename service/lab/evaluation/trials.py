"""Galleries made of samples, and the scores of probes against them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gaitid.service.analysis.watching import watched
from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.statistics import Tally
from gaitid.workers.bus.messages import Cycle
from gaitid.workers.bus.requests import Walk
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.matching.clarity import clear_summary
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.learning import Learner
from gaitid.workers.matching.model import Description, Model
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Probe, Templates


class _RememberingModel(Model):
    """A protocol meets each cycle many times."""

    def __init__(self, settings: MatchSettings) -> None:
        super().__init__(settings.model_path)
        self._seen: dict[int, tuple[Cycle, Description]] = {}

    def _description_of(self, cycle: Cycle) -> Description:
        if id(cycle) not in self._seen:
            self._seen[id(cycle)] = cycle, super()._description_of(cycle)
        return self._seen[id(cycle)][1]


class Enroller:
    def __init__(self, settings: MatchSettings) -> None:
        self.templater = Templater(settings, _RememberingModel(settings))
        self._templates: dict[int, tuple[Walk, Templates]] = {}

    def gallery_of(self, samples: Iterable[Sample], site: SiteStatistics | None = None) -> Gallery:
        named = ((sample.person, self._templates_of(walk)) for sample in samples for walk in sample.passes)
        return Gallery(self.templater, named, site)

    def site_of(self, passers_by: Iterable[Sample]) -> SiteStatistics:
        """As `gaitid learn` would leave it. Nobody tells it whose walks they are."""
        learner = Learner(self.templater.model, site := SiteStatistics())
        for sample in passers_by:
            for walk in sample.passes:
                if summary := clear_summary(self.templater.model.describe(walk.cycles)):
                    learner.add(summary, 0.0)
        learner.flush()
        return site

    def _templates_of(self, walk: Walk) -> Templates:
        if id(walk) not in self._templates:
            self._templates[id(walk)] = walk, self.templater.templates_of(walk)
        return self._templates[id(walk)][1]


def learn(gallery: Gallery, samples: Iterable[Sample], rng: np.random.Generator) -> None:
    """As `gaitid learn` does, in a random order. It changes the gallery's site."""
    passers_by = PassersBy(gallery.model, gallery.site)
    walks = [walk for sample in samples for walk in sample.passes]
    for place in rng.permutation(len(walks)):
        watched(gallery, walks[place], lambda walker: passers_by.note(walker, gallery))
    passers_by.flush()


def evidence_of(gallery: Gallery, cycles: list[Cycle]) -> np.ndarray:
    """A z-score for each of the gallery's people. Empty with no cycles."""
    return gallery.evidence([Probe(gallery.model.describe(cycles))])[0] if cycles else np.empty(0)


@dataclass
class Trials:
    firsts: Tally = field(default_factory=Tally)
    ranks: list[float] = field(default_factory=list)
    genuine: list[float] = field(default_factory=list)
    impostor: list[float] = field(default_factory=list)

    def add(self, gallery: Gallery, sample: Sample, evidence: np.ndarray) -> bool:
        """Whether the person is ranked first."""
        rank, genuine = np.inf, -np.inf
        if len(evidence) and sample.person in gallery.people:
            own = gallery.people.index(sample.person)
            rank, genuine = float((evidence >= evidence[own]).sum()), evidence[own]
            self.impostor += np.delete(evidence, own).tolist()
        self.firsts.add(sample.person, sample.path, rank == 1)
        self.ranks.append(rank)
        self.genuine.append(genuine)
        return rank == 1
