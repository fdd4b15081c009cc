"""The part of the core that needs the model: deciding who walks by, and learning from them."""

import itertools
import time
from collections.abc import Iterator, Sequence

from gaitid.workers.bus import loop
from gaitid.workers.bus.events import Alert, IdentityEvent
from gaitid.workers.bus.messages import CameraHealth, CameraMessage
from gaitid.workers.bus.requests import (
    AddLessons,
    Changed,
    Discard,
    Enroll,
    Forget,
    Learn,
    Remove,
    Reply,
    ReviewRequest,
    StoreChange,
)
from gaitid.workers.identification.alerts.alerting import Alerting
from gaitid.workers.identification.decision.announcer import Announcer
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.overlap_hints import OverlapHints
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.health.state import Health
from gaitid.workers.identification.settings import Settings, ZoneSettings
from gaitid.workers.identification.stored_gallery import Fit, Refitter
from gaitid.workers.identification.teaching.enrolment import LiveEnrolments
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.identification.teaching.recent import RecentWalkers, kept_from
from gaitid.workers.identification.teaching.review import Review
from gaitid.workers.identification.teaching.sightings import MAX_WITHIN_S, Sightings
from gaitid.workers.identification.teaching.teacher import Teacher
from gaitid.workers.identification.teaching.vouching import Vouch, Vouching
from gaitid.workers.matching.model import summary_of
from gaitid.workers.matching.templater import Templater
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.people import TOP_UP_ADVICE
from gaitid.workers.store.writer import Writer

_EXPIRY_INTERVAL_S = 30.0


