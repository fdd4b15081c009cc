"""The part of the core that needs the model: deciding who walks by, and learning from them."""

import time
from collections.abc import Iterator, Sequence

from gaitid.workers.bus import loop
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraHealth, CameraMessage
from gaitid.workers.bus.requests import Changed
from gaitid.workers.identification.decision.announcer import Announcer
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.health.state import Health
from gaitid.workers.identification.settings import Settings
from gaitid.workers.identification.stored_gallery import Fit, Refitter
from gaitid.workers.identification.teaching.enrolment import LiveEnrolments
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.identification.teaching.recent import RecentWalkers, kept_from
from gaitid.workers.identification.teaching.review import Review
from gaitid.workers.identification.teaching.sightings import MAX_WITHIN_S, Sightings
from gaitid.workers.identification.teaching.teacher import Teacher
from gaitid.workers.matching.model import summary_of
from gaitid.workers.matching.templater import Templater
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.people import TOP_UP_ADVICE
from gaitid.workers.store.writer import Writer


class Recognition:
    def __init__(self, settings: Settings, store: Writer, announcer: Announcer, health: Health) -> None:
        self._settings, self._store, self._announcer, self._health = settings, store, announcer, health
        self.templater = templater = Templater(settings.matching)
        self.refitter = Refitter(store.path, templater)
        gallery, self._recent = self.refitter.latest.gallery, RecentWalkers()
        self.identifier = Identifier(gallery, {}, self._see_off)
        self.passers_by, self.enrolments = PassersBy(templater.model, gallery.site), LiveEnrolments()
        self.review = Review(store.path, settings.review, templater.model, gallery.site)
        self.teacher = Teacher(store, templater, self._recent, self.review, self.identifier)
        self.sightings = Sightings(self._recent, self.identifier.in_view)
        self._use(self.refitter.latest)
        with health.attempting("review"):
            self.review.load()

    def configure(self, settings: Settings) -> None:
        self._settings, self.review.settings = settings, settings.review
        self._announcer.announce(self.identifier.set_cameras(settings.cameras, time.time()))
        self.passers_by.set_cameras(settings.cameras)

    def observe(self, messages: Sequence[CameraMessage]) -> Iterator[IdentityEvent]:
        for message, ready in zip(messages, embedded(self.templater.model, messages), strict=True):
            if isinstance(message, CameraHealth):
                self.passers_by.hear(message)
            else:
                self.enrolments.observe(self._settings.cameras[message.camera].zone, message)
                yield from self.identifier.process(ready)

    def adopt(self, changed: Changed) -> None:
        """What must not wait for a refit."""
        renamed = {each.person_id for each in changed.people if each.name and each.former_name}
        walkers = (each for each in self.identifier.in_view() if each.person in renamed)
        self._announcer.announce([each.event("update", each.latest_s) for each in walkers])
        if erased := {each.person_id for each in changed.people if each.name is None}:
            self.withdraw(erased)
            self._recent.forget_walks()

    def withdraw(self, people: set[str]) -> None:
        self._announcer.announce(self.identifier.withdraw(people))

    def deliver_fit(self) -> None:
        if self.refitter.has_finished:
            with self._health.attempting("refit"):
                self.refitter.deliver(self._use)

    def tidy(self) -> None:
        with self._health.attempting("tidying review"):
            waiting = self.teacher.tidy(margin_s=MAX_WITHIN_S)
            notice = f"{waiting} wait for a person; see the console, or `gaitid review`"
            self._health.set_notices("lessons", {"lessons": notice} if waiting else {})

    def _see_off(self, walker: Walker) -> None:
        if self.templater.settings.adapt and self.passers_by.note(walker, self.identifier.gallery):
            self.refitter.request()
        kept = kept_from(walker)
        self._recent.add(kept)
        if self.review.settings.keep:
            cycles = max((each.evidence.cycles for each in walker.tracks), key=len)
            with self._health.attempting("review"):
                self.review.keep(kept, walker.person is not None, summary_of(cycles) if cycles else None)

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
