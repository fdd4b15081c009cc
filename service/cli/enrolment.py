"""The enroll command."""

import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.common import (
    CameraOption,
    FpsOption,
    KindOption,
    Options,
    RigOption,
    SwapOption,
    analyses,
    command,
    expiry_of,
    local_time,
    note,
    printable,
    progress,
)
from workers.common.errors import InputError
from workers.store.names import checked_name

if TYPE_CHECKING:
    from workers.bus.requests import Walk
    from workers.identification.templates import Templater

app = typer.Typer()


@command(app, "enroll NAME there.mp4 back.mp4")
def enroll(
    options: Options,
    name: Annotated[str | None, typer.Argument(help="The person's name.")] = None,
    recordings: Annotated[list[Path] | None, typer.Argument(help="Of this person walking alone.")] = None,
    folders: Annotated[
        Path | None, typer.Option(help="A folder of recordings for each person, named after them.")
    ] = None,
    zone: Annotated[
        str | None, typer.Option(help="Take the walks live, from this zone of the running service.")
    ] = None,
    walks: Annotated[int, typer.Option(min=1, max=50, help="How many walks to take live.")] = 4,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for them.")] = 300,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Save live walks without asking.")] = False,
    basis: Annotated[
        str | None, typer.Option(help="On what grounds, as in 'signed consent, form 12'.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="Who enrols them. Default: your user name.")] = None,
    expires: Annotated[str | None, typer.Option(help="When they expire: a date, or a span like 90d.")] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    camera: CameraOption = None,
) -> None:
    """Enrol a person from recordings or live, or many people from folders."""
    if sum(map(bool, (recordings, folders, zone))) != 1 or (name is None) != bool(folders):
        raise InputError("give NAME RECORDING..., or NAME --zone ZONE, or --folders DIR")
    expires_s = expiry_of(expires) if expires else None
    from concurrent.futures import ThreadPoolExecutor

    import msgspec

    from service.assessment import assess, gallery_after
    from service.client import writer
    from workers.bus.requests import Enroll, Enrolment
    from workers.identification.templates import Templater

    store_path = options.config.store_path
    templater = Templater(msgspec.structs.replace(options.config.matching, matcher="default"))
    if zone:
        taken = {checked_name(name or ""): _take_live(options, zone, walks, timeout)}
        _confirm(store_path, templater, *next(iter(taken.items())), yes)
    else:
        sources = _by_folder(folders) if folders else {checked_name(name or ""): recordings or []}
        taken = _take_recorded(sources, options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap))
    enrolments = [
        Enrolment(person, taken[person], list(map(templater.template_of, taken[person])))
        for person in progress(list(taken), "Describing")
    ]
    with ThreadPoolExecutor(1) as pool, writer(options.config) as ask:
        # A running service fits its own gallery before it answers, so the report's is fitted meanwhile.
        fitting = pool.submit(gallery_after, store_path, templater, enrolments)
        changed = ask(Enroll(by or options.actor, enrolments, templater.key, basis, expires_s))
    for request, reply in zip(enrolments, changed.people, strict=True):
        report = assess(fitting.result(), request.person, request.walks, request.templates)
        again = (
            f", {len(request.walks) - reply.added} there already" if reply.added < len(request.walks) else ""
        )
        text = f"enrolled {reply.name}: {reply.added} walks added{again}, {reply.total} in all"
        options.emit({"person": reply.name, "added": reply.added, "total": reply.total} | report, text)
        if not options.as_json:
            sys.stdout.writelines(f"  {printable(line)}\n" for line in _report_lines(report))


def _report_lines(report: dict[str, Any]) -> Iterator[str]:
    for walk in report["walks"]:
        view = "" if walk["view_deg"] is None else f", seen from {walk['view_deg']} degrees"
        yield f"{walk['camera']}: {walk['strides']:.1f} strides{view}: {walk['quality']}"
    if report["missing_directions"]:
        yield f"not yet seen: {', '.join(report['missing_directions'])}"
    if report["likely_duplicate_of"]:
        yield f"WARNING: walks very like {report['likely_duplicate_of']}; if they are one person, neither will be named"


def _confirm(store_path: Path, templater: "Templater", person: str, walks: list["Walk"], yes: bool) -> None:
    from service.assessment import assess, seem_one_person
    from service.offline import stored_gallery

    templates = list(map(templater.template_of, walks))
    report = assess(stored_gallery(store_path, templater), person, walks, templates)
    for line in _report_lines(report | {"missing_directions": []}):
        note(line)
    if report["likely_duplicate_of"] or not seem_one_person(templater, templates):
        raise InputError(f"these walks do not all look like one new person; cannot tell which are {person}'s")
    if not yes:
        print("Save these walks? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("not confirmed, so nothing was stored (--yes saves without asking)")


def _by_folder(folder: Path) -> dict[str, list[Path]]:
    from service.evaluation.people import people_in
    from workers.capture.recordings import find_recordings

    return {checked_name(path.name): find_recordings(path) for path in people_in(folder)}


def _take_recorded(sources: dict[str, list[Path]], settings: dict[str, Any]) -> dict[str, list["Walk"]]:
    """Everything is read before anything is stored, so that one bad file leaves the store as it was."""

    taken: dict[str, list[Walk]] = {}
    unusable = []
    owners = [person for person, paths in sources.items() for _ in paths]
    paths = [path for own in sources.values() for path in own]
    for person, analysis in zip(owners, analyses(paths, settings, "Reading"), strict=True):
        if found := analysis.walks():
            taken.setdefault(person, []).extend(found)
        else:
            unusable.append(analysis.why_nothing())
    if not taken:
        raise InputError("; ".join(unusable[:3]) or "the folders hold no recordings")
    for line in [
        *unusable,
        *(f"not enrolled: {person} has no usable walk" for person in sources if person not in taken),
    ]:
        note(line)
    return taken


def _take_live(options: Options, zone: str, wanted: int, timeout_s: float) -> list["Walk"]:
    from service.client import writer
    from workers.bus.requests import TakeWalks

    request, deadline_s = TakeWalks(zone, uuid.uuid4().hex), time.monotonic() + timeout_s
    walks: list[Walk] = []
    counts = Counter[str]()
    with writer(options.config, needs_service=True) as ask:
        ask(request)
        note(f"Walk through {zone} alone, {wanted} times, leaving the picture each time.")
        while time.monotonic() < deadline_s:
            time.sleep(0.2)
            for walk in ask(request).walks:
                if counts[walk.camera] < wanted:
                    walks.append(walk)
                    counts[walk.camera] += 1
                    note(f"walk {counts[walk.camera]} of {wanted}: {local_time(walk.end_s)}, {walk.camera}")
            if wanted in counts.values():  # the zone's other sensors may still be seeing the last walk
                deadline_s = min(
                    deadline_s, time.monotonic() + 3 * (min(counts.values()) < wanted or wanted == 1)
                )
    if wanted not in counts.values():
        raise InputError(
            f"only {max(counts.values(), default=0)} of {wanted} walks in {timeout_s:g} s; nothing was stored"
        )
    return walks
