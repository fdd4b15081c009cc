"""Makes templates of walks, for the matchers that the settings choose."""

from workers.bus.requests import Walk
from workers.matching import encoder_matcher, head_matcher, vtm_matcher
from workers.matching.matcher import Probe
from workers.matching.model import Description, Model
from workers.matching.settings import MatchSettings
from workers.matching.templates import Template

_VERSION = 4  # of the code that makes templates; a change makes every cached one stale


class Templater:
    def __init__(self, settings: MatchSettings, model: Model | None = None) -> None:
        self.settings = settings
        self.model = model or Model(settings.model_path)
        self.key = f"{_VERSION}-{settings.matcher}-{self.model.digest}"

    def describe(self, walk: Walk) -> list[Description]:
        return [self.model.describe(cycle) for cycle in walk.cycles]

    def probe_of(self, walk: Walk) -> Probe:
        return Probe(self.describe(walk), head_matcher.template_of(walk.strides) if walk.strides else None)

    def template_of(self, walk: Walk) -> Template | None:
        return self.template_from(self.probe_of(walk))

    def template_from(self, probe: Probe) -> Template | None:
        if not probe.cycles:
            return probe.head
        if self.settings.matcher == "vtm":
            return vtm_matcher.template_of(self.model, probe.cycles)
        return encoder_matcher.template_of(probe.cycles)
