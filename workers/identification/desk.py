"""Serves the requests of commands and the console, and keeps the identifier in step with what they change."""

from functools import partial

from workers.bus import loop
from workers.bus.requests import (
    Claim,
    Forget,
    Learn,
    Refused,
    ReviewRequest,
    StoreChange,
    TakeWalks,
    Teach,
    Unclaimed,
)
from workers.common.errors import InputError
from workers.identification.announcer import Announcer
from workers.identification.claims import MAX_WITHIN_S, Claims, Respond
from workers.identification.health import Health
from workers.identification.identifier import Identifier
from workers.identification.live_enrolment import LiveEnrolments
from workers.identification.memory import kept_from
from workers.identification.passers_by import PassersBy
from workers.identification.refits import Fit, Refitter
from workers.identification.review import Review
from workers.identification.settings import Settings
from workers.identification.stored_gallery import stored_site
from workers.identification.teacher import Teacher
from workers.identification.walker import Walker
from workers.matching.model import summary_of
from workers.matching.templater import Templater
from workers.store.errors import StoreError
from workers.store.outcome import Outcome
from workers.store.people import TOP_UP_ADVICE
from workers.store.writer import Writer

DeskRequest = StoreChange | Teach | Claim | ReviewRequest | TakeWalks


class Desk:
    def __init__(self, settings: Settings, store: Writer, announcer: Announcer, health: Health) -> None:
        self._store, self._announcer, self._health = store, announcer, health
        self._templater = templater = Templater(settings.matching)
        with store.transaction() as tables:
            site = stored_site(tables.pools, templater.model)
        self.passers_by = PassersBy(templater.model, site)
        self.refitter = Refitter(settings.store_path, templater, site)
        fit = self.refitter.fit()
        self.identifier = Identifier(fit.gallery, {}, self._see_off)
        self._use(fit)
        self.enrolments = LiveEnrolments(())
        self.review = Review(settings.store_path, settings.review, templater.model, fit.gallery.site)
        with health.attempting("review"):
            self.review.load()
        self._teacher = Teacher(store, templater, self.review, lambda: self.identifier.gallery)
        self._claims = Claims(self._teacher.memory)

    def serve(self, request: DeskRequest, respond: Respond) -> None:
        try:
            if isinstance(request, TakeWalks):
                respond(self.enrolments.take(request))
            elif isinstance(request, ReviewRequest):
                respond(self._teacher.answer(request))
            elif isinstance(request, Claim):
                self.enrolments.require_zone(request.zone)
                self._teacher.current_name(request.person)
                self._claims.add(request, respond)
            else:
                self._change(
                    self._teacher.lessons_of(request) if isinstance(request, Teach) else request, respond
                )
        except InputError as error:
            respond(Refused.of(error))

    def settle_claims(self) -> None:
        for (claim, respond, _), result in self._claims.settled(self.identifier.in_view):
            try:
                if isinstance(result, Unclaimed):
                    respond(result)
                else:
                    self._change(self._teacher.lesson_from(claim, result), respond)
            except StoreError as error:
                respond(Refused.of(error))
            except InputError as error:  # it was sound when it came, so this is its outcome
                respond(Unclaimed("unusable", str(error)))

    def tidy(self) -> None:
        with self._health.attempting("tidying review"):
            waiting = self._teacher.tidy(margin_s=MAX_WITHIN_S)
            notice = f"{waiting} wait for a person; see the console, or `gaitid review`"
            self._health.set_notices("lessons", {"lessons": notice} if waiting else {})

    def deliver_fit(self) -> None:
        with self._health.attempting("refit"):
            self.refitter.deliver(self._use)

    def adopt_erasures(self, outcome: Outcome) -> None:
        self._adopt(outcome)
        if outcome.changed.erased_ids:
            self.refitter.request()

    def rename(self, name: str, new_name: str | None) -> None:
        self.refitter.rename(name, new_name)
        self._announcer.rename(name, new_name)
        self._announcer.announce(self.identifier.rename(name, new_name))

    def _change(self, request: StoreChange, respond: Respond) -> None:
        outcome = self._store.change(request)
        self._adopt(outcome)
        if isinstance(request, Learn | Forget):
            self.passers_by.adopt(request)
        # Only then is it acknowledged: whoever walks by next is matched against it.
        self.refitter.request(then=partial(respond, outcome.changed))
        loop.report("gallery changed", action=type(request).__name__.lower(), by=request.actor)

    def _adopt(self, outcome: Outcome) -> None:
        """Names change at once, with no wait for a refit."""
        self._announcer.publish(outcome.notices)
        for person in outcome.changed.people:
            if person.former_name:
                self.rename(person.former_name, person.name)
                loop.report("name changed", name=person.former_name, new_name=person.name)
        if any(person.name is None for person in outcome.changed.people):
            self._teacher.memory.forget_walks()
            with self._health.attempting("review"):
                self.review.drop_erased()

    def _see_off(self, walker: Walker) -> None:
        if self._templater.settings.adapt:
            self.passers_by.note(walker)
        kept = kept_from(walker)
        self._teacher.memory.add(kept)
        if self.review.settings.keep:
            cycles = max((each.evidence.cycles for each in walker.sightings), key=len)
            with self._health.attempting("review"):
                self.review.keep(kept, walker.person is not None, summary_of(cycles) if cycles else None)

    def _use(self, fit: Fit) -> None:
        self.identifier.use(fit.gallery)
        try:
            with self._store.transaction() as tables:
                tables.walks.cache(self._templater.key, fit.new_templates)
                count = tables.people.count_to_top_up()
            notice = f"{count} were {TOP_UP_ADVICE}; `gaitid people list` shows who"
            self._health.set_notices("old walks", {"people to top up": notice} if count else {})
        except StoreError as error:
            loop.report("cannot write to the store", "error", what="cache templates", cause=str(error))
