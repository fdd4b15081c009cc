"""Walks being collected for live enrolments. They stay in memory, and only while their command keeps asking."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from workers.bus.messages import CameraMessage
from workers.bus.requests import Refused, Reply, Taken, TakeWalks, Walk
from workers.common.errors import InputError
from workers.identification.collector import WalkCollector

_LAPSE_S = 10.0


@dataclass
class _Session:
    zone: str
    asked_s: float = 0.0
    collector: WalkCollector = field(default_factory=WalkCollector)
    walks: list[Walk] = field(default_factory=list)
    refusal: str | None = None


class LiveEnrolments:
    def __init__(self, zones: Collection[str]) -> None:
        self.zones = zones
        self._sessions: dict[str, _Session] = {}

    def observe(self, zone: str, message: CameraMessage) -> None:
        for name, session in list(self._sessions.items()):
            if time.monotonic() - session.asked_s > _LAPSE_S:
                del self._sessions[name]
            elif session.zone == zone and not session.refusal:
                try:
                    session.walks += session.collector.process(message)
                except InputError as error:
                    session.refusal = str(error)

    def require_zone(self, zone: str) -> None:
        if zone not in self.zones:
            raise InputError(f"no zone {zone!r}; the service has {', '.join(sorted(self.zones))}")

    def take(self, request: TakeWalks) -> Reply:
        self.require_zone(request.zone)
        session = self._sessions.setdefault(request.session, _Session(request.zone))
        if session.refusal:
            return Refused(session.refusal)
        walks, session.walks, session.asked_s = session.walks, [], time.monotonic()
        reasons, session.collector.reasons = session.collector.reasons, []
        return Taken(walks, reasons)
