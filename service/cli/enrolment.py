"""The enroll command."""

import sys
import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import (
    CameraOption,
    FpsOption,
    KindOption,
    Options,
    command,
    local_time,
    note,
    progress,
)
from workers.errors import InputError
from workers.identification.names import checked_name

if TYPE_CHECKING:
    from workers.bus.requests import Walk
    from workers.capture.settings import CameraSettings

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
    kind: KindOption = None,
    fps: FpsOption = None,
    camera: CameraOption = None,
) -> None:
    """Enrol a person from recordings or live, or many people from folders."""
    if sum(map(bool, (recordings, folders, zone))) != 1 or (name is None) != bool(folders):
        raise InputError("give NAME RECORDING..., or NAME --zone ZONE, or --folders DIR")
    import msgspec

    from service.client import writer
    from workers.bus.requests import Enroll

    store_path = options.config.store_path
    if zone:
        taken = {checked_name(name or ""): _take_live(store_path, zone, walks, timeout, yes)}
    else:
        sources = _by_folder(folders) if folders else {checked_name(name or ""): recordings or []}
        taken = _take_recorded(sources, options.camera(camera, kind=kind, fps=fps))
    with writer(store_path) as ask:
        for person, own_walks in taken.items():
            reply = ask(Enroll(person, own_walks))
            again = f", {len(own_walks) - reply.added} there already" if reply.added < len(own_walks) else ""
            text = f"enrolled {person}: {reply.added} walks added{again}, {reply.total} in all"
            options.emit(msgspec.structs.asdict(reply), text)


def _by_folder(folder: Path) -> dict[str, list[Path]]:
    from workers.capture.recordings import find_recordings

    people = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if not people:
        raise InputError(f"{folder}: holds no folders; it needs one for each person")
    return {checked_name(path.name): find_recordings(path) for path in people}


def _take_recorded(sources: dict[str, list[Path]], settings: "CameraSettings") -> dict[str, list["Walk"]]:
    """Everything is read before anything is stored, so that one bad file leaves the store as it was."""
    from service.offline import Analysis

    taken: dict[str, list[Walk]] = {}
    unusable = []
    for person, path in progress([(name, each) for name in sources for each in sources[name]], "Reading"):
        analysis = Analysis(path, settings)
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


def _take_live(store_path: Path, zone: str, wanted: int, timeout_s: float, yes: bool) -> list["Walk"]:
    from service.client import writer
    from workers.bus.requests import TakeWalks

    request, deadline_s = TakeWalks(zone, uuid.uuid4().hex), time.monotonic() + timeout_s
    walks: list[Walk] = []
    with writer(store_path, needs_service=True) as ask:
        ask(request)
        note(f"Walk through {zone} alone, {wanted} times, leaving the picture each time.")
        while len(walks) < wanted:
            if time.monotonic() > deadline_s:
                raise InputError(
                    f"only {len(walks)} of {wanted} walks in {timeout_s:g} s; nothing was stored"
                )
            time.sleep(0.2)
            for walk in ask(request).walks[: wanted - len(walks)]:
                walks.append(walk)
                last = walk.cycles[-1]
                note(
                    f"walk {len(walks)} of {wanted}: {local_time(last.time_s)}, {walk.camera}, to the "
                    f"{'right' if last.travel[0] > 0 else 'left'}, {len(walk.cycles)} cycles of {last.period_s:.2f} s"
                )
    if not yes:
        print("Save these walks? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("not confirmed, so nothing was stored (--yes saves without asking)")
    return walks
