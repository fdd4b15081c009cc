"""Plays recorded walks to the identifier, as if a site's cameras had seen them one after another."""

import itertools
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraMessage, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import EmbeddedCycle
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.walker import OnDeparture
from gaitid.workers.identification.settings import ZoneSettings
from gaitid.workers.matching.gallery import Gallery

_ZONE, _PAUSE_S, _MARK_S = "site", 5.0, 0.25


class Staging:
    """Its cameras all see the same floor."""

    def __init__(
        self, gallery: Gallery, cameras: list[str], on_departure: OnDeparture = lambda _: None
    ) -> None:
        self._cameras, self._numbers, self._now_s = cameras, itertools.count(1), 0.0
        settings = {name: CameraSettings(source=name, zone=_ZONE) for name in cameras}
        self._identifier = Identifier(gallery, settings, on_departure, {_ZONE: ZoneSettings(overlap=True)})

    def play(self, walks: Mapping[str, Walk]) -> list[IdentityEvent]:
        """These begin together, each at its camera. Returns the `end` events, whose `named` hold every name given."""
        messages = [each for camera, walk in walks.items() for each in self._messages_of(camera, walk)]
        start_s, self._now_s = self._now_s, max(each.time_s for each in messages) + _PAUSE_S
        for camera in self._cameras:
            own = [
                each for each in messages if each.camera == camera and isinstance(each, TrackStart | TrackEnd)
            ]
            for time_s in np.arange(start_s, self._now_s, _MARK_S).tolist():
                is_there = own and own[0].time_s <= time_s < own[1].time_s
                places = [Position(own[0].track, (0, 0, 1, 1), True)] if is_there else []
                messages.append(TimeMark(camera, time_s, places))
        messages.sort(key=lambda each: each.time_s)
        return [
            event for each in messages for event in self._identifier.process(each) if event.phase == "end"
        ]

    def _messages_of(self, camera: str, walk: Walk) -> list[CameraMessage]:
        number, first = next(self._numbers), walk.cycles[0]
        shift_s = self._now_s - (first.time_s - first.period_s)
        cycles = [
            EmbeddedCycle(
                camera,
                cycle.time_s + shift_s,
                number,
                each._replace(source=replace(cycle, time_s=cycle.time_s + shift_s)),
            )
            for cycle, each in zip(
                walk.cycles, self._identifier.gallery.model.describe(walk.cycles), strict=True
            )
        ]
        return [
            TrackStart(camera, self._now_s, number),
            *cycles,
            TrackEnd(camera, cycles[-1].time_s, number, ""),
        ]
