"""The enrolled people. They are addressed by their random id, so that no name is in an address."""

from typing import Annotated, Any

import msgspec
from flask import abort
from msgspec import Meta, Struct

from gaitid.service.console.film import Film, film_of
from gaitid.service.console.routes import Call, KeepPeople, Number, Routes, Strict
from gaitid.service.operations import people as changes
from gaitid.service.operations.moments import expiry_of
from gaitid.service.runtime.client import ask_store, reader
from gaitid.workers.bus.requests import Classify, Remove, Rename, Renew
from gaitid.workers.store.people import Person
from gaitid.workers.store.queries import export_person

routes = Routes()


class PeopleQuery(Strict):
    search: str = ""
    offset: Number = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class Enrolled(Struct):
    person: str
    person_id: str
    walks: int
    enrolled: float
    expires: float | None
    note: str | None
    groups: list[str]
    external_id: str | None


class PeoplePage(Struct):
    people: list[Enrolled]
    total: int


class EnrolledWalk(Struct):
    walk: int
    camera: str
    added: float
    by: str
    basis: str | None
    strides: float
    direction: str | None
    track: str | None  # if it was taught


class Details(Struct):
    person: str
    person_id: str
    expires: float | None
    groups: list[str]
    external_id: str | None
    directions: list[str]
    outfits: int  # an estimate
    walks: list[EnrolledWalk]


class Edit(Strict):
    name: str | None = None
    expires: Annotated[str, Meta(description="a date, a span like 90d, or never")] | None = None
    groups: Annotated[list[str], Meta(description="all of them")] | None = None
    external_id: Annotated[str, Meta(description="empty for none")] | None = None


class RemovalQuery(Strict):
    keep_people: KeepPeople = False


class Removal(Struct):
    removed_person: bool
    wiped: bool
    copies: list[str]  # of the store, that still hold what was removed


@routes.add("GET", "/people")
def people(call: Call, query: PeopleQuery) -> PeoplePage:
    """Everybody whose name holds `search`, whatever its case and accents, in order of name."""
    with reader(call.config.store_path) as tables:
        found = tables.people.listing(query.search, query.offset, query.limit)
        return PeoplePage(msgspec.convert(found, list[Enrolled]), tables.people.count(query.search))


@routes.add("GET", "/people/{person_id}")
def details(call: Call, person_id: str) -> Details:
    """A person's walks, and the directions and outfits that they cover."""
    from gaitid.service.operations.coverage import coverage

    person = _person(call, person_id)
    with reader(call.config.store_path) as tables:
        found = tables.people.record_of(person) | coverage(tables, call.site.templater, person)
    return msgspec.convert(found, Details)


@routes.add("PATCH", "/people/{person_id}")
def edit(call: Call, person_id: str, body: Edit) -> None:
    """Change a person's name, expiry, groups or external id."""
    name, expires_s = _person(call, person_id).name, expiry_of(body.expires) if body.expires else None
    if body.groups is not None or body.external_id is not None:
        ask_store(call.config, Classify(call.actor, person_id, body.groups, body.external_id))
    if body.name not in (None, name):
        ask_store(call.config, Rename(call.actor, person_id, body.name or ""))
    if body.expires:
        ask_store(call.config, Renew(call.actor, person_id, expires_s))


@routes.add("DELETE", "/people/{person_id}")
def remove(call: Call, person_id: str) -> Removal:
    """Erase a person."""
    return _removed(call, person_id, None, keeps_people=False)


@routes.add("GET", "/people/{person_id}/export", needs_write=True)
def export(call: Call, person_id: str) -> dict[str, Any]:
    """All that is held on a person."""
    with reader(call.config.store_path) as tables:
        return export_person(tables, _person(call, person_id))


@routes.add("GET", "/people/{person_id}/walks/{walk}")
def enrolled_walk(call: Call, person_id: str, walk: Number) -> Film:
    """One of a person's walks, to look at."""
    with reader(call.config.store_path) as tables:
        if walk not in tables.walks.uids_of(_person(call, person_id)):
            abort(404, "no such walk")
        return film_of(tables.walks.load(walk))


@routes.add("DELETE", "/people/{person_id}/walks/{walk}")
def remove_walk(call: Call, person_id: str, walk: Number, query: RemovalQuery) -> Removal:
    """Erase one of a person's walks. With their last, they are erased too."""
    return _removed(call, person_id, walk, query.keep_people)


def _removed(call: Call, person_id: str, walk: int | None, keeps_people: bool) -> Removal:
    removal = changes.remove(
        call.config, Remove(call.actor, _person(call, person_id).uid, walk, keeps_people)
    )
    return Removal(removal.removed_person, removal.is_wiped, list(map(str, removal.copies)))


def _person(call: Call, person_id: str) -> Person:
    with reader(call.config.store_path) as tables:
        return next(iter(tables.people.with_uids([person_id])), None) or abort(404, "no such person")
