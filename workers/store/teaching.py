"""What lessons do to the store, inside the writer's transaction."""

import time
from typing import Literal

from workers.bus.events import Correction
from workers.bus.requests import AddLessons, Changed, Lesson, LessonChange, PersonChange, Undo
from workers.common.errors import InputError
from workers.store.ledger import Ledger
from workers.store.lessons import StoredLesson
from workers.store.names import checked_name
from workers.store.outcome import Outcome
from workers.store.people import Person
from workers.store.tables import Tables
from workers.store.tracks import the_one_track
from workers.store.walks import Provenance

_ACTIONS = {"is": "taught a walk", "not": "marked a name as wrong", "waiting": "offered a walk, which waits"}


def add_lessons(request: AddLessons, tables: Tables, ledger: Ledger) -> Outcome:
    """A lesson replaces those that it contradicts. One that was given before changes nothing."""
    person, outcome, withdrawal = (
        _pupil(request, tables),
        Outcome(Changed([])),
        _Withdrawal(request.actor, tables),
    )
    for lesson in request.lessons:
        earlier = tables.lessons.on_tracks([lesson.track])
        if any(each.person == person.name and each.kind == request.kind for each in earlier):
            outcome.changed.lessons.append(LessonChange(lesson.track, person.name, request.kind, 0))
            continue
        for each in earlier:
            if each.person == person.name or (request.kind == "is" and each.kind != "not"):
                withdrawal.take_back(each, outcome)
        _add(lesson, person, request, tables, outcome)
    for number in request.redundant:
        tables.walks.delete(number)
    if request.redundant:
        tables.audit.note(request.actor, f"dropped {len(request.redundant)} redundant walks", person)
    added = sum(each.walks for each in outcome.changed.lessons if each.kind == "is")
    total = len(tables.walks.uids_of(person))
    outcome.changed.people.append(PersonChange(person.uid, person.name, added=added, total=total))
    withdrawal.finish(outcome, ledger)
    return outcome


def undo(request: Undo, tables: Tables, ledger: Ledger) -> Outcome:
    outcome, withdrawal = Outcome(Changed([])), _Withdrawal(request.actor, tables)
    for prefix in request.tracks:
        lessons = tables.lessons.starting_with(prefix.lower())
        if not the_one_track(prefix, {each.track for each in lessons}):
            raise InputError(f"nothing has been taught about track {prefix}")
        for lesson in lessons:
            withdrawal.take_back(lesson, outcome)
    withdrawal.finish(outcome, ledger)
    return outcome


def _pupil(request: AddLessons, tables: Tables) -> Person:
    person = tables.people.find(request.person)
    if request.is_new and person:
        raise InputError(f"{person.name} is already enrolled, so is not new")
    return (
        tables.people.add(checked_name(request.person))
        if request.is_new
        else tables.people.named(request.person)
    )


def _add(lesson: Lesson, person: Person, request: AddLessons, tables: Tables, outcome: Outcome) -> None:
    lesson_id = tables.lessons.add(person, lesson, request)
    provenance = Provenance(request.actor, "taught", lesson_id, is_other=request.kind == "not")
    numbers = [tables.walks.add(person, walk, provenance) for walk in lesson.walks]
    templates = {number: data for number, data in zip(numbers, lesson.templates, strict=True) if number}
    tables.walks.cache(request.template_key, templates)
    tables.audit.note(request.actor, _ACTIONS[request.kind], person)
    change = LessonChange(lesson.track, person.name, request.kind, len(templates), request.doubt)
    outcome.changed.lessons.append(change)
    if request.kind != "waiting":
        outcome.notices.append(_journalled(request.kind, lesson, person, tables))


def _journalled(
    change: Literal["is", "not", "undone"], lesson: Lesson | StoredLesson, person: Person, tables: Tables
) -> Correction:
    correction = Correction(
        time=time.time(),
        change=change,
        track=lesson.track,
        zone=lesson.zone,
        person_id=person.uid,
        person=person.name,
    )
    tables.journal.append([correction])
    return correction


class _Withdrawal:
    """Takes lessons back. Their walks may be a stranger's, so they are erased as a removal would."""

    def __init__(self, actor: str, tables: Tables) -> None:
        self._actor, self._tables = actor, tables
        self._people: set[Person] = set()

    def take_back(self, lesson: StoredLesson, outcome: Outcome) -> None:
        tables = self._tables
        person, walk_uids = tables.people.named(lesson.person), tables.walks.uids_from(lesson.id)
        for number in walk_uids:
            tables.erase_walk(number, self._actor, person)
        tables.lessons.delete(lesson)
        tables.audit.note(self._actor, "took a lesson back", person)
        outcome.changed.erased_ids += walk_uids.values()
        outcome.changed.lessons.append(LessonChange(lesson.track, person.name, "undone", len(walk_uids)))
        if lesson.kind != "waiting":
            outcome.notices.append(_journalled("undone", lesson, person, tables))
        self._people.add(person)

    def finish(self, outcome: Outcome, ledger: Ledger) -> None:
        """Whoever was known only by these lessons goes with them. The ledger cannot be rolled back, so it is last."""
        for person in self._people:
            if not self._tables.walks.uids_of(person):
                outcome.add_erasure(self._tables.erase(person, self._actor, "removed with their last lesson"))
        for uid in outcome.changed.erased_ids:
            ledger.record_removal(uid)
