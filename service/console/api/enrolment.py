"""Enrolling somebody: begin, have them walk or upload their recordings, then save."""

import re
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Annotated, Any

from flask import abort, request
from msgspec import Meta

from gaitid.service.console.enrolments import MAX_OPEN, OpenEnrolment, Progress
from gaitid.service.console.routes import Call, Routes, Strict
from gaitid.service.runtime.client import reader
from gaitid.workers.common.errors import InputError, Outdated
from gaitid.workers.store.names import checked_name

routes = Routes()

New = Annotated[bool, Meta(description="refuse, with 412, if somebody has that name, and do not add to them")]
_FILE_NAME = r"(?i)^[^/\\\x00-\x1f]{1,60}\.(mp4|m4v|mov|mkv|webm|avi|mpg|ts|mts|csv)\Z"


class Beginning(Strict):
    person: str
    zone: Annotated[str, Meta(description="without one, upload recordings")] | None = None
    walks: Annotated[int, Meta(ge=1, le=50)] = 4
    new: New = False


class UploadQuery(Strict):
    name: Annotated[str, Meta(description="the file's name, with its suffix")]
    camera: Annotated[str, Meta(description="read it with this camera's settings and masks")] | None = None


class Saving(Strict):
    person: Annotated[str, Meta(description="in place of the name that it was begun with")] | None = None
    basis: Annotated[str, Meta(max_length=1000)] | None = None
    expires: Annotated[str, Meta(description="a date, a span like 90d, or never")] | None = None
    same_person: bool = False
    new: New = False


@routes.add("POST", "/enrolments")
def begin_enrolment(call: Call, body: Beginning) -> Progress:
    """Start taking a person's walks from a zone, or from uploads. Nothing is stored until they are saved."""
    if body.zone not in (None, *(each.zone for each in call.config.cameras.values())):
        raise InputError(f"no zone {str(body.zone)[:64]!r}")
    enrolment = OpenEnrolment(_as_enrolled(call, body.person, body.new), body.zone, body.new)
    if not call.site.enrolments.admit(enrolment):
        abort(429, f"{MAX_OPEN} enrolments hold walks that are not saved; save or cancel one")
    if body.zone:
        threading.Thread(target=enrolment.watch_zone, args=(call.config, body.walks), daemon=True).start()
    return enrolment.progress


@routes.add("GET", "/enrolments", needs_write=True)
def open_enrolments(call: Call) -> list[Progress]:
    """Those that are neither saved nor cancelled. Their walks are kept for a day."""
    return [each.progress for each in call.site.enrolments.current() if each.progress.state != "saved"]


@routes.add("GET", "/enrolments/{enrolment_id}", needs_write=True)
def enrolment_progress(call: Call, enrolment_id: str) -> Progress:
    """How far it has come."""
    return _enrolment(call, enrolment_id).progress


@routes.add("POST", "/enrolments/{enrolment_id}/recordings", takes_file=True)
def upload_recording(call: Call, enrolment_id: str, query: UploadQuery) -> Progress:
    """Add the walks in a video, or in a trajectory's CSV file, of this person alone. The file is not kept."""
    from gaitid.service.analysis.offline import Analysis
    from gaitid.service.operations.enrolment import Enroller, read_walks

    enrolment, given = _enrolment(call, enrolment_id), call.config.recording_settings(query.camera)
    if not re.match(_FILE_NAME, query.name):
        raise InputError(
            "name must be that of a video or a CSV file, as in walk.mp4, and of up to 64 characters"
        )
    with tempfile.TemporaryDirectory(prefix="gaitid-upload-") as folder:
        path = Path(folder, query.name)
        with path.open("wb") as file:
            shutil.copyfileobj(request.stream, file)
        try:
            reading = read_walks([("", Analysis(path, given))], [""])
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from error
    enrolment.add(Enroller(call.config), reading.walks[""])
    for line in reading.notes:
        enrolment.tell(line.replace(f"{folder}/", ""))
    return enrolment.progress


@routes.add("POST", "/enrolments/{enrolment_id}/save")
def save_enrolment(call: Call, enrolment_id: str, body: Saving) -> dict[str, Any]:
    """Store the walks that it has, and report on them. Sent again, it gives the same answer."""
    from gaitid.service.operations.enrolment import Enroller, Terms

    enrolment = _enrolment(call, enrolment_id)
    person = _as_enrolled(call, body.person or enrolment.progress.person, is_new=False)
    terms = Terms(call.actor, body.basis, is_new=body.new).expiring(body.expires)
    return enrolment.save(Enroller(call.config), person, terms, body.same_person)


@routes.add("DELETE", "/enrolments/{enrolment_id}")
def cancel_enrolment(call: Call, enrolment_id: str) -> None:
    """Forget its walks."""
    _enrolment(call, enrolment_id).is_cancelled = True


def _as_enrolled(call: Call, name: str, is_new: bool) -> str:
    """The name as it is spelt in the store, if somebody has it in any letter case."""
    with reader(call.config.store_path) as tables:
        namesake = tables.people.find(checked_name(name))
    if namesake and is_new:
        raise Outdated(f"{namesake.name} is already enrolled")
    return namesake.name if namesake else checked_name(name)


def _enrolment(call: Call, enrolment_id: str) -> OpenEnrolment:
    found = (each for each in call.site.enrolments.current() if each.progress.id == enrolment_id)
    return next(found, None) or abort(404, "no such enrolment; it may have lapsed")
