"""The enroll command."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import (
    INSIST,
    CameraOption,
    FpsOption,
    KindOption,
    Options,
    RigOption,
    RotateOption,
    SwapOption,
    TrackOption,
    analyses,
    command,
    counted,
    note,
    printable,
    progress,
)
from gaitid.workers.common.errors import InputError, OtherWalker
from gaitid.workers.store.names import checked_name

if TYPE_CHECKING:
    from gaitid.service.operations.assessment import TakenWalks
    from gaitid.service.operations.enrolment import Enroller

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
    same_person: Annotated[
        bool,
        typer.Option("--same-person", help="Accept walks that look unlike each other, as in other clothes."),
    ] = False,
    basis: Annotated[
        str | None, typer.Option(help="On what grounds, as in 'signed consent, form 12'.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="Who enrols them. Default: your user name.")] = None,
    expires: Annotated[
        str | None, typer.Option(help="When they expire: a date, a span like 90d, or never.")
    ] = None,
    track: TrackOption = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
) -> None:
    """Enrol a person from recordings or live, or many people from folders."""
    if sum(map(bool, (recordings, folders, zone))) != 1 or (name is None) != bool(folders):
        raise InputError("give NAME RECORDING..., or NAME --zone ZONE, or --folders DIR")
    if track and len(recordings or ()) != 1:
        raise InputError("--track goes with one recording")
    from gaitid.service.operations import enrolment

    terms = enrolment.Terms(by or options.actor, basis).expiring(expires)
    sources = (
        enrolment.recordings_by_person(folders) if folders else {checked_name(name or ""): recordings or []}
    )
    enroller = enrolment.Enroller(options.config)
    if zone:
        enroller.require_enrollable(next(iter(sources)), terms)
        try:
            live = list(
                enrolment.take_live_walks(options.config, enrolment.LiveTake(zone, walks, timeout), note)
            )
        except InputError as error:
            raise InputError(f"{error}; nothing was stored") from error
        everybody, is_complete = [enroller.described(name or "", live)], True
    else:
        owners = [person for person, paths in sources.items() for _ in paths]
        paths = [path for own in sources.values() for path in own]
        given = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
        reading = enrolment.read_walks(
            zip(owners, analyses(paths, given, "Reading"), strict=True), sources, track
        )
        for line in reading.notes:
            note(line)
        everybody = [
            enroller.described(*each) for each in progress(list(reading.walks.items()), "Describing")
        ]
        is_complete = reading.is_whole
    if not same_person:
        offered, everybody = everybody, list(_of_one_person_each(enroller, everybody))
        is_complete &= len(everybody) == len(offered)
    if zone:
        _confirm(enroller.preview(everybody[0], is_vouched_for=same_person), yes)
    for report in enroller.store(everybody, terms):
        known = len(report["walks"]) - report["added"]
        again = f", {known} there already" if known else ""
        options.emit(
            report,
            f"enrolled {report['person']}: {counted(report['added'], 'walk')} added{again}, {report['total']} in all",
        )
        if not options.as_json:
            sys.stdout.writelines(f"  {printable(line)}\n" for line in _report_lines(report))
    if not is_complete:
        raise typer.Exit(1)


def _of_one_person_each(enroller: Enroller, everybody: list[TakenWalks]) -> Iterator[TakenWalks]:
    """One person's odd walk does not stop the others' enrolment."""
    accepted = 0
    for taken in everybody:
        try:
            kept = enroller.of_one_person(taken)
        except OtherWalker as refusal:
            if not accepted and taken is everybody[-1]:
                raise
            note(f"not enrolled: {refusal}{INSIST}")
            continue
        if scraps := len(taken.walks) - len(kept.walks):
            note(f"{taken.person}: left out {scraps} of the walks, as too short to tell whose they are")
        accepted += 1
        yield kept


def _report_lines(report: dict[str, Any]) -> Iterator[str]:
    for walk in report["walks"]:
        view = "" if walk["view_deg"] is None else f", seen from {walk['view_deg']} degrees"
        yield f"{walk['camera']}: {walk['strides']:.1f} strides{view}: {walk['quality']}"
    if report["missing_directions"]:
        yield f"not yet seen: {', '.join(report['missing_directions'])}"
    if report["likely_duplicate_of"]:
        yield f"WARNING: walks very like {report['likely_duplicate_of']}; if they are one person, neither will be named"


def _confirm(report: dict[str, Any], yes: bool) -> None:
    for line in _report_lines(report):
        note(line)
    if not yes:
        print("Save these walks? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("not confirmed, so nothing was stored (--yes saves without asking)")
