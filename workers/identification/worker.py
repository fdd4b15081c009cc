"""The identification worker: sockets round the identifier and the store."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import zmq

from workers.bus import loop
from workers.bus.events import IdentityEvent
from workers.bus.messages import CameraHealth, CameraMessage, Observation, SourceEnd, TrackEnd
from workers.bus.requests import CheckStore, Done, Question, Report, Request
from workers.bus.security import Link
from workers.bus.sockets import QUEUE_FEATURES, Inbox, Publisher, QuestionInbox, RequestInbox
from workers.capture.settings import CameraSettings
from workers.common.durations import DAY_S
from workers.identification.announcer import Announcer
from workers.identification.desk import Desk
from workers.identification.health import Health
from workers.identification.settings import Settings
from workers.identification.upkeep import Ageing, IntegrityChecks, Upkeep
from workers.identification.watch_log import WatchLog
from workers.matching.warm_up import warm_up_matching
from workers.store.audit import SERVICE
from workers.store.errors import StoreError
from workers.store.tables import Tables
from workers.store.watches import NOT_RUNNING
from workers.store.writer import Writer

HEARTBEAT_S = 1.0
_SILENT_CAMERA_S = 3.0
_REFIT_POLL_MS = 10


class Links(NamedTuple):
    features: Link
    requests: Link
    questions: Link
    events: list[Link]
    catch_up: list[Link]


class IdentificationWorker(loop.Worker):
    def __init__(self, settings: Settings, links: Links) -> None:
        cv2.setNumThreads(1)
        self._cameras: dict[str, CameraSettings] = {}
        self.health, self._publisher = Health(), Publisher(links.events)
        self._store = store = Writer(settings.store_path, while_busy=loop.beat)
        self._announcer = Announcer(store, self._publisher, self.health, settings.events.candidates)
        with self.health.attempting("ledger"):
            store.reconcile()  # before the first fit, as a backup may have been copied into place
        self._desk = desk = Desk(settings, store, self._announcer, self.health)
        self._identifier, model = desk.identifier, desk.identifier.gallery.model
        warm_up_matching(model, {camera.sensor for camera in settings.cameras.values()})
        ageing = Ageing(store, DAY_S * settings.events.retention_days, settings.erasure_grace_s)
        self._upkeep = Upkeep(
            store, ageing, IntegrityChecks(store, settings.store_path), self.health, desk.adopt_erasures
        )
        self._watch_log = WatchLog(store)
        if not model.is_calibrated:
            advice = "it borrows the default model's calibration; `gaitid calibrate decision` fits its own"
            self.health.set_notices("model", {"model": advice})

        self._features = Inbox(links.features, Observation, QUEUE_FEATURES)
        self._requests = RequestInbox(links.requests)
        self._private_questions = QuestionInbox(links.questions)
        self._questions = [self._private_questions, *map(QuestionInbox, links.catch_up)]
        self._poller = zmq.Poller()
        for inbox in (self._requests, *self._questions):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._heard_s: dict[str, float] = {}
        self._beat_s = 0.0

        with store.transaction() as tables:
            self._position, orphans = tables.journal.position(), tables.journal.unfinished()
        self._note("service started")
        for event in orphans:
            event.phase, event.reason = "end", event.reason and "interrupted"
        self._announcer.announce(orphans)
        loop.report("gallery loaded", people=len(self._identifier.gallery.current_names()))

    def adopt(self, settings: Settings) -> None:
        """Takes over the cameras, the review settings and the reporters."""
        self._cameras = cameras = settings.cameras
        self._heard_s = {name: heard_s for name, heard_s in self._heard_s.items() if name in cameras}
        self.health.expect(cameras, settings.reporters)
        self._announcer.announce(self._identifier.set_cameras(cameras, time.time()))
        self._desk.passers_by.set_cameras(cameras)
        self._desk.enrolments.zones = {camera.zone for camera in cameras.values()}
        self._desk.review.settings = settings.review
        self._each_second()

    def step(self) -> None:
        refitter = self._desk.refitter
        # Features that are left unread hold vision up. It is then frames that are dropped, and they are counted.
        self._poller.register(self._features.socket, 0 if self._announcer.is_full else zmq.POLLIN)
        ready = dict(self._poller.poll(_REFIT_POLL_MS if refitter.is_busy else int(1000 * loop.TICK_S)))
        if self._features.socket in ready:
            self._take_waiting()
        for inbox in self._questions:
            for question in inbox.waiting() if inbox.socket in ready else ():
                inbox.reply(self._answer(question, is_private=inbox is self._private_questions))
        if self._requests.socket in ready and (request := self._requests.take(wait=False)):
            self._serve(request, self._requests.sender)
        if refitter.has_finished:
            self._desk.deliver_fit()

    def tick(self) -> None:
        now_s = time.monotonic()
        for camera, heard_s in list(self._heard_s.items()):
            # Its vision worker is gone.
            if now_s - heard_s > _SILENT_CAMERA_S and not self._features.socket.poll(0):
                del self._heard_s[camera]
                self._end_tracks_of(camera)
        self._desk.settle_claims()
        if now_s - self._beat_s >= HEARTBEAT_S - loop.TICK_S / 2:
            self._each_second()

    def close(self) -> None:
        deadline_s = time.monotonic() + 1.0  # other hosts' workers may go on sending
        while time.monotonic() < deadline_s and (
            self._features.socket.poll(50) or self._desk.refitter.is_busy
        ):
            self.step()
        for camera in self._cameras:
            self._end_tracks_of(camera)
        self._announcer.flush()
        self._write("pooled statistics", self._desk.passers_by.save)
        with self.health.attempting("heartbeat"):
            self._watch_log.note({}, NOT_RUNNING)
        if self._announcer.waiting:
            loop.report(
                "events lost", "error", count=len(self._announcer.waiting), cause="the store cannot take them"
            )
        self._note("service stopped")
        self._store.close()

    def _each_second(self) -> None:
        desk, health = self._desk, self.health
        self._beat_s, expired_before = time.monotonic(), set(self._upkeep.expired)
        self._upkeep.run()
        for person in set(self._upkeep.expired) - expired_before:
            desk.rename(person.name, None)
        if set(self._upkeep.expired) != expired_before or (health.fails("refit") and not self._store.damage):
            desk.refitter.request()
        desk.tidy()
        self._announcer.flush()
        health.is_backlog_full = self._announcer.is_full
        with health.attempting("heartbeat"):
            with self._store.transaction() as tables:
                self._position = tables.journal.position()
                desk.passers_by.save(tables)
            desk.passers_by.note_saved()
            self._watch_log.note(health.blindness(), "it was not in the config")
        health.learning = desk.passers_by.progress()
        people, waiting = len(self._identifier.gallery.current_names()), len(self._announcer.waiting)
        self._publisher.publish(
            "health", health.update(people=people, waiting=waiting, **self._position._asdict())
        )

    def _take_waiting(self) -> None:
        """Events share a write to the disk, but an answer does not wait for the cycles behind it."""
        events: list[IdentityEvent] = []
        for message in self._features.waiting():
            events += self._take(message)
            if events and events[-1].phase == "update":
                self._announcer.announce(events)
                events = []
        self._announcer.announce(events)

    def _take(self, message: CameraMessage) -> list[IdentityEvent]:
        if message.camera not in self._cameras:
            return []
        self._heard_s[message.camera] = time.monotonic()
        if isinstance(message, CameraHealth):
            self.health.hear(message)
            self._desk.passers_by.hear(message)
            return []
        self._desk.enrolments.observe(self._cameras[message.camera].zone, message)
        if isinstance(message, TrackEnd):
            self.health.yields[message.camera].count(message.reason)
        if isinstance(message, SourceEnd) and message.final:
            loop.report("recording finished", camera=message.camera)
        return self._identifier.process(message)

    def _end_tracks_of(self, camera: str) -> None:
        self._announcer.announce(self._identifier.process(SourceEnd(camera, time.time(), final=False)))

    def _answer(self, question: Question, is_private: bool) -> dict[str, Any]:
        if is_private and question.walkers_of:
            walkers = self._identifier.walkers_of(question.walkers_of)
            return {str(track): walker.event("update", 0.0) for track, walker in walkers.items()}
        if question.since is None:
            return self.health.snapshot
        try:
            with self._store.transaction() as tables:
                return tables.journal.since(question.since)
        except StoreError as error:
            return {"error": str(error)}

    def _serve(self, request: Request, sender: bytes) -> None:
        respond = partial(self._requests.reply, sender)
        if isinstance(request, Report):
            self.health.hear_companion(request)
            respond(Done())
        elif isinstance(request, CheckStore):
            self._upkeep.checks.hasten()
            respond(Done())
        else:
            self._desk.serve(request, respond)

    def _note(self, action: str) -> None:
        self._write(f"audit '{action}'", lambda tables: tables.audit.note(SERVICE, action))

    def _write(self, what: str, write: Callable[[Tables], None]) -> None:
        """For what is tried only once."""
        try:
            with self._store.transaction() as tables:
                write(tables)
        except StoreError as error:
            loop.report("cannot write to the store", "error", what=what, cause=str(error))
