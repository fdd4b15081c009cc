"""Commands that look at recordings. They need no running service."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import (
    CameraOption,
    FpsOption,
    KindOption,
    MatcherOption,
    Options,
    RigOption,
    SwapOption,
    analyses,
    answer_of,
    command,
    note,
)
from workers.common.errors import InputError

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
    camera: CameraOption = None,
    matcher: MatcherOption = None,
) -> None:
    """Say who walks in recordings: one line for each track."""
    import msgspec

    from service.analysis.offline import cameras_of, stored_gallery
    from workers.capture.replay import check_readable
    from workers.matching.templater import Templater

    settings = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap)
    for path in recordings:
        check_readable(cameras_of(path, settings))
    gallery = stored_gallery(options.config.store_path, Templater(options.matching(matcher)))
    for analysis in analyses(recordings, settings, "Identifying"):
        path, usable = analysis.path, False
        for event in analysis.events(gallery):
            if event.phase == "end":
                usable |= event.verdict != "insufficient"
                record = msgspec.to_builtins(event) | {"recording": str(path)}
                nearest = ", ".join(f"{each.person} {each.score:.2f}" for each in event.candidates[:3])
                suffix = f"  [nearest: {nearest}]" if nearest else ""
                options.emit(record, f"{path}  {event.time:.1f} s  {answer_of(record)}{suffix}")
        if not usable:
            note(analysis.why_nothing())


@command(app, "inspect corridor.mp4 --video seen.mp4")
def inspect(
    options: Options,
    recording: Path,
    video: Annotated[Path | None, typer.Option(help="Write the recording with outlines and tracks.")] = None,
    masks: Annotated[Path | None, typer.Option(help="Write every frame's foreground as .npz.")] = None,
    trajectories: Annotated[
        Path | None, typer.Option(help="Write each head's trajectory as CSV here.")
    ] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    camera: CameraOption = None,
) -> None:
    """Show what the pipeline saw in a recording, and why a track was not used."""
    from service.analysis.inspection import inspect_recording

    settings = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap)
    if recording.resolve() in {output.resolve() for output in (video, masks) if output}:
        raise InputError(f"{recording}: the output would overwrite the recording")
    for analysis in analyses([recording], settings, "Inspecting"):
        tracks = inspect_recording(analysis, video, masks, trajectories)
    options.table(tracks)
    if not tracks:
        note(analysis.why_nothing())
