"""What each request does to the store, inside the writer's transaction. Each returns what it changed."""

import time

from gaitid.workers.bus.events import GalleryNotice
from gaitid.workers.bus.requests import (
    Acknowledge,
    AddLessons,
    Changed,
    Classify,
    Enroll,
    Enrolment,
    Forget,
    Learn,
    PersonChange,
    Remove,
    Rename,
    Renew,
    StoreChange,
    Undo,
)
from gaitid.workers.common.errors import InputError, Outdated, WouldRemovePerson
from gaitid.workers.store.erasure import Eraser
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.names import checked_name
from gaitid.workers.store.people import Person
from gaitid.workers.store.tables import Outcome, Tables
from gaitid.workers.store.teaching import add_lessons, undo
from gaitid.workers.store.walks import MAX_WALKS_PER_PERSON, Provenance


def apply(request: StoreChange, tables: Tables, ledger: Ledger) -> Outcome:
    match request:
        case Enroll():
            return Outcome(Changed([_enrol(each, request, tables) for each in request.enrolments]))
        case Rename():
            return _rename(request, tables)
        case Renew():
            return _renew(request, tables)
        case Classify():
            return _classify(request, tables)
        case Acknowledge():
            return _acknowledge(request, tables)
        case Remove():
            return _remove(request, tables, ledger)
        case AddLessons():
            return add_lessons(request, tables, ledger)
        case Undo():
            return undo(request, tables, ledger)
        case Learn():
            tables.pools.put(request.pools, request.scores)
            tables.audit.note(request.actor, "learnt from recordings")
            return Outcome(Changed([], scenes=sorted({pool.scene for pool in request.pools})))
        case Forget():
            scenes = tables.pools.forget(request.scene)
            tables.audit.note(request.actor, f"forgot the passers-by of {request.scene or 'every camera'}")
            return Outcome(Changed([], scenes=scenes))


def require_open_to_walks(person: Person, given_name: str, is_renewed: bool) -> None:
    if person.name != given_name:
        raise InputError(
            f"{person.name} is already enrolled; spell it so to add walks, or choose another name"
        )
    if person.has_expired and not is_renewed:
        raise InputError(
            f"{person.name}'s enrolment has expired; give --expires, or first renew or remove them"
        )


def _enrol(enrolment: Enrolment, request: Enroll, tables: Tables) -> PersonChange:
    """A walk that is there already is passed over."""
    name, walks = checked_name(enrolment.person), enrolment.walks
    if not walks or not all(bool(walk.cycles) != bool(walk.strides) for walk in walks):
        raise InputError(f"no usable walk to enrol for {name}")
    if enrolment.is_new and (namesake := tables.people.find(name)):
        raise Outdated(f"{namesake.name} is already enrolled; somebody new needs another name")
    person = tables.people.find(name) or tables.people.add(name)
    require_open_to_walks(person, name, request.expires_s is not None or request.never_expires)
    tables.people.classify(person, enrolment.groups, enrolment.external_id)
    if request.expires_s is not None or (request.never_expires and person.expires_s):
        tables.people.set_expiry(person, request.expires_s)
    provenances = [Provenance(each.by, each.basis, added_s=each.added_s) for each in enrolment.origins]
    provenances = provenances or [Provenance(request.actor, request.basis)] * len(walks)
    numbers = [tables.walks.add(person, *each) for each in zip(walks, provenances, strict=True)]
    total = len(tables.walks.uids_of(person))
    if total > MAX_WALKS_PER_PERSON:
        raise InputError(f"{name} would have {total} walks; the limit is {MAX_WALKS_PER_PERSON}")
    templates = zip(numbers, enrolment.templates, strict=False)
    tables.walks.cache(request.template_key, {number: data for number, data in templates if number})
    added = len(numbers) - numbers.count(None)
    tables.audit.note(
        request.actor, f"{'imported' if enrolment.origins else 'enrolled'} {added} walks", person
    )
    return PersonChange(person.uid, name, added=added, total=total)


def _rename(request: Rename, tables: Tables) -> Outcome:
    person, new_name = tables.people.with_uid(request.person_id), checked_name(request.new_name)
    notice = GalleryNotice(time=time.time(), change="renamed", person_id=person.uid, person=new_name)
    tables.people.rename(person, new_name)
    tables.journal.append([notice])
    tables.audit.note(request.actor, "renamed", person)
    return Outcome(Changed([PersonChange(person.uid, new_name, person.name)]), [notice])


def _renew(request: Renew, tables: Tables) -> Outcome:
    person = tables.people.with_uid(request.person_id)
    tables.people.set_expiry(person, request.expires_s)
    tables.audit.note(request.actor, "changed the expiry", person)
    return Outcome(Changed([PersonChange(person.uid, person.name)]))


def _classify(request: Classify, tables: Tables) -> Outcome:
    person = tables.people.with_uid(request.person_id)
    tables.people.classify(person, request.groups, request.external_id)
    tables.audit.note(request.actor, "changed the groups or the external id", person)
    return Outcome(Changed([PersonChange(person.uid, person.name)]))


def _acknowledge(request: Acknowledge, tables: Tables) -> Outcome:
    """A second time changes nothing."""
    alert = tables.alerts.starting_with(request.alert)
    return Outcome(notices=tables.journal.append([alert.changed("acknowledged", request.actor)]))


def _remove(request: Remove, tables: Tables, ledger: Ledger) -> Outcome:
    """The ledger is written before the commit, so after a crash the next writer finishes the removal."""
    person, eraser = tables.people.with_uid(request.person_id), Eraser(tables, request.actor)
    numbers = list(tables.walks.uids_of(person))
    if request.walk is None or numbers == [request.walk]:
        if request.keeps_people:
            raise WouldRemovePerson(f"{person.name} has no other walk, and so would be removed")
        eraser.erase_person(person, "removed")
    elif request.walk in numbers:
        eraser.erase_own_walk(person, request.walk)
        eraser.outcome.changed.people.append(PersonChange(person.uid, person.name, total=len(numbers) - 1))
    else:
        raise InputError(f"{person.name} has no walk {request.walk}")
    eraser.record_in(ledger)
    return eraser.outcome
