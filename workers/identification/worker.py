"""The identification worker: sockets round the identifier and the store."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import zmq

from workers.bus import loop
from workers.bus.events import IdentityEvent
from workers.bus.messages import CameraHealth, CameraMessage, Observation, SourceEnd, TrackEnd
from workers.bus.requests import CheckStore, Done, Forget, Learn, Question, Refused, Request, TakeWalks
from workers.bus.security import Link
from workers.bus.sockets import QUEUE_FEATURES, Inbox, Publisher, QuestionInbox, RequestInbox
from workers.capture.settings import CameraSettings
from workers.common.durations import DAY_S
from workers.common.errors import InputError
from workers.identification.announcer import Announcer
from workers.identification.health import Health
from workers.identification.identifier import Identifier
from workers.identification.live_enrolment import LiveEnrolments
from workers.identification.overview import gallery_overview, live_overview
from workers.identification.passers_by import PassersBy
from workers.identification.refits import Fit, Refitter
from workers.identification.settings import EventSettings
from workers.identification.stored_gallery import stored_site
from workers.identification.upkeep import Ageing, IntegrityChecks, Upkeep
from workers.identification.walker import Walker
from workers.matching.settings import MatchSettings
from workers.matching.templater import Templater
from workers.matching.warm_up import warm_up_matching
from workers.store.audit import SERVICE
from workers.store.changes import Outcome
from workers.store.errors import StoreError
from workers.store.tables import Tables
from workers.store.writer import Writer

HEARTBEAT_S = 1.0
_SILENT_CAMERA_S = 3.0
_REFIT_POLL_MS = 10


class Settings(NamedTuple):
    store_path: Path
    cameras: dict[str, CameraSettings]
    matching: MatchSettings
    events: EventSettings
    erasure_grace_s: float


class Links(NamedTuple):
    features: Link
    requests: Link
    questions: Link
    events: list[Link]
    catch_up: list[Link]


class IdentificationWorker(loop.Worker):
    def __init__(self, settings: Settings, links: Links) -> None:
        cv2.setNumThreads(1)
        self._cameras, self.health = settings.cameras, Health(settings.cameras)
        self._publisher = Publisher(links.events)
        self._store = store = Writer(settings.store_path, while_busy=loop.beat)
        self._announcer = Announcer(store, self._publisher, self.health, settings.events.candidates)
        with self.health.attempting("ledger"):
            store.reconcile()  # before the first fit, as a backup may have been copied into place
        self._templater = Templater(settings.matching)
        warm_up_matching(self._templater.model, {camera.sensor for camera in self._cameras.values()})
        with store.transaction() as tables:
            site = stored_site(tables.pools, self._templater.model)
        self._passers_by, self._is_learning = (
            PassersBy(self._templater.model, site, self._cameras),
            settings.matching.adapt,
        )
        self._refitter = Refitter(settings.store_path, self._templater, site)
        fit = self._refitter.fit()
        self._identifier = Identifier(fit.gallery, self._cameras, self._see_off)
        self._use(fit)
        ageing = Ageing(store, DAY_S * settings.events.retention_days, settings.erasure_grace_s)
        self._upkeep = Upkeep(
            store, ageing, IntegrityChecks(store, settings.store_path), self.health, self._adopt_erasures
        )
        if not self._templater.model.is_calibrated:
            advice = "it borrows the default model's calibration; `gaitid calibrate decision` fits its own"
            self.health.set_notices("model", {"model": advice})
        self._enrolments = LiveEnrolments({camera.zone for camera in self._cameras.values()})

        self._features = Inbox(links.features, Observation, QUEUE_FEATURES)
        self._requests = RequestInbox(links.requests)
        self._private_questions = QuestionInbox(links.questions)
        self._questions = [self._private_questions, *map(QuestionInbox, links.catch_up)]
        self._poller = zmq.Poller()
        for inbox in (self._features, self._requests, *self._questions):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._heard_s: dict[str, float] = {}
        self._beat_s = 0.0

        with store.transaction() as tables:
            self._position, orphans = tables.journal.position(), tables.journal.unfinished()
        self._note("service started")
        for event in orphans:
            event.phase, event.reason = "end", event.reason and "interrupted"
        self._announcer.announce(orphans)
        self._each_second()
        loop.report("gallery loaded", people=len(self._identifier.gallery.current_names()))

    def step(self) -> None:
        ready = dict(self._poller.poll(_REFIT_POLL_MS if self._refitter.is_busy else int(1000 * loop.TICK_S)))
        if self._features.socket in ready:
            self._take_waiting()
        for inbox in self._questions:
            for question in inbox.waiting() if inbox.socket in ready else ():
                inbox.reply(self._answer(question, is_private=inbox is self._private_questions))
        if self._requests.socket in ready and (request := self._requests.take(wait=False)):
            self._serve(request, self._requests.sender)
        if self._refitter.has_finished:
            with self.health.attempting("refit"):
                self._refitter.deliver(self._use)

    def tick(self) -> None:
        now_s = time.monotonic()
        for camera, heard_s in list(self._heard_s.items()):
            # Its vision worker is gone.
            if now_s - heard_s > _SILENT_CAMERA_S and not self._features.socket.poll(0):
                del self._heard_s[camera]
                self._end_tracks_of(camera)
        if now_s - self._beat_s >= HEARTBEAT_S - loop.TICK_S / 2:
            self._each_second()

    def close(self) -> None:
        deadline_s = time.monotonic() + 1.0  # other hosts' workers may go on sending
        while time.monotonic() < deadline_s and (self._features.socket.poll(50) or self._refitter.is_busy):
            self.step()
        for camera in self._cameras:
            self._end_tracks_of(camera)
        self._announcer.flush()
        self._write("pooled statistics", self._passers_by.save)
        if self._announcer.waiting:
            loop.report(
                "events lost", "error", count=len(self._announcer.waiting), cause="the store cannot take them"
            )
        self._note("service stopped")
        self._store.close()

    def _each_second(self) -> None:
        self._beat_s, expired_before = time.monotonic(), set(self._upkeep.expired)
        self._upkeep.run()
        for person in set(self._upkeep.expired) - expired_before:
            self._rename(person.name, None)
        if set(self._upkeep.expired) != expired_before or (
            self.health.fails("refit") and not self._store.damage
        ):
            self._refitter.request()
        self._announcer.flush()
        with self.health.attempting("heartbeat"):
            with self._store.transaction() as tables:
                self._position = tables.journal.position()
                self._passers_by.save(tables)
            self._passers_by.note_saved()
        self.health.learning = self._passers_by.progress()
        people, waiting = len(self._identifier.gallery.current_names()), len(self._announcer.waiting)
        self._publisher.publish(
            "health", self.health.update(people=people, waiting=waiting, **self._position._asdict())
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
            self._passers_by.hear(message)
            return []
        self._enrolments.observe(self._cameras[message.camera].zone, message)
        if isinstance(message, TrackEnd):
            self.health.yields[message.camera].count(message.reason)
        if isinstance(message, SourceEnd) and message.final:
            loop.report("recording finished", camera=message.camera)
        return self._identifier.process(message)

    def _see_off(self, walker: Walker) -> None:
        if self._is_learning:
            self._passers_by.note(walker)

    def _end_tracks_of(self, camera: str) -> None:
        self._announcer.announce(self._identifier.process(SourceEnd(camera, time.time(), final=False)))

    def _answer(self, question: Question, is_private: bool) -> dict[str, Any]:
        if is_private and question.console == "gallery":
            return gallery_overview(self._identifier.gallery)
        if question.since is None and not (is_private and question.console):
            return self.health.snapshot
        try:
            with self._store.transaction() as tables:
                if question.since is None:
                    return live_overview(self._identifier, tables.journal, self.health.snapshot)
                return tables.journal.since(question.since)
        except StoreError as error:
            return {"error": str(error)}

    def _serve(self, request: Request, sender: bytes) -> None:
        reply = partial(self._requests.reply, sender)
        if isinstance(request, TakeWalks):
            reply(self._enrolments.take(request))
        elif isinstance(request, CheckStore):
            self._upkeep.checks.hasten()
            reply(Done())
        else:
            try:
                outcome = self._store.change(request)
            except InputError as error:
                reply(Refused(str(error)))
                return
            self._adopt(outcome)
            if isinstance(request, Learn | Forget):
                self._passers_by.adopt(request)
            # Only then is it acknowledged: whoever walks by next is matched against it.
            self._refitter.request(then=partial(reply, outcome.changed))
            loop.report("gallery changed", action=type(request).__name__.lower(), by=request.actor)

    def _adopt(self, outcome: Outcome) -> None:
        """Names change at once, with no wait for a refit."""
        self._announcer.publish(outcome.notices)
        for person in outcome.changed.people:
            if person.former_name:
                self._rename(person.former_name, person.name)
                loop.report("name changed", name=person.former_name, new_name=person.name)

    def _adopt_erasures(self, outcome: Outcome) -> None:
        self._adopt(outcome)
        if outcome.changed.erased_ids:
            self._refitter.request()

    def _rename(self, name: str, new_name: str | None) -> None:
        self._refitter.rename(name, new_name)
        self._announcer.rename(name, new_name)
        self._announcer.announce(self._identifier.rename(name, new_name))

    def _use(self, fit: Fit) -> None:
        self._identifier.use(fit.gallery)
        self._write(
            "cache templates", lambda tables: tables.walks.cache(self._templater.key, fit.new_templates)
        )

    def _note(self, action: str) -> None:
        self._write(f"audit '{action}'", lambda tables: tables.audit.note(SERVICE, action))

    def _write(self, what: str, write: Callable[[Tables], None]) -> None:
        """For what is tried only once."""
        try:
            with self._store.transaction() as tables:
                write(tables)
        except StoreError as error:
            loop.report("cannot write to the store", "error", what=what, cause=str(error))
