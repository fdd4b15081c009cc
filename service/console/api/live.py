"""The service as it is now: its health, its cameras and their pictures, and the stream of events."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

import msgspec
from flask import Response, abort, request
from msgspec import Struct
from tzlocal import get_localzone_name

from gaitid.service.console.routes import Call, Number, Routes, Strict
from gaitid.service.console.site import MAX_STREAMS
from gaitid.service.runtime.layout import private_event_links
from gaitid.workers.bus.subscriber import Subscriber
from gaitid.workers.capture.settings import Kind, Outline

routes = Routes()
_SILENCE_S = 2.0


class Session(Struct):
    name: str
    can_write: bool
    review_keep: str | None
    time_zone: str  # the service's: its days, and the hours of its rules, are in it
    rules: list[str]


class Health(Struct):
    """As on the health topic."""

    time: float
    state: str
    problems: dict[str, str]
    notices: dict[str, str]
    cameras: dict[str, dict[str, Any]]
    outputs: dict[str, dict[str, int]]
    alerts: dict[str, Any]
    people: int
    waiting: int
    epoch: str
    seq: int


class Camera(Struct):
    """It has no source, which may hold a password."""

    name: str
    zone: str
    kind: Kind
    area: Outline | None
    ignore: list[Outline]


class View(Struct):
    """Places are in the camera's own pixels."""

    picture: bytes
    size: tuple[int, int]
    outlines: list[list[tuple[float, float]]]
    tracks: list[dict[str, Any]]


class StreamQuery(Strict):
    since: Number | None = None


@routes.add("GET", "/session")
def session(call: Call) -> Session:
    """Which token this is, and what it may do."""
    time_zone = get_localzone_name() or datetime.now().astimezone().strftime("%:z")
    return Session(
        call.token.name, call.token.can_write, call.config.review.keep, time_zone, [*call.config.alerts]
    )


@routes.add("GET", "/health")
def health(call: Call) -> Health:
    """The service's health."""
    return msgspec.convert(call.site.ask({}), Health)


@routes.add("GET", "/cameras")
def cameras(call: Call) -> list[Camera]:
    """The cameras, with their masks."""
    return [
        Camera(name, each.zone, each.kind, each.area, each.ignore)
        for name, each in call.config.cameras.items()
    ]


@routes.add("GET", "/cameras/{camera}/view")
def view(call: Call, camera: str) -> View | None:
    """A camera's latest picture, as a JPEG, and who is in it.

    It is null while the camera gives none, and for a moment after the first request.
    """
    body = call.site.views.latest(camera) if camera in call.config.cameras else abort(404, "no such camera")
    if not body:
        return None
    latest, answers = msgspec.json.decode(body, type=View), call.site.ask({"walkers_of": camera})
    for track in latest.tracks:
        track["event"] = answers.get(str(track["track"]))
        if track["event"] and not call.config.events.candidates:
            track["event"]["candidates"] = []
    return latest


@routes.add("GET", "/stream")
def stream(call: Call, query: StreamQuery) -> Response:
    """Events as they happen, as server-sent events.

    Each is named identity, alert, gallery, lesson, health or epoch. It goes on from after `since`, or Last-Event-ID.
    """
    last_id = msgspec.convert(request.headers.get("Last-Event-ID"), Number | None, strict=False)
    if not call.site.free_streams.acquire(blocking=False):
        abort(429, f"{MAX_STREAMS} streams are open already")
    response = Response(
        _lines(call, query.since if last_id is None else last_id), mimetype="text/event-stream"
    )
    response.headers["X-Accel-Buffering"] = "no"  # or nginx holds the events back
    response.call_on_close(call.site.free_streams.release)
    return response


def _lines(call: Call, since: int | None) -> Iterator[bytes]:
    """It ends when its token is revoked."""
    subscriber = Subscriber(private_event_links(call.config), since)
    with closing(subscriber.socket):
        while call.token in call.site.tokens.listing():
            yield b": listening\n\n"
            for topic, message in subscriber.messages(_SILENCE_S):
                if call.token not in call.site.tokens.listing():
                    return
                number = b"" if topic == "health" else b"id: %d\n" % message["seq"]
                yield b"%sevent: %s\ndata: %s\n\n" % (
                    number,
                    topic.partition(".")[0].encode(),
                    msgspec.json.encode(message),
                )
