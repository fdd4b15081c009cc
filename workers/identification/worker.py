"""The identification worker: sockets round the identifier and the store."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import zmq

from workers.bus import loop
from workers.bus.messages import (
    CameraMessage,
    Fault,
    IdentityEvent,
    Observation,
    SourceEnd,
)
from workers.bus.requests import Refused, Remove, Rename, Reply, Request, Taken, TakeWalks, Walk
from workers.bus.sockets import Inbox, Publisher, RequestInbox, topic_of
from workers.capture.settings import CameraSettings
from workers.errors import InputError
from workers.identification.collector import WalkCollector
from workers.identification.gallery import Gallery
from workers.identification.identifier import Identifier
from workers.identification.keeper import Keeper
from workers.identification.roster import Roster
from workers.identification.settings import EventSettings, MatchSettings
from workers.identification.store import open_store
from workers.identification.templates import Templater, Templates

_SESSION_LAPSE_S = 3.0
_SILENT_CAMERA_S = 6.0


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
        cameras: dict[str, CameraSettings],
        matching: MatchSettings,
        events: EventSettings,
        features_endpoint: str,
        requests_endpoint: str,
    ) -> None:
        self._zones = {name: settings.zone for name, settings in cameras.items()}
        self._settings, self._store_path = events, store_path
        self._publisher = Publisher(events.endpoint)
        self._templater = Templater(matching)
        self._keeper = Keeper(store_path)
        self._identifier = Identifier(self._cached(*self._fit_gallery()), cameras)
        self._fitter = ThreadPoolExecutor(1)
        self._refit: tuple[Future[tuple[Gallery, dict[int, bytes]]], Reply] | None = None
        self._heard_s: dict[str, float] = {}
        self._features = Inbox(features_endpoint, Observation)
        self._requests = RequestInbox(requests_endpoint)
        self._poller = zmq.Poller()
        for inbox in (self._features, self._requests):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._enrolments: dict[str, _LiveEnrolment] = {}
        loop.report("gallery loaded", people=len(self._identifier.gallery.names))

    def step(self) -> None:
        self._poller.poll(5 if self._refit else int(1000 * loop.TICK_S))
        for message in self._features.waiting():
            self._heard_s[message.camera] = time.monotonic()
            self._take(message)
        if self._refit is None:
            for request in self._requests.waiting():
                self._serve(request)
                break
        elif self._refit[0].done():
            # Only now is a change acknowledged: whoever walks by next is matched against it.
            self._identifier.use(self._cached(*self._refit[0].result()))
            self._requests.reply(self._refit[1])
            self._refit = None

    def tick(self) -> None:
        for camera, heard_s in list(self._heard_s.items()):
            if time.monotonic() - heard_s > _SILENT_CAMERA_S:  # its vision worker has died
                del self._heard_s[camera]
                self._take(SourceEnd(camera, time.time(), final=False))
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
        if isinstance(message, Fault) and message.cause:
            loop.report("camera unusable", "error", camera=message.camera, cause=message.cause)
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

    def _serve(self, request: Request) -> None:
        if isinstance(request, TakeWalks):
            self._requests.reply(self._take_walks(request))
            return
        known_as = self._keeper.roster.spelling_of(request.person)
        reply = self._keeper.handle(request)
        if isinstance(reply, Refused):
            self._requests.reply(reply)
            return
        if known_as and isinstance(request, Remove | Rename):
            self._identifier.withdraw(known_as)
        self._refit = self._fitter.submit(self._fit_gallery), reply
        loop.report("gallery changed", action=type(request).__name__.lower())

    def _fit_gallery(self) -> tuple[Gallery, dict[int, bytes]]:
        """Also returns the templates that had to be made."""
        made: dict[int, bytes] = {}
        with closing(open_store(self._store_path)) as connection:
            return Gallery(
                self._templater, Templates.stored(Roster(connection), self._templater, made.__setitem__)
            ), made

    def _cached(self, gallery: Gallery, made: dict[int, bytes]) -> Gallery:
        self._keeper.roster.cache(self._templater.key, made)
        return gallery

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
