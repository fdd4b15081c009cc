"""Galleries made of samples, and the scores of probes against them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.statistics import Tally
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import UNNAMED_CAMERA, Cycle, Stride, TrackEnd, TrackStart, camera_of
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.walker import OnDeparture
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


def watched(gallery: Gallery, walk: Walk, on_departure: OnDeparture = lambda _: None) -> IdentityEvent:
    """The `end` event of a walk whose features reach the identifier one by one. Its `named` holds every name given."""
    scene = camera_of(walk.cycles[0].scene) if walk.cycles else UNNAMED_CAMERA
    identifier = Identifier(
        gallery, {walk.camera: CameraSettings(source=walk.camera, scene=scene)}, on_departure
    )
    features: list[Cycle | Stride] = [*walk.cycles, *walk.strides]
    number, named = features[0].track if features else 0, []
    messages = TrackStart(walk.camera, 0, number), *features, TrackEnd(walk.camera, 0, number, "failed")
    for message in embedded(gallery.model, messages):
        for event in identifier.process(message):
            named += event.named
    event.named = list(dict.fromkeys(named))
    return event


def learn(gallery: Gallery, samples: Iterable[Sample], rng: np.random.Generator) -> None:
    """As `gaitid learn` does, in a random order. It changes the gallery's site."""
    passers_by = PassersBy(gallery.model, gallery.site)
    walks = [walk for sample in samples for walk in sample.passes]
    for place in rng.permutation(len(walks)):
        watched(gallery, walks[place], lambda walker: passers_by.note(walker, gallery))
    passers_by.flush()


@dataclass
class Trials:
    firsts: Tally = field(default_factory=Tally)
    ranks: list[float] = field(default_factory=list)
    genuine: list[float] = field(default_factory=list)
    impostor: list[float] = field(default_factory=list)

    def add(self, gallery: Gallery, sample: Sample, cycles: list[Cycle]) -> bool:
        """Whether the person is ranked first."""
        rank, genuine = np.inf, -np.inf
        if cycles and sample.person in gallery.people:
            evidence = gallery.evidence([Probe(gallery.model.describe(cycles))])[0]
            own = gallery.people.index(sample.person)
            rank, genuine = float((evidence >= evidence[own]).sum()), evidence[own]
            self.impostor += np.delete(evidence, own).tolist()
        self.firsts.add(sample.person, sample.path, rank == 1)
        self.ranks.append(rank)
        self.genuine.append(genuine)
        return rank == 1
