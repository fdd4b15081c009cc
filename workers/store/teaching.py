"""What lessons do to the store, inside the writer's transaction."""

import uuid

from gaitid.workers.bus.events import Correction
from gaitid.workers.bus.requests import AddLessons, Lesson, LessonChange, PersonChange, Undo
from gaitid.workers.common.errors import InputError, Outdated, WouldRemovePerson
from gaitid.workers.store.erasure import Eraser
from gaitid.workers.store.journal import the_one_track
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.lessons import StoredLesson
from gaitid.workers.store.names import checked_name
from gaitid.workers.store.people import Person
from gaitid.workers.store.tables import Outcome, Tables
from gaitid.workers.store.walks import Provenance

_ACTIONS = {"is": "taught a walk", "not": "marked a name as wrong", "waiting": "offered a walk, which waits"}


def add_lessons(request: AddLessons, tables: Tables, ledger: Ledger) -> Outcome:
    """A lesson replaces those that it contradicts. One that was given before changes nothing."""
    person, eraser = _pupil(request, tables), Eraser(tables, request.actor)
    outcome, batch = eraser.outcome, uuid.uuid4().hex
    for lesson in request.lessons:
        earlier = tables.lessons.on_tracks([lesson.track])
        if any(each.person_id == person.uid and each.kind == request.kind for each in earlier):
            repeat = LessonChange(lesson.track, person.name, request.kind, 0, request.doubt, repeated=True)
            outcome.changed.lessons.append(repeat)
            continue
        for each in earlier:
            if each.person_id == person.uid or (request.kind == "is" and each.kind != "not"):
                eraser.take_back(each)
        _add(lesson, tables.lessons.add(person, lesson, request, batch), person, request, tables, outcome)
    for number in request.redundant:
        tables.walks.delete(number)
    if request.redundant:
        tables.audit.note(request.actor, f"dropped {len(request.redundant)} redundant walks", person)
    added = sum(each.walks for each in outcome.changed.lessons if each.kind == "is")
    total = len(tables.walks.uids_of(person))
    outcome.changed.people.append(PersonChange(person.uid, person.name, added=added, total=total))
    _remove_people_without_walks(eraser, tables, request.keeps_people)
    eraser.record_in(ledger)
    return outcome


def undo(request: Undo, tables: Tables, ledger: Ledger) -> Outcome:
    eraser = Eraser(tables, request.actor)
    # All are found first, as one may take others with it.
    lessons = [
        each for prefix in request.tracks for each in _lessons_to_undo(prefix, request.lesson_id, tables)
    ]
    if request.with_batch:
        batches = {each.batch for each in lessons}
        lessons += [each for batch in batches for each in tables.lessons.in_batch(batch)]
    for lesson in lessons:
        eraser.take_back(lesson)
    _remove_people_without_walks(eraser, tables, request.keeps_people)
    eraser.record_in(ledger)
    return eraser.outcome


def _lessons_to_undo(prefix: str, lesson_id: str | None, tables: Tables) -> list[StoredLesson]:
    """With all the others that came of the same word about a visitor."""
    lessons = tables.lessons.starting_with(prefix.lower())
    lessons = [each for each in lessons if lesson_id in (None, each.uid)]
    tracks = {track for each in lessons for track in (each.track, each.origin or "")}
    if the_one_track(prefix, {each for each in tracks if each.startswith(prefix.lower())}):
        origins = {(each.origin, each.person_id) for each in lessons if each.origin}
        return lessons + [each for origin in origins for each in tables.lessons.said_of(*origin)]
    if lesson_id:
        raise Outdated("that lesson has been replaced or taken back meanwhile, so nothing was changed")
    raise InputError(f"nothing has been taught about track {prefix}")


def _pupil(request: AddLessons, tables: Tables) -> Person:
    if request.person_id:
        return tables.people.with_uid(request.person_id)
    if namesake := tables.people.find(request.new_name):
        raise InputError(f"{namesake.name} is already enrolled, so is not new")
    return tables.people.add(checked_name(request.new_name))


def _add(
    lesson: Lesson, lesson_id: int, person: Person, request: AddLessons, tables: Tables, outcome: Outcome
) -> None:
    provenance = Provenance(request.actor, "taught", lesson_id, is_other=request.kind == "not")
    numbers = [tables.walks.add(person, walk, provenance) for walk in lesson.walks]
    templates = {number: data for number, data in zip(numbers, lesson.templates, strict=True) if number}
    tables.walks.cache(request.template_key, templates)
    tables.audit.note(request.actor, _ACTIONS[request.kind], person)
    change = LessonChange(lesson.track, person.name, request.kind, len(templates), request.doubt)
    change.repeated = bool(numbers) and not templates
    outcome.changed.lessons.append(change)
    if request.kind != "waiting":
        correction = Correction.now(
            request.kind, lesson.track, lesson.zone, person.uid, person.name, request.actor
        )
        outcome.notices += tables.journal.append([correction])


def _remove_people_without_walks(eraser: Eraser, tables: Tables, keeps_people: bool) -> None:
    """Whoever was known only by the lessons that were taken back goes with them."""
    for change in [each for each in eraser.outcome.changed.lessons if each.kind == "undone"]:
        person = tables.people.find(change.person)
        if person and not tables.walks.uids_of(person):
            if keeps_people:
                raise WouldRemovePerson(f"{person.name} has no other walk, and so would be removed")
            eraser.erase_person(person, "removed with their last lesson")
            change.removed_person = True
