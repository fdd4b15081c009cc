"""The matchers that the settings choose, and the templates that they make of walks."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np

from gaitid.workers.bus.messages import Cycle, camera_of
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.settings import Sensor
from gaitid.workers.matching.encoder_matcher import EncoderMatcher
from gaitid.workers.matching.head_matcher import HeadMatcher, head_of
from gaitid.workers.matching.impostors import Evidence
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.matching.templates import Probe, Template, Templates
from gaitid.workers.matching.vtm_matcher import VtmMatcher
from gaitid.workers.vision.head.steps import warm_up_steps
from gaitid.workers.vision.silhouette.volume import WIDTH

_VERSION = 6  # of the code that makes templates; a change makes every cached one stale
_WARM_UP_FRAMES = 9


class Matcher(Protocol):
    sensor: Sensor
    people: np.ndarray  # the numbers of those who have its templates

    def __init__(
        self, model: Model, walks: Sequence[tuple[int, Any]], site: SiteStatistics, earlier: Any
    ) -> None:
        """Each template comes with its person's number. An `earlier` one of its kind may spare it work."""

    @staticmethod
    def template_of(model: Model, probe: Probe) -> Template | None:
        """None if the probe holds nothing from its sensor."""

    @staticmethod
    def probe_from(model: Model, template: Any) -> Probe:
        """One that would give this template."""

    def evidence(self, probe: Probe, without: int | None = None) -> list[Evidence]:
        """Empty if the probe holds nothing from its sensor. `without` is a person's number."""


MATCHERS: dict[str, type[Matcher]] = {"encoder": EncoderMatcher, "vtm": VtmMatcher, "head": HeadMatcher}
_CHOSEN = {"default": ("encoder", "head"), "vtm": ("vtm", "head")}


class Templater:
    def __init__(self, settings: MatchSettings, model: Model | None = None) -> None:
        self.settings, self.model = settings, model or Model(settings.model_path)
        self.matchers = {name: MATCHERS[name] for name in _CHOSEN[settings.matcher]}
        self.key = f"{_VERSION}-{settings.matcher}-{self.model.digest}"

    def probe_of(self, walk: Walk) -> Probe:
        camera = camera_of(walk.cycles[0].scene) if walk.cycles else walk.camera
        return Probe(
            self.model.describe(walk.cycles), head_of(walk.strides) if walk.strides else None, camera
        )

    def templates_of(self, walk: Walk) -> Templates:
        return self.templates_from(self.probe_of(walk))

    def templates_from(self, probe: Probe) -> Templates:
        made = {name: matcher.template_of(self.model, probe) for name, matcher in self.matchers.items()}
        return {name: template for name, template in made.items() if template}

    def warm_up(self, sensors: Collection[Sensor]) -> None:
        """Loads the kernels that matching uses, so that the first real walker does not wait for numba."""
        if "silhouette" in sensors:
            silhouettes = np.ones((_WARM_UP_FRAMES, WIDTH), np.uint64)
            self.model.describe(
                [Cycle("", 0.0, 0, 1.0, silhouettes, np.linspace(-1, 0, len(silhouettes)), (0.0, 0.0))]
            )
        if "head" in sensors:
            warm_up_steps()
