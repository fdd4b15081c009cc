"""The identification worker: sockets round the identifier and the store."""

import sqlite3
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import zmq

from workers.bus import loop
from workers.bus.messages import (
    CameraHealth,
    CameraMessage,
    GalleryNotice,
    IdentityEvent,
    Observation,
    SourceEnd,
)
from workers.bus.requests import Question, Refused, Reply, Request, TakeWalks
from workers.bus.security import Link
from workers.bus.sockets import QUEUE_FEATURES, Inbox, Publisher, QuestionInbox, RequestInbox
from workers.capture.settings import CameraSettings
from workers.identification.gallery import Gallery
from workers.identification.health import Health
from workers.identification.identifier import Identifier
from workers.identification.journal import topic_of
from workers.identification.keeper import Keeper
from workers.identification.live_enrolment import LiveEnrolments
from workers.identification.overview import gallery_overview, live_overview
from workers.identification.roster import Roster
from workers.identification.settings import EventSettings, MatchSettings
from workers.identification.store import QUICK_TO_CHECK_BYTES, check_integrity, open_store, trouble_with
from workers.identification.templates import Templater, Templates, stored_templates
from workers.warm_up import warm_up_matching

HEARTBEAT_S = 1.0
_SILENT_CAMERA_S = 3.0
_INTEGRITY_CHECK_S = 6 * 3600


class Links(NamedTuple):
    features: Link
    requests: Link
    events: Link
    catch_up: Link
    questions: Link


