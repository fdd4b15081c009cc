"""Commands that look at recordings. They need no running service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitid.service.cli.common import (
    CameraOption,
    FpsOption,
    KindOption,
    MatcherOption,
    Options,
    RigOption,
    RotateOption,
    SwapOption,
    analyses,
    answer_of,
    command,
    note,
    score_text,
)
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.service.analysis.offline import Analysis
    from gaitid.workers.matching.gallery import Gallery

app = typer.Typer()


@command(app, "identify corridor.mp4")
def identify(
    options: Options,
    recordings: Annotated[
        list[Path], typer.Argument(help="Videos, image folders, .npy, .npz, .csv, or site folders.")
    ],
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
    matcher: MatcherOption = None,
) -> None:
    """Say who walks in recordings: one line for each track."""
    from gaitid.service.runtime.client import reader
    from gaitid.workers.identification.stored_gallery import fit_gallery
    from gaitid.workers.matching.templater import Templater

    settings = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
    templater = Templater(options.matching(matcher))
    with reader(options.config.store_path) as tables:
        gallery, names = fit_gallery(tables, templater).gallery, tables.people.names()
    has_failed = False
    for analysis in analyses(recordings, settings, "Identifying"):
        try:
            _identify(options, analysis, gallery, names)
        except InputError as error:
            has_failed = True
            note(f"gaitid: {error}")
    raise typer.Exit(2 if has_failed else 0)


def _identify(options: Options, analysis: Analysis, gallery: Gallery, names: dict[str, str]) -> None:
    import msgspec

    usable, has_name = 0, False
    for event in (each.shown(names) for each in analysis.events(gallery)):
        if event.phase == "end":
            usable += event.verdict != "insufficient"
            has_name |= event.person is not None
            record = msgspec.to_builtins(event) | {
                "recording": str(analysis.path),
                "remarks": analysis.remarks,
            }
            nearest = ", ".join(f"{each.person} {score_text(each.score)}" for each in event.candidates[:3])
            suffix = f"  [nearest: {nearest}]" if nearest else ""
            options.emit(record, f"{analysis.path}  {event.time:.1f} s  {answer_of(record)}{suffix}")
    if (
        0 < usable <= len(analysis.reasons) and not has_name
    ):  # upside down, a walker now and then gives a cycle
        analysis.try_turns()
    for line in analysis.notes() if usable else [analysis.why_nothing()]:
        note(line)


@command(app, "learn monday/*.mp4 --camera lobby")
def learn(
    options: Options,
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(help="Of anybody who walks by, enrolled or not, or folders of them."),
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Clear what this camera, or else the site, has learnt.")
    ] = False,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
    matcher: MatcherOption = None,
) -> None:
    """Show the site its passers-by, which lets it name people in other clothes. Only pooled statistics are kept."""
    from gaitid.service.operations import learning
    from gaitid.service.runtime.client import ask_store
    from gaitid.workers.bus.requests import Forget
    from gaitid.workers.capture.folders import recordings_at

    if not (recordings or forget):
        raise InputError("give recordings of passers-by, or --forget")
    settings = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
    paths = [each for path in recordings or [] for each in recordings_at(path)]
    options.matching(matcher)
    if forget:
        scenes = ask_store(
            options.config, Forget(options.actor, settings["scene"] if camera else None)
        ).scenes
        options.emit({"forgotten": scenes}, f"forgot {', '.join(scenes) or 'nothing, as nothing was learnt'}")
    if paths:
        learnt = learning.learn(options.config, options.actor, analyses(paths, settings, "Learning"), note)
        options.table(learnt.pools)
        note(f"learnt from {learnt.walks} walks; {learnt.unclear} more were left out as unclear")


@command(app, "inspect corridor.mp4 --video seen.mp4")
def inspect(
    options: Options,
    recording: Path,
    video: Annotated[Path | None, typer.Option(help="Write the recording with outlines and tracks.")] = None,
    masks: Annotated[
        Path | None, typer.Option(help="Outline every frame, and write the foreground as .npz.")
    ] = None,
    trajectories: Annotated[
        Path | None, typer.Option(help="Write each head's trajectory as CSV here.")
    ] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
) -> None:
    """Show what the pipeline saw in a recording, and why a track was not used."""
    from gaitid.service.analysis.inspection import inspect_recording

    settings = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
    if recording.resolve() in {output.resolve() for output in (video, masks) if output}:
        raise InputError(f"{recording}: the output would overwrite the recording")
    for analysis in analyses([recording], settings, "Inspecting"):
        tracks = inspect_recording(analysis, video, masks, trajectories)
    options.table(tracks)
    for line in analysis.notes() if tracks else [analysis.why_nothing()]:
        note(line)
