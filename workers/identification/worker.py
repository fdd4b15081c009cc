"""The identification worker: sockets round the identifier and the store."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import zmq

from workers.bus import loop
from workers.bus.messages import (
    CameraMessage,
    Cycle,
    IdentityEvent,
    SourceEnd,
    TimeMark,
    TrackEnd,
    TrackStart,
)
from workers.bus.requests import Refused, Reply, Request, Taken, TakeWalks, Walk
from workers.bus.sockets import Inbox, Publisher, RequestInbox, topic_of
from workers.errors import InputError
from workers.identification.collector import WalkCollector
from workers.identification.gallery import Gallery
from workers.identification.identifier import Identifier
from workers.identification.keeper import Keeper
from workers.identification.settings import EventSettings

_SESSION_LAPSE_S = 3.0


@dataclass
class _LiveEnrolment:
    zone: str
    asked_s: float = 0.0
    collector: WalkCollector = field(default_factory=WalkCollector)
    walks: list[Walk] = field(default_factory=list)
    refusal: str | None = None


class IdentificationWorker(loop.Worker):
    def __init__(
        self,
        store_path: Path,
        zones: dict[str, str],
        events: EventSettings,
        features_endpoint: str,
        requests_endpoint: str,
    ) -> None:
        self._zones, self._settings = zones, events
        self._publisher = Publisher(events.endpoint)
        self._keeper = Keeper(store_path)
        self._identifier = Identifier(Gallery(self._keeper.roster.all_walks()), zones)
        self._features = Inbox(features_endpoint, TrackStart | TimeMark | Cycle | TrackEnd | SourceEnd)
        self._requests = RequestInbox(requests_endpoint)
        self._poller = zmq.Poller()
        for inbox in (self._features, self._requests):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._enrolments: dict[str, _LiveEnrolment] = {}
        loop.report("gallery loaded", people=len(self._identifier.gallery.names))

    def step(self) -> None:
        self._poller.poll(int(1000 * loop.TICK_S))
        for message in self._features.waiting():
            self._take(message)
        for request in self._requests.waiting():
            self._requests.reply(self._serve(request))

    def tick(self) -> None:
        for session, enrolment in list(self._enrolments.items()):
            if time.monotonic() - enrolment.asked_s > _SESSION_LAPSE_S:
                del self._enrolments[session]

    def close(self) -> None:
        while self._features.socket.poll(50):
            self.step()
        for camera in self._zones:
            self._take(SourceEnd(camera, time.time(), final=False))
        self._keeper.close()

    def _take(self, message: CameraMessage) -> None:
        if message.camera not in self._zones:
            return
        for event in self._identifier.process(message):
            self._publish(event)
        for enrolment in self._enrolments.values():
            try:
                if enrolment.zone == self._zones[message.camera] and not enrolment.refusal:
                    enrolment.walks += enrolment.collector.process(message)
            except InputError as error:
                enrolment.refusal = str(error)
        if isinstance(message, SourceEnd) and message.final:
            loop.report("recording finished", camera=message.camera)

    def _publish(self, event: IdentityEvent) -> None:
        if not self._settings.candidates:
            event.candidates = []
        self._keeper.number(topic_of(event), event)
        self._publisher.publish(topic_of(event), event)
        if event.phase != "new":
            fields = {
                name: getattr(event, name)
                for name in ("verdict", "person", "score", "reason", "zone", "track")
            }
            loop.report("walker left" if event.phase == "end" else "walker", **fields)

    def _serve(self, request: Request) -> Reply:
        if isinstance(request, TakeWalks):
            return self._take_walks(request)
        reply = self._keeper.handle(request)
        if not isinstance(reply, Refused):
            self._identifier.gallery = Gallery(self._keeper.roster.all_walks())
            loop.report("gallery changed", action=type(request).__name__.lower(), person=request.person)
        return reply

    def _take_walks(self, request: TakeWalks) -> Reply:
        if request.zone not in self._zones.values():
            return Refused(
                f"no zone {request.zone!r}; the service has {', '.join(sorted(set(self._zones.values())))}"
            )
        enrolment = self._enrolments.setdefault(request.session, _LiveEnrolment(request.zone))
        if enrolment.refusal:
            return Refused(enrolment.refusal)
        walks, enrolment.walks, enrolment.asked_s = enrolment.walks, [], time.monotonic()
        return Taken(walks)