class IdentificationWorker(loop.Worker):
    def __init__(
        self,
        store_path: Path,
        cameras: dict[str, CameraSettings],
        matching: MatchSettings,
        events: EventSettings,
        links: Links,
    ) -> None:
        cv2.setNumThreads(1)
        self._store_path, self._cameras, self._settings = store_path, cameras, events
        self._publisher = Publisher(links.events)
        self._keeper = Keeper(store_path, while_busy=loop.beat)
        self._templater = Templater(matching)
        warm_up_matching(self._templater.model, {settings.sensor for settings in cameras.values()})
        self._identifier = Identifier(self._cached(*self._fit_gallery()), cameras)
        self._features = Inbox(links.features, Observation, QUEUE_FEATURES)
        self._requests = RequestInbox(links.requests)
        self._questions = [QuestionInbox(links.catch_up), QuestionInbox(links.questions)]
        self._poller = zmq.Poller()
        for inbox in (self._features, self._requests, *self._questions):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._enrolments = LiveEnrolments({settings.zone for settings in cameras.values()})
        self.health = Health(cameras)
        self._background = ThreadPoolExecutor(2)
        self._refit: tuple[Future[tuple[Gallery, dict[int, bytes]]], Reply | None] | None = None
        self._check = self._background.submit(self._check_store, QUICK_TO_CHECK_BYTES)
        self._heard_s: dict[str, float] = {}
        self._beat_s, self._checked_s = 0.0, time.monotonic()
        self._keeper.note("service started")
        orphans = self._keeper.journal.unfinished()
        for event in orphans:
            event.phase, event.reason = "end", event.reason and "interrupted"
        self._publish(orphans)
        self._beat()
        loop.report("gallery loaded", people=len(self._identifier.gallery.names))

    def step(self) -> None:
        ready = dict(self._poller.poll(10 if self._refit else int(1000 * loop.TICK_S)))
        if self._features.socket in ready:
            self._take_waiting()
        for inbox in self._questions:
            for question in inbox.waiting() if inbox.socket in ready else ():
                inbox.reply(self._answer(question, is_private=inbox is self._questions[1]))
        if self._refit and self._refit[0].done():
            self._use_refit(*self._refit)
        elif (
            not self._refit
            and self._requests.socket in ready
            and (request := next(self._requests.waiting(), None))
        ):
            self._serve(request)

    def tick(self) -> None:
        now_s = time.monotonic()
        for camera, heard_s in list(self._heard_s.items()):
            # Its vision worker is gone.
            if now_s - heard_s > _SILENT_CAMERA_S and not self._features.socket.poll(0):
                del self._heard_s[camera]
                self._publish(self._identifier.process(SourceEnd(camera, time.time(), final=False)))
        if now_s - self._beat_s < HEARTBEAT_S - loop.TICK_S / 2:
            return
        if self._check.done() and isinstance(error := self._check.exception(), sqlite3.Error):
            self._keeper.found_damaged(error)
        if now_s - self._checked_s > _INTEGRITY_CHECK_S:
            self._check, self._checked_s = self._background.submit(self._check_store, 0), now_s
        self._beat()
        # A clock that has just jumped must not be what deletes people and events.
        if not (self._refit or self.health.doubts_clock) and self._keeper.enforce(
            86_400 * self._settings.retention_days
        ):
            self._start_refit(None)
        self._publish([])

    def close(self) -> None:
        deadline_s = time.monotonic() + 1.0  # other hosts' workers may go on sending
        while time.monotonic() < deadline_s and (self._features.socket.poll(50) or self._refit):
            self.step()
        ends = (SourceEnd(camera, time.time(), final=False) for camera in self._cameras)
        self._publish([event for end in ends for event in self._identifier.process(end)])
        self._keeper.note("service stopped")
        self._keeper.close()

    def _take_waiting(self) -> None:
        """Events share a write to the disk, but an answer does not wait for the cycles behind it."""
        events: list[IdentityEvent] = []
        for message in self._features.waiting():
            events += self._take(message)
            if events and events[-1].phase == "update":
                self._publish(events)
                events = []
        self._publish(events)

    def _take(self, message: CameraMessage) -> list[IdentityEvent]:
        if message.camera not in self._cameras:
            return []
        self._heard_s[message.camera] = time.monotonic()
        if isinstance(message, CameraHealth):
            self.health.hear(message)
            return []
        self._enrolments.observe(self._cameras[message.camera].zone, message)
        if isinstance(message, SourceEnd) and message.final:
            loop.report("recording finished", camera=message.camera)
        return self._identifier.process(message)

    def _publish(self, events: list[IdentityEvent]) -> None:
        for event in events:
            event.candidates = event.candidates if self._settings.candidates else []
        self._keeper.record([*events])
        messages, self._keeper.journalled = self._keeper.journalled, []
        for message in messages:
            self._publisher.publish(topic_of(message), message)
            if isinstance(message, GalleryNotice):
                if message.change == "removed" and message.person:
                    self._identifier.withdraw(message.person)
                continue
            self.health.count(message)
            if message.phase != "new":
                fields = {
                    name: getattr(message, name)
                    for name in ("verdict", "person", "score", "reason", "zone", "track")
                }
                loop.report("walker left" if message.phase == "end" else "walker", **fields)

    def _beat(self) -> None:
        self._beat_s = time.monotonic()
        facts = {key: self.health.snapshot.get(key) for key in ("epoch", "seq", "topics")}
        try:
            topics = self._keeper.journal.last_seqs()
            facts = {
                "epoch": self._keeper.journal.epoch(),
                "seq": max(topics.values(), default=0),
                "topics": topics,
            }
        except sqlite3.Error as error:
            self._keeper.found_damaged(error)
        people, waiting = len(self._identifier.gallery.names), len(self._keeper.waiting)
        self._publisher.publish(
            "health", self.health.update(self._keeper.trouble, people=people, waiting=waiting, **facts)
        )

    def _answer(self, question: Question, is_private: bool) -> dict[str, Any]:
        try:
            if is_private and question.console == "live":
                return live_overview(self._identifier, self._keeper.journal, self.health.snapshot)
            if is_private and question.console == "gallery":
                return gallery_overview(self._identifier.gallery)
            return (
                self.health.snapshot if question.since is None else self._keeper.journal.since(question.since)
            )
        except sqlite3.Error as error:
            self._keeper.found_damaged(error)
            return {"error": trouble_with(error)}

    def _serve(self, request: Request) -> None:
        if isinstance(request, TakeWalks):
            self._requests.reply(self._enrolments.take(request))
            return
        names_before = self._keeper.roster.find(request.person) if not self._keeper.is_damaged else None
        reply = self._keeper.handle(request)
        if isinstance(reply, Refused) and not self._keeper.journalled:
            self._requests.reply(reply)
            return
        if names_before and self._keeper.roster.find(request.person) != names_before:
            self._identifier.withdraw(names_before.name)
        self._publish([])
        self._start_refit(reply)
        loop.report("gallery changed", action=type(request).__name__.lower(), by=request.actor)

    def _start_refit(self, reply: Reply | None) -> None:
        self._poller.unregister(self._requests.socket)
        self._refit = self._background.submit(self._fit_gallery), reply

    def _use_refit(self, fitted: Future[tuple[Gallery, dict[int, bytes]]], reply: Reply | None) -> None:
        """Only now is a change acknowledged: whoever walks by next is matched against it."""
        try:
            self._identifier.use(self._cached(*fitted.result()))
        except sqlite3.Error as error:
            self._keeper.found_damaged(error)
        if reply:
            self._requests.reply(reply)
        self._refit = None
        self._poller.register(self._requests.socket, zmq.POLLIN)

    def _fit_gallery(self) -> tuple[Gallery, dict[int, bytes]]:
        """Also returns the templates that had to be made."""
        made: dict[int, bytes] = {}
        with closing(open_store(self._store_path)) as connection:
            templates = Templates.of(stored_templates(Roster(connection), self._templater, made.__setitem__))
        return Gallery(self._templater, templates), made

    def _cached(self, gallery: Gallery, made: dict[int, bytes]) -> Gallery:
        self._keeper.cache(self._templater.key, made)
        return gallery

    def _check_store(self, from_bytes: int) -> None:
        if self._store_path.stat().st_size >= from_bytes:
            with closing(open_store(self._store_path)) as connection:
                check_integrity(connection)
