"""Review, lessons, and what other systems have seen."""

import time
from typing import Annotated, Literal

from flask import abort
from msgspec import Meta, Struct

from gaitid.service.console.film import Film, film_of
from gaitid.service.console.routes import Call, KeepPeople, Moment, Number, Routes, Strict, Track
from gaitid.service.operations.moments import moment_of
from gaitid.service.runtime.client import ask_store, reader
from gaitid.workers.bus import requests
from gaitid.workers.bus.requests import (
    Discard,
    Group,
    LessonChange,
    LessonKind,
    ListGroups,
    ShowWalker,
    Teach,
    Undo,
)
from gaitid.workers.common.errors import InputError, NoAnswer

routes = Routes()
_LOOK_TIMEOUT_S = 10.0
Tracks = Annotated[list[Track], Meta(min_length=1, max_length=50)]


class ReviewQuery(Strict):
    offset: Number = 0
    limit: Annotated[int, Meta(ge=1, le=50)] = 12


class LessonQuery(Strict):
    before: Number | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    batches: Annotated[bool, Meta(description="give only the first lesson of each request")] = False


class PastLesson(Struct):
    id: int
    track: str
    person: str
    kind: LessonKind
    zone: str
    by: str
    time: float
    doubt: str | None
    lesson_id: str  # to undo just this one
    walks: int  # that are kept from it
    person_id: str
    origin: str | None  # the track of which it was said, if this one is only linked to that
    batch: str  # shared by the lessons of one request
    batch_size: int


class Review(Struct):
    waiting: list[PastLesson]
    groups: list[Group]
    total: int  # of groups


class KeptWalk(Struct):
    track: str
    zone: str
    time: float
    films: list[Film]
    snapshot: bytes | None  # a JPEG


class Discarding(Strict):
    tracks: Tracks


class NewLesson(Strict):
    tracks: Tracks
    person: str
    kind: Literal["is", "not"] = "is"
    new: bool = False
    same_person: bool = False
    keep_people: KeepPeople = False


class UndoQuery(Strict):
    lesson_id: str | None = None
    batch: Annotated[bool, Meta(description="with the lessons that were given in the same request")] = False
    keep_people: KeepPeople = False


class Sighting(Strict):
    zone: str
    person: Annotated[str, Meta(description="their name, or else their external id")] | None = None
    external_id: str | None = None
    time: float | Moment | None = None
    within_s: Annotated[float, Meta(ge=0, le=15)] = 5.0


class SightingResult(Struct):
    outcome: Literal["added", "waiting", "nobody", "several", "unusable"]
    track: str | None
    detail: str | None


@routes.add("GET", "/review")
def review(call: Call, query: ReviewQuery) -> Review:
    """The lessons that wait for a person, and unnamed walks grouped by walker, the largest group first."""
    found = ask_store(call.config, ListGroups(query.offset, query.limit), _LOOK_TIMEOUT_S)
    with reader(call.config.store_path) as tables:
        return Review([PastLesson(*each) for each in tables.lessons.waiting()], found.groups, found.total)


@routes.add("GET", "/walks/{track}")
def kept_walk(call: Call, track: Track) -> KeptWalk:
    """A track's walk, to look at, for as long as it is kept."""
    try:
        walker = ask_store(call.config, ShowWalker(track), _LOOK_TIMEOUT_S)
    except NoAnswer:
        raise
    except InputError as error:
        abort(404, str(error))
    return KeptWalk(
        walker.track, walker.zone, walker.ended_s, list(map(film_of, walker.walks)), walker.snapshot
    )


@routes.add("POST", "/review/discard")
def discard(call: Call, body: Discarding) -> None:
    """Erase walks from review now."""
    ask_store(call.config, Discard(call.actor, body.tracks))


@routes.add("GET", "/lessons")
def lessons(call: Call, query: LessonQuery) -> list[PastLesson]:
    """What has been taught, the latest first. Pass the last `id` as `before` for the next page."""
    with reader(call.config.store_path) as tables:
        return [PastLesson(*each) for each in tables.lessons.latest(query.limit, query.before, query.batches)]


@routes.add("GET", "/lessons/{lesson_id}/walks")
def taught_walks(call: Call, lesson_id: str) -> list[Film]:
    """The walks that are kept from a lesson, to look at."""
    with reader(call.config.store_path) as tables:
        (lesson,) = tables.lessons.with_uids([lesson_id]) or abort(404, "no such lesson")
        return [film_of(tables.walks.load(number)) for number in tables.walks.uids_from(lesson.id)]


@routes.add("POST", "/lessons")
def teach(call: Call, body: NewLesson) -> list[LessonChange]:
    """Say, as a person who has looked, that these tracks were somebody, or were not."""
    if body.new and body.kind == "not":
        raise InputError("new goes only with the kind is")
    is_not = body.kind == "not"
    request = Teach(
        call.actor, body.tracks, body.person, is_not, body.new, body.same_person, body.keep_people
    )
    return ask_store(call.config, request).lessons


@routes.add("DELETE", "/lessons/{track}")
def undo(call: Call, track: Track, query: UndoQuery) -> list[LessonChange]:
    """Take back what was said of a track, or turn down a lesson that waits.

    With `lesson_id`, only that lesson is taken back, and the status is 412 if it is no longer there.
    """
    request = Undo(call.actor, [track], query.lesson_id, query.keep_people, query.batch)
    return ask_store(call.config, request).lessons


@routes.add("POST", "/sightings")
def sighting(call: Call, body: Sighting) -> SightingResult:
    """Say, as another system, that a person was in a zone at a time within the last minute. The default is now.

    If exactly one walker was there within `within_s` of it, their walk is added, or waits for a person unless the
    evidence bears it out. The answer comes once that walker has left.
    """
    if (body.person is None) == (body.external_id is None):
        raise InputError("give either person or external_id")
    time_s = moment_of(body.time) if isinstance(body.time, str) else body.time
    time_s = time.time() if time_s is None else time_s
    reply = ask_store(
        call.config,
        requests.Sighting(
            call.actor,
            body.person or _name_of(call, body.external_id or ""),
            body.zone,
            time_s,
            body.within_s,
        ),
    )
    if isinstance(reply, requests.Unmatched):
        return SightingResult(reply.outcome, None, reply.detail)
    lesson = reply.lessons[-1]
    return SightingResult("waiting" if lesson.kind == "waiting" else "added", lesson.track, lesson.doubt)


def _name_of(call: Call, external_id: str) -> str:
    with reader(call.config.store_path) as tables:
        if person := tables.people.with_external_id(external_id):
            return person.name
    raise InputError("nobody has that external id")
