"""All that is done to a site, with no socket. The worker, offline commands, benchmarks and tests each hold one."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gaitid.workers.bus import loop, requests
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraMessage, SourceEnd
from gaitid.workers.bus.requests import Changed, Done, Refused, Reply, Request, Respond, Unmatched
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.alerts.alerting import Alerting
from gaitid.workers.identification.decision.announcer import Announcer, Publish
from gaitid.workers.identification.health.state import Health
from gaitid.workers.identification.health.watch_log import WatchLog
from gaitid.workers.identification.settings import Settings
from gaitid.workers.store.audit import SERVICE
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.tables import Outcome
from gaitid.workers.store.upkeep import Ageing, IntegrityChecks
from gaitid.workers.store.watches import NOT_RUNNING
from gaitid.workers.store.wiping import Progress, Wiper
from gaitid.workers.store.writer import Writer

if TYPE_CHECKING:
    from gaitid.workers.identification.recognition import Recognition

_RECONCILE_INTERVAL_S = 10.0
_WIPE_STEP_S = 0.02
_POLL_S = 0.001


class Core:
    """Only for the holder of the store's lock."""

    def __init__(self, settings: Settings, publish: Publish = lambda *_: None) -> None:
        self.health, self.store = Health(), Writer(settings.store_path, while_busy=loop.beat)
        self.announcer = Announcer(self.store, publish, self.health, settings.events.candidates)
        self._settings, self._publish = settings, publish
        self._alerting = Alerting(self.store, self.health)
        self._alerting.configure(settings)
        self._loaded: Recognition | None = None
        self._ageing = Ageing(self.store, DAY_S * settings.events.retention_days, settings.erasure_grace_s)
        self._checks, self._watch_log = IntegrityChecks(self.store), WatchLog(self.store)
        self._wiper, self._is_wiping = Wiper(self.store), False
        self._awaiting_wipe: list[tuple[Changed, Respond]] = []
        self._expired: set[str] = set()
        self._is_watching, self._reconciled_s = False, -math.inf

    @property
    def recognition(self) -> Recognition:
        """Loaded when it is first needed: that takes longer than most commands do."""
        if self._loaded is None:
            from gaitid.workers.identification.recognition import Recognition

            self._loaded = Recognition(
                self._settings, self.store, self.announcer, self.health, self._alerting
            )
        return self._loaded

    @property
    def is_busy(self) -> bool:
        """Then `poll` should be called again soon."""
        return self._is_wiping or bool(self._loaded and self._loaded.refitter.is_busy)

    def reconcile(self) -> Changed:
        """Does what the ledger holds and the store lacks, as after a crash or a restore."""
        return self._adopt(self.store.reconcile())

    def start_watching(self) -> None:
        """As the service: with the cameras, and ending the tracks that its last run left open."""
        self._is_watching = True
        with self.health.attempting("ledger"):
            self.reconcile()  # before the first fit, as a backup may have been copied into place
        templater = self.recognition.templater
        templater.warm_up({camera.sensor for camera in self._settings.cameras.values()})
        if not templater.model.is_calibrated:
            advice = "it borrows the default model's calibration; `gaitid calibrate decision` fits its own"
            self.health.set_notices("model", {"model": advice})
        with self.store.transaction() as tables:
            self._position, orphans = tables.journal.position(), tables.journal.unfinished()
        self._note("service started")
        for event in orphans:
            event.phase, event.reason = "end", event.reason and "interrupted"
        self.announcer.announce(orphans)
        loop.report("gallery loaded", people=len(self.recognition.identifier.gallery.current_people()))
        self.configure(self._settings)

    def configure(self, settings: Settings) -> None:
        """Takes over the cameras, the zones, the alerts, the review settings and the reporters."""
        self._settings = settings
        self.health.expect(settings.cameras, settings.reporters)
        self._alerting.configure(settings)
        self.recognition.configure(settings)

    def observe(self, messages: Sequence[CameraMessage]) -> None:
        """Events share a write to the disk, but an answer does not wait for the cycles behind it."""
        messages = [each for each in messages if each.camera in self._settings.cameras]
        for message in messages:
            self.health.hear(message)
            if isinstance(message, SourceEnd) and message.final:
                loop.report("recording finished", camera=message.camera)
        events: list[IdentityEvent] = []
        for event in self.recognition.observe(messages):
            events.append(event)
            if event.phase == "update":
                self.announcer.announce(events)
                events = []
        self.announcer.announce(
            [*events, *(self.recognition.alerts(messages[-1].time_s) if messages else ())]
        )

    def ask(self, request: Request) -> Reply:
        """Waits for the reply."""
        replies: list[Reply] = []
        self.serve(request, replies.append)
        while not replies:
            self.poll()
            time.sleep(_POLL_S)
        return replies[0]

    def serve(self, request: Request, respond: Respond) -> None:
        """The reply may come only from a later `poll`."""
        try:
            match request:
                case requests.Report():
                    self.health.hear_companion(request)
                    respond(Done())
                case requests.CheckStore():
                    self._checks.hasten()
                    respond(Done())
                case requests.TakeWalks():
                    self._require_zone(request.zone)
                    respond(self.recognition.enrolments.take(request))
                case requests.Sighting():
                    self._require_zone(request.zone)
                    person_id = self.recognition.teacher.current_id(request.person, or_external_id=True)
                    self.recognition.sightings.add(request, person_id, respond)
                case requests.Discard() | requests.ListGroups() | requests.ShowWalker():
                    respond(self.recognition.answer(request))
                case requests.Acknowledge():
                    respond(self._adopt(self.store.change(request)))
                case requests.Teach():
                    self._change(self.recognition.teacher.lessons_of(request), respond)
                case _:
                    self._change(request, respond)
        except InputError as error:
            respond(Refused.of(error))

    def answer(self, question: requests.Question, is_private: bool) -> dict[str, Any]:
        if question.since is None and not (is_private and question.walkers_of):
            return self.health.snapshot
        try:
            with self.store.transaction() as tables:
                if question.since is not None:
                    return tables.journal.since(question.since)
                walkers = self.recognition.identifier.walkers_of(camera := question.walkers_of or "")
                return {
                    str(n): tables.journal.shown(each.event("update", 0.0, seen_by=camera))
                    for n, each in walkers.items()
                }
        except StoreError as error:
            return {"error": str(error)}

    def poll(self) -> None:
        """Goes on with what requests have begun."""
        if self._is_wiping:
            self._wipe()
        if self._loaded:
            self._loaded.deliver_fit()
            self._settle_sightings()
            if self._teach_linked_passes():
                self._loaded.refitter.request()

    def beat(self) -> None:
        """About once a second: looks after the store, and publishes health."""
        self._keep_up()
        recognition, health = self.recognition, self.health
        recognition.tidy()
        self.announcer.flush()
        with health.attempting("heartbeat"):
            with self.store.transaction() as tables:
                self._position = tables.journal.position()
            recognition.passers_by.save(self.store)
            self._watch_log.note(health.blindness(), "it was not in the config")
        health.learning = recognition.passers_by.progress()
        people, waiting = len(recognition.identifier.gallery.current_people()), len(self.announcer.waiting)
        facts = {"people": people, "waiting": waiting, **self._position._asdict()}
        self._publish("health", health.update(is_backlog_full=self.announcer.is_full, **facts))

    def close(self) -> None:
        if self._is_watching:
            self.observe([SourceEnd(camera, time.time(), final=False) for camera in self._settings.cameras])
            self.announcer.flush()
            with self.health.attempting("heartbeat"):
                self.recognition.passers_by.save(self.store)
                self._watch_log.note({}, NOT_RUNNING)
            if count := len(self.announcer.waiting):
                loop.report("events lost", "error", count=count, cause="the store cannot take them")
            self._note("service stopped")
        self.store.close()

    def _require_zone(self, zone: str) -> None:
        if not self._is_watching:
            raise InputError("that needs the running service; start it with `gaitid run`")
        zones = sorted({camera.zone for camera in self._settings.cameras.values()})
        if zone not in zones:
            raise InputError(f"no zone {zone!r}; the service has {', '.join(zones)}")

    def _settle_sightings(self) -> None:
        for (sighting, person_id, respond, _), result in self.recognition.sightings.settled():
            try:
                if isinstance(result, Unmatched):
                    respond(result)
                else:
                    self._change(
                        self.recognition.teacher.lesson_from(sighting.actor, person_id, result), respond
                    )
            except StoreError as error:
                respond(Refused.of(error))
            except InputError as error:  # it was sound when it came, so this is its outcome
                respond(Unmatched("unusable", str(error)))

    def _change(self, request: requests.StoreChange, respond: Respond) -> None:
        """It is acknowledged once what it erased is wiped, and whoever walks by next is matched against it."""
        changed = self._adopt(self.store.change(request))
        if self._loaded:
            self._loaded.hear(request, changed)
            changed.lessons += self._teach_linked_passes()
        self._wiper.restart()
        if changed.erased_ids or not self._is_watching:  # a command also finishes what others have left
            self._awaiting_wipe.append((changed, respond))
            self._is_wiping = True
        else:
            self._respond_after_refit(changed, respond)
        loop.report("gallery changed", action=type(request).__name__.lower(), by=request.actor)

    def _teach_linked_passes(self) -> list[requests.LessonChange]:
        taught = []
        try:
            for request in self.recognition.linked_lessons():
                taught += self._adopt(self.store.change(request)).lessons
                self._wiper.restart()
        except InputError as error:
            loop.report("cannot write to the store", "error", what="linked passes", cause=str(error))
        return taught

    def _respond_after_refit(self, changed: Changed, respond: Respond) -> None:
        if self._is_watching:
            self.recognition.refitter.request(then=partial(respond, changed))
        else:
            respond(changed)

    def _adopt(self, outcome: Outcome) -> Changed:
        self.announcer.publish(outcome.notices)
        self.announcer.announce(self._alerting.after(outcome.changed))
        for person in outcome.changed.people:
            if person.former_name:
                loop.report("name changed", name=person.former_name, new_name=person.name)
        if self._loaded:
            self._loaded.adopt(outcome.changed)
        if outcome.changed.erased_ids:
            self._wiper.restart()
            self._is_wiping = True
        return outcome.changed

    def _wipe(self) -> None:
        """One step. If it cannot go on for now, whoever waits is told so, and each beat tries again."""
        progress: Progress = "blocked"
        with self.health.attempting("wiping"):
            progress = self._wiper.run(_WIPE_STEP_S)
            notice = {"erased bytes": "wait for another program to stop reading the store"}
            self.health.set_notices("wiping", notice if progress == "blocked" else {})
        if self._loaded and self._is_wiping and progress != "working":
            with self.health.attempting("review"):
                self._loaded.review.drop_erased()
        self._is_wiping = progress == "working"
        while self._awaiting_wipe and not self._is_wiping:
            changed, respond = self._awaiting_wipe.pop(0)
            changed.is_wiped = progress == "done" or not changed.erased_ids
            self._respond_after_refit(changed, respond)

    def _keep_up(self) -> None:
        """Each task is tried again and again, and is a health problem for as long as it fails."""
        health, expired, was_wiping = self.health, self._expired, self._is_wiping
        with health.attempting("integrity"):
            self._checks.poll()
        if time.monotonic() - self._reconciled_s > _RECONCILE_INTERVAL_S:
            self._reconciled_s = time.monotonic()
            with health.attempting("ledger"):
                self.reconcile()
        if not was_wiping:  # purging moves pages
            with health.attempting("ageing"):
                self._adopt(self._ageing.erase_due())
        with health.attempting("expiry"):
            with self.store.transaction() as tables:
                self._expired = {each.uid for each in tables.people.expired_by(time.time())}
            health.set_notices("ageing", self._ageing.notices())
        self.recognition.withdraw(self._expired - expired)
        has_erased = self._is_wiping and not was_wiping
        if has_erased or self._expired != expired or (health.fails("refit") and not self.store.damage):
            self.recognition.refitter.request()
        self._wipe()

    def _note(self, action: str) -> None:
        try:
            with self.store.transaction() as tables:
                tables.audit.note(SERVICE, action)
        except StoreError as error:
            loop.report("cannot write to the store", "error", what=f"audit '{action}'", cause=str(error))
