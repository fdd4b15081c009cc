"""What has happened: events, visitors, presence and accuracy."""

from collections import defaultdict
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from gaitid.service.console.routes import Call, Moment, Number, Period, Routes
from gaitid.service.operations import presence as presences
from gaitid.service.operations import visitors as visitings
from gaitid.service.operations.accuracy_report import Accuracy
from gaitid.service.operations.moments import moment_of
from gaitid.service.runtime.client import reader
from gaitid.workers.bus.events import Correction, IdentityEvent, Phase, Verdict
from gaitid.workers.bus.requests import LessonKind
from gaitid.workers.store.queries import Query

routes = Routes()


class EventQuery(Period, kw_only=True):
    zone: str | None = None
    camera: str | None = None
    person: str | None = None
    search: Annotated[str, Meta(description="as person, by a part of the name")] | None = None
    verdict: Verdict | None = None
    phase: Phase | None = None
    since: Number | None = None
    before: Number | None = None
    visitor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class PresenceQuery(Period, kw_only=True):
    absent_since: Moment | None = None


class VisitorQuery(Period, kw_only=True):
    offset: Number = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class VisitorPage(Struct):
    visitors: list[visitings.Visitor]
    total: int


class Said(Struct):
    kind: LessonKind
    person: str
    by: str
    lesson_id: str
    walks: int  # that are kept from it


class PastEvent(IdentityEvent, kw_only=True):
    """The first answer, and what has been said of its track since."""

    lessons: list[Said]  # that stand
    corrections: list[Correction]  # in order, with those that were taken back


class EventPage(Struct):
    events: list[PastEvent]
    before: int | None  # for the next page, if there is one


@routes.add("GET", "/events")
def events(call: Call, query: EventQuery) -> EventPage:
    """Past events, the latest first. Pass the answer's `before` for the next page."""
    wanted = Query(
        *query.bounds_s,
        query.zone,
        query.person,
        query.verdict,
        query.phase,
        query.camera,
        query.since,
        query.before,
        visitor=query.visitor,
        search=query.search,
    )
    said = defaultdict(list)
    with reader(call.config.store_path) as tables:
        found = wanted.page(tables, query.limit + 1)
        for each in tables.lessons.on_tracks(event.track for event in found):
            said[each.track].append(Said(each.kind, each.person, each.actor, each.uid, each.walks))
        page = [
            PastEvent(
                **asdict(each),
                lessons=said[each.track],
                corrections=tables.journal.corrections_of(each.track),
            )
            for each in found[: query.limit]
        ]
    return EventPage(page, page[-1].seq if len(found) > query.limit else None)


@routes.add("GET", "/visitors")
def visitors(call: Call, query: VisitorQuery) -> VisitorPage:
    """Visitors and their routes, by default today's. The one who was seen last comes first."""
    found = visitings.visitors(call.config, *query.bounds_s)
    return VisitorPage(found[query.offset : query.offset + query.limit], len(found))


@routes.add("GET", "/visitors/{visitor}")
def visitor(call: Call, visitor: str) -> visitings.Visitor:
    """One visitor's route."""
    return visitings.visitor(call.config, visitor)


@routes.add("GET", "/presence")
def presence(call: Call, query: PresenceQuery) -> presences.Presence:
    """For each person: last seen, and visits by zone and day. Also when each camera was blind."""
    return presences.presence(
        call.config, *query.bounds_s, moment_of(query.absent_since) if query.absent_since else None
    )


@routes.add("GET", "/accuracy")
def accuracy(call: Call, query: Period) -> Accuracy:
    """How well it does at this site, by camera, week and person."""
    from gaitid.service.operations import accuracy as operation  # these load the model
    from gaitid.workers.matching.templater import Templater

    templater = Templater(call.config.matching, call.site.templater.model)
    return operation.accuracy(call.config, templater, *query.bounds_s)
