"""Enrolling somebody live: begin, follow the guidance, then save."""

import time
from typing import Annotated, Any

from flask import abort
from msgspec import Meta

from gaitid.service.console.enrolments import MAX_OPEN, LiveEnrolment, Progress
from gaitid.service.console.routes import Call, Routes, Strict
from gaitid.service.operations.moments import expiry_of
from gaitid.service.runtime.client import reader
from gaitid.workers.common.errors import InputError, Outdated
from gaitid.workers.store.names import checked_name

routes = Routes()

New = Annotated[bool, Meta(description="refuse, with 412, if somebody has that name, and do not add to them")]


class Beginning(Strict):
    person: str
    zone: str
    walks: Annotated[int, Meta(ge=1, le=50)] = 4
    new: New = False


class Saving(Strict):
    basis: Annotated[str, Meta(max_length=1000)] | None = None
    expires: Annotated[str, Meta(description="a date, or a span like 90d")] | None = None
    same_person: bool = False
    new: New = False


@routes.add("POST", "/enrolments")
def begin_enrolment(call: Call, body: Beginning) -> Progress:
    """Start taking a person's walks from a zone. Nothing is stored until they are saved."""
    if body.zone not in (each.zone for each in call.config.cameras.values()):
        raise InputError(f"no zone {body.zone[:64]!r}")
    name = checked_name(body.person)
    with reader(call.config.store_path) as tables:
        namesake = tables.people.find(name)
    if namesake and body.new:
        raise Outdated(f"{namesake.name} is already enrolled")
    site = call.site
    site.enrolments = {key: each for key, each in site.enrolments.items() if not each.ended.is_set()}
    if len(site.enrolments) >= MAX_OPEN:
        abort(429, f"{MAX_OPEN} enrolments are open already")
    enrolment = LiveEnrolment(call.config, namesake.name if namesake else name, body.zone, body.walks)
    site.enrolments[enrolment.progress.id] = enrolment
    return enrolment.progress


@routes.add("GET", "/enrolments/{enrolment_id}", needs_write=True)
def enrolment_progress(call: Call, enrolment_id: str) -> Progress:
    """How far it has come. It lapses five minutes after this was last asked."""
    return _enrolment(call, enrolment_id).progress


@routes.add("POST", "/enrolments/{enrolment_id}/save")
def save_enrolment(call: Call, enrolment_id: str, body: Saving) -> dict[str, Any]:
    """Store its walks, and report on them."""
    from gaitid.service.operations.enrolment import Enroller, Terms

    enrolment = _enrolment(call, enrolment_id)
    if not (taken := enrolment.taken):
        raise InputError("its walks have not been taken yet")
    enroller = Enroller(call.config)
    if not body.same_person:
        taken = enroller.of_one_person(taken)
        enroller.preview(taken, is_vouched_for=False)
    (report,) = enroller.store(
        [taken], Terms(call.actor, body.basis, expiry_of(body.expires) if body.expires else None, body.new)
    )
    enrolment.ended.set()
    return report


@routes.add("DELETE", "/enrolments/{enrolment_id}")
def cancel_enrolment(call: Call, enrolment_id: str) -> None:
    """Forget its walks."""
    _enrolment(call, enrolment_id).ended.set()


def _enrolment(call: Call, enrolment_id: str) -> LiveEnrolment:
    enrolment = call.site.enrolments.get(enrolment_id)
    if enrolment is None or enrolment.ended.is_set():
        abort(404, "no such enrolment; it may have lapsed")
    enrolment.asked_s = time.monotonic()
    return enrolment
