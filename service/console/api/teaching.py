"""Review, lessons, and what other systems have seen."""

import time
from typing import Annotated, Literal

from flask import abort
from msgspec import Meta, Struct

from service.console.film import Film, film_of
from service.console.routes import Call, KeepPeople, Moment, Number, Routes, Strict, Track
from service.operations import teaching
from service.operations.moments import moment_of
from service.runtime.client import reader
from workers.bus.requests import Claim, Group, LessonChange, LessonKind, Teach, Unclaimed, Undo
from workers.common.errors import InputError, NoAnswer

routes = Routes()
Tracks = Annotated[list[Track], Meta(min_length=1, max_length=50)]


class ReviewQuery(Strict):
    offset: Number = 0
    limit: Annotated[int, Meta(ge=1, le=50)] = 12


class LessonQuery(Strict):
    before: Number | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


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
    keep_people: KeepPeople = False


class Sighting(Strict):
    person: str
    zone: str
    time: float | Moment | None = None
    within_s: Annotated[float, Meta(ge=0, le=15)] = 5.0


class SightingResult(Struct):
    outcome: Literal["added", "waiting", "nobody", "several", "unusable"]
    track: str | None
    detail: str | None


@routes.add("GET", "/review")
def review(call: Call, query: ReviewQuery) -> Review:
    """The lessons that wait for a person, and unnamed walks grouped by walker, the largest group first."""
    found = teaching.groups(call.config, query.offset, query.limit)
    return Review([PastLesson(*each) for each in teaching.waiting(call.config)], found.groups, found.total)


@routes.add("GET", "/walks/{track}")
def kept_walk(call: Call, track: Track) -> KeptWalk:
    """A track's walk, to look at, for as long as it is kept."""
    try:
        walker = teaching.kept_walker(call.config, track)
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
    teaching.discard(call.config, call.actor, body.tracks)


@routes.add("GET", "/lessons")
def lessons(call: Call, query: LessonQuery) -> list[PastLesson]:
    """What has been taught, the latest first. Pass the last `id` as `before` for the next page."""
    with reader(call.config.store_path) as tables:
        return [PastLesson(*each) for each in tables.lessons.latest(query.limit, query.before)]


@routes.add("POST", "/lessons")
def teach(call: Call, body: NewLesson) -> list[LessonChange]:
    """Say, as a person who has looked, that these tracks were somebody, or were not."""
    if body.new and body.kind == "not":
        raise InputError("new goes only with the kind is")
    return teaching.teach(
        call.config,
        Teach(
            call.actor,
            body.tracks,
            body.person,
            body.kind == "not",
            body.new,
            body.same_person,
            body.keep_people,
        ),
    )


@routes.add("DELETE", "/lessons/{track}")
def undo(call: Call, track: Track, query: UndoQuery) -> list[LessonChange]:
    """Take back what was said of a track, or turn down a lesson that waits.

    With `lesson_id`, only that lesson is taken back, and the status is 412 if it is no longer there.
    """
    return teaching.undo(call.config, Undo(call.actor, [track], query.lesson_id, query.keep_people))


@routes.add("POST", "/sightings")
def sighting(call: Call, body: Sighting) -> SightingResult:
    """Say, as another system, that a person was in a zone at a time within the last minute. The default is now.

    If exactly one walker was there within `within_s` of it, their walk is added, or waits for a person unless the
    evidence bears it out. The answer comes once that walker has left.
    """
    time_s = moment_of(body.time) if isinstance(body.time, str) else body.time
    claim = Claim(
        call.actor, body.person, body.zone, time.time() if time_s is None else time_s, body.within_s
    )
    result = teaching.claim(call.config, claim)
    if isinstance(result, Unclaimed):
        return SightingResult(result.outcome, None, result.detail)
    return SightingResult("waiting" if result.kind == "waiting" else "added", result.track, result.doubt)
