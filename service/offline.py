"""The service's own stages, chained in one process over a recording."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from workers.bus.messages import CameraMessage, IdentityEvent
from workers.bus.requests import Walk
from workers.capture.settings import CameraSettings
from workers.capture.worker import replay
from workers.identification.collector import WalkCollector
from workers.identification.gallery import Gallery
from workers.identification.identifier import Identifier
from workers.vision import stage_for


class Analysis:
    """One recording through its vision stage. It can be run once."""

    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self.path = path
        self._name = path.absolute().name.encode(errors="replace").decode()
        self._settings = replace(settings, source=str(path), loop=False)
        self.stage = stage_for(self._name, self._settings)
        self.on_frame: Callable[[], None] = lambda: None
        self._reasons: list[str] = []

    def messages(self) -> Iterator[CameraMessage]:
        for message in replay(self._name, self._settings, 0.0):
            self.on_frame()
            yield from self.stage.process(message)

    def events(self, gallery: Gallery) -> Iterator[IdentityEvent]:
        identifier = Identifier(gallery, {self._name: self._settings.zone})
        for message in self.messages():
            for event in identifier.process(message):
                if event.phase == "end" and event.reason and event.reason not in self._reasons:
                    self._reasons.append(event.reason)
                yield event

    def walks(self) -> list[Walk]:
        collector = WalkCollector()
        walks = [walk for message in self.messages() for walk in collector.process(message)]
        self._reasons = list(dict.fromkeys(collector.reasons))
        for walk in walks:
            for cycle in walk.cycles:
                cycle.spectrum = None  # ten times the size of its source, and thousands of walks may wait
        return walks

    def why_nothing(self) -> str:
        if self._reasons:
            cause = ", ".join(self._reasons)
        elif self.stage.passed_over:
            cause = "something moved, but not an upright person in full view"
        else:
            cause = "nothing moved"
        return f"{self.path}: no usable walk: {cause}"
