"""Each enrolled walk reduced to the numbers that a matcher needs. They are a cache: the store keeps the source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from workers.bus.requests import Walk
from workers.head.features import features_of
from workers.head.strides import joined
from workers.identification import head_gallery
from workers.identification.encoder_matcher import EncoderMatcher
from workers.identification.model import Description, Model
from workers.identification.settings import MatchSettings
from workers.identification.vtm_matcher import VtmMatcher
from workers.store.walks import Walks

_VERSION = 2  # of the code that makes templates; a change makes every cached one stale


class Templater:
    def __init__(self, settings: MatchSettings, model: Model | None = None) -> None:
        self.settings = settings
        self.model = model or Model(settings.model_path)
        self.matcher_type = VtmMatcher if settings.matcher == "vtm" else EncoderMatcher
        self.key = f"{_VERSION}-{settings.matcher}-{self.model.digest}"

    def describe(self, walk: Walk) -> list[Description]:
        return [self.model.describe(cycle) for cycle in walk.cycles]

    def template_of(self, walk: Walk) -> bytes:
        """A letter for the sensor, padded to keep what follows aligned, then its numbers."""
        if walk.cycles:
            rows = self.matcher_type.template(self.model, self.describe(walk))
            return b"s   " + rows.astype("<f2").tobytes()
        features = features_of(joined(walk.strides))
        return b"h   " + head_gallery.describe(features).astype("<f4").tobytes() if features else b""


@dataclass
class Templates:
    """Everybody's, gathered by sensor."""

    names: list[str] = field(default_factory=list)
    silhouettes: list[tuple[int, np.ndarray]] = field(default_factory=list)  # a walk's owner, and its numbers
    heads: list[tuple[int, np.ndarray]] = field(default_factory=list)

    @staticmethod
    def of(named: Iterable[tuple[str, bytes]]) -> "Templates":
        templates, numbers = Templates(), dict[str, int]()
        for name, data in named:
            owner = numbers.setdefault(name, len(numbers))
            if data.startswith(b"s"):
                templates.silhouettes.append((owner, np.frombuffer(data, "<f2", offset=4)))
            elif data:
                templates.heads.append((owner, np.frombuffer(data, "<f4", offset=4)))
        templates.names = list(numbers)
        return templates


def stored_templates(
    walks: Walks, templater: Templater, keep: Callable[[int, bytes], None] = lambda *_: None
) -> Iterator[tuple[str, bytes]]:
    """With their people's names. Those that the cache lacks are made from their walks, and offered to `keep`."""
    for _, name, number, data in walks.templates(templater.key):
        if data is None:
            keep(number, data := templater.template_of(walks.load(number)))
        yield name, data