class Recognition:
    def __init__(
        self, settings: Settings, store: Writer, announcer: Announcer, health: Health, alerting: Alerting
    ) -> None:
        self._alerting = alerting
        self._alerts: list[Alert] = []  # of walkers who have left, until their last event is out
        self._settings, self._store, self._announcer, self._health = settings, store, announcer, health
        self.templater = templater = Templater(settings.matching)
        self.refitter = Refitter(store.path, templater)
        gallery, self._recent = self.refitter.latest.gallery, RecentWalkers()
        self.identifier = Identifier(gallery, {}, self._see_off)
        self.passers_by, self.enrolments = PassersBy(templater.model, gallery.site), LiveEnrolments()
        self.review = Review(store.path, settings.review, templater.model, gallery.site)
        self.teacher = Teacher(store, templater, self._recent, self.review, self.identifier)
        self.sightings = Sightings(self._recent, self.identifier.in_view)
        self.vouching, self._hints, self._expired_s = Vouching(), OverlapHints(), time.monotonic()
        self._use(self.refitter.latest)
        with health.attempting("review"):
            self.review.load()

    def configure(self, settings: Settings) -> None:
        self._settings, self.review.settings = settings, settings.review
        self._announcer.announce(self.identifier.set_cameras(settings.cameras, settings.zones, time.time()))
        self.passers_by.set_cameras(settings.cameras)

    def observe(self, messages: Sequence[CameraMessage]) -> Iterator[IdentityEvent]:
        for message, ready in zip(messages, embedded(self.templater.model, messages), strict=True):
            if isinstance(message, CameraHealth):
                self.passers_by.hear(message)
            else:
                self.enrolments.observe(self._settings.cameras[message.camera].zone, message)
                yield from self.identifier.process(ready)

    def alerts(self, time_s: float) -> list[Alert]:
        """Those that are due by this capture time."""
        alerts, self._alerts = self._alerts, []
        for walker in self.identifier.in_view() if self._alerting.is_time_to_look(time_s) else ():
            alerts += self._alerts_about(walker, has_left=False)
        return alerts

    def adopt(self, changed: Changed) -> None:
        """What must not wait for a refit."""
        renamed = {each.person_id for each in changed.people if each.name and each.former_name}
        walkers = (each for each in self.identifier.in_view() if each.person in renamed)
        self._announcer.announce([each.event("update", each.latest_s) for each in walkers])
        if erased := {each.person_id for each in changed.people if each.name is None}:
            self.withdraw(erased)
            self._recent.forget_walks()
            self.vouching.forget_walks()
            self._hints.forget_tracks()

    def hear(self, request: StoreChange, changed: Changed) -> None:
        """Notes who has been vouched for, and who no longer is."""
        self.vouching.withdraw([each.track for each in changed.lessons if each.kind in ("undone", "not")])
        tracks: list[tuple[str | None, str]] = []  # each with its person's id
        match request:
            case Learn() | Forget():
                self.passers_by.adopt(request)
            case Remove():
                self.vouching.withdraw(people=[request.person_id])
            case AddLessons(kind="is", origin=None):
                person_id = next(each.person_id for each in reversed(changed.people) if each.name)
                tracks = [(each.track, person_id) for each in request.lessons]
            case Enroll():
                for enrolment, person in zip(request.enrolments, changed.people, strict=True):
                    tracks += [(self.vouching.track_of(each), person.person_id) for each in enrolment.walks]
        for track, person_id in tracks:
            visitor = self.vouching.vouch(Vouch(request.actor, person_id, track)) if track else None
            self.identifier.visitors.identify(visitor, person_id)

    def answer(self, request: ReviewRequest) -> Reply:
        reply = self.teacher.answer(request)
        if isinstance(request, Discard):
            self.vouching.forget_walks(request.tracks)
        return reply

    def linked_lessons(self) -> Iterator[AddLessons]:
        return filter(None, itertools.starmap(self.teacher.linked_lessons, self.vouching.due()))

    def withdraw(self, people: set[str]) -> None:
        self._announcer.announce(self.identifier.withdraw(people))

    def deliver_fit(self) -> None:
        if self.refitter.has_finished:
            with self._health.attempting("refit"):
                self.refitter.deliver(self._use)

    def tidy(self) -> None:
        if time.monotonic() - self._expired_s > _EXPIRY_INTERVAL_S:
            self._expired_s = time.monotonic()
            self.identifier.visitors.expire()
            self.vouching.expire()
            self._hints.forget_tracks()
        overlapping = {name for name, settings in self._settings.zones.items() if settings.overlap}
        self._health.set_notices("overlap", self._hints.notices(overlapping))
        with self._health.attempting("tidying review"):
            waiting = self.teacher.tidy(margin_s=MAX_WITHIN_S)
            notice = f"{waiting} wait for a person; see the console, or `gaitid review`"
            self._health.set_notices("lessons", {"lessons": notice} if waiting else {})

    def _alerts_about(self, walker: Walker, has_left: bool) -> list[Alert]:
        alerts = self._alerting.about(walker, has_left)
        for alert in (each for each in alerts if each.change == "raised"):
            with self._health.attempting("review"):
                self.review.keep_snapshot(alert, walker.snapshot)
        return alerts

    def _see_off(self, walker: Walker) -> None:
        self._alerts += self._alerts_about(walker, has_left=True)
        if self.templater.settings.adapt and self.passers_by.note(walker, self.identifier.gallery):
            self.refitter.request()
        kept = kept_from(walker)
        self._recent.add(kept)
        self.vouching.add(walker, kept, has_other_cameras=len(self._settings.cameras) > 1)
        if not self._settings.zones.get(walker.zone, ZoneSettings()).overlap:
            self._hints.note(walker, self.identifier.gallery)
        if self.review.settings.keep:
            cycles = max((each.evidence.cycles for each in walker.tracks), key=len)
            walk = summary_of(cycles) if cycles else None
            with self._health.attempting("review"):
                self.review.keep(kept, None if walker.person else walker.visitor, walk)

    def _use(self, fit: Fit) -> None:
        """Whoever went while it was being fitted is still in it."""
        gone = set(fit.gallery.people) - set(self.identifier.gallery.current_people())
        try:
            with self._store.transaction() as tables:
                gone -= tables.people.current_uids()
                tables.walks.cache(self.templater.key, fit.uncached)
                count = tables.people.count_to_top_up()
            notice = f"{count} were {TOP_UP_ADVICE}; `gaitid people list` shows who"
            self._health.set_notices("old walks", {"people to top up": notice} if count else {})
        except StoreError as error:
            loop.report("cannot write to the store", "error", what="cache templates", cause=str(error))
        fit.gallery.withdraw(gone)
        self.identifier.use(fit.gallery)
