"""Commands that compare and search recordings. They use no store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import (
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
    note,
    progress_bar,
)
from gaitid.workers.common.errors import AmbiguousWalker, InputError

if TYPE_CHECKING:
    from gaitid.service.analysis.walks import RecordedWalk
    from gaitid.service.operations.searching import Candidate
    from gaitid.workers.matching.model import Model

app = typer.Typer()
ReportOption = Annotated[Path | None, typer.Option(help="Also write an HTML page, with pictures.")]


@command(app, "compare monday.mp4 friday.mp4 --reference others/ --report report.html")
def compare(
    options: Options,
    first: Annotated[Path, typer.Argument(metavar="A")],
    second: Annotated[Path, typer.Argument(metavar="B")],
    reference: Annotated[
        Path | None, typer.Option(help="A folder of other people, best from the same camera.")
    ] = None,
    report: ReportOption = None,
    track: TrackOption = None,
    track_b: Annotated[int | None, typer.Option(min=1, help="The same, for B. --track is for A.")] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
) -> None:
    """Say how strongly two walks point to one person, as a likelihood ratio."""
    import msgspec

    from gaitid.service.operations import comparing, reports
    from gaitid.workers.matching.model import Model

    _require_apart(report, [first, second])
    given = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
    model, population = Model(options.config.matching.model_path), None
    a, b = comparing.most_comparable(
        _walks_of(first, given, model, track, "--track"),
        _walks_of(second, given, model, track_b, "--track-b"),
    )
    if reference:
        owners = comparing.recordings_of_others(reference, [first, second])
        population = comparing.population_of(
            model, zip(owners.values(), analyses(list(owners), given, "Reading the reference"), strict=True)
        )
    result = comparing.compare(a, b, population)
    low, high = result.interval
    ratio = (
        f": likelihood ratio {result.likelihood_ratio:g} (95%: {low:g} to {high:g})"
        if result.can_tell
        else ""
    )
    options.emit(
        msgspec.to_builtins(result) | {"walks": [_record_of(a), _record_of(b)]}, result.conclusion + ratio
    )
    for line in result.doubts:
        note(line)
    if report:
        reports.write_comparison(report, result, a, b)


@command(app, "search walker.mp4 footage/*.mp4 --report found.html")
def search(
    options: Options,
    query: Annotated[Path, typer.Argument(help="A recording of the walker who is sought.")],
    footage: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    top: Annotated[int | None, typer.Option(min=1, help="Give only so many. Default: all.")] = None,
    report: ReportOption = None,
    thumbnails: Annotated[Path | None, typer.Option(help="Write a picture of each to this folder.")] = None,
    track: TrackOption = None,
    kind: KindOption = None,
    fps: FpsOption = None,
    rig: RigOption = None,
    swap: SwapOption = False,
    rotate: RotateOption = None,
    camera: CameraOption = None,
) -> None:
    """Rank every walker in some footage by their likeness to one. Exits 2 if a recording could not be read."""
    from gaitid.service.operations import reports, searching
    from gaitid.workers.capture.folders import recordings_at
    from gaitid.workers.matching.model import Model

    paths = list(dict.fromkeys(each for path in footage for each in recordings_at(path)))
    _require_apart(report, [query, *paths])
    given = options.camera(camera, kind=kind, fps=fps, rig=rig, swap=swap, rotate=rotate)
    model_path = options.config.matching.model_path
    pieces, reader = (
        list(searching.pieces_of(paths, given)),
        searching.Reader(given, model_path, bool(report or thumbnails)),
    )
    with searching.reading(pieces, reader) as findings:
        sought = _walks_of(query, given, Model(model_path), track, "--track")
        with progress_bar("Searching", len(pieces)) as advance:
            found = searching.gathered(pieces, findings, advance)
    hits, records = searching.ranked(sought, found.candidates)[:top], []
    for rank, (score, hit) in enumerate(hits, 1):
        record = {"rank": rank, "score": score} | _record_of(hit)
        if thumbnails:
            record["thumbnail"] = _saved(hit.snapshot, thumbnails / f"{rank:04}.jpg")
        records.append(record)
    options.table(records)
    summary = f"ranked {len(found.candidates)} walks; {found.unusable} more tracks gave too little to rank"
    for line in (*found.notes, *(f"gaitid: {each}" for each in found.failures), summary):
        note(line)
    if report:
        reports.write_search(report, sought[0], hits, len(found.candidates))
    raise typer.Exit(2 if found.failures else 0)


def _walks_of(
    path: Path, given: dict[str, Any], model: Model, track: int | None, option: str
) -> list[RecordedWalk]:
    from gaitid.service.analysis.walks import walks_of_one

    try:
        for analysis in analyses([path], given, "Reading"):
            walks = walks_of_one(analysis, model, track, with_snapshots=True)
    except AmbiguousWalker as error:
        raise InputError(f"{error}; choose one with {option} N, as `gaitid inspect` numbers them") from error
    for line in analysis.notes():
        note(line)
    return walks


def _record_of(walk: RecordedWalk | Candidate) -> dict[str, Any]:
    times = {"start_s": round(walk.start_s, 1), "end_s": round(walk.end_s, 1)}
    return {
        "recording": str(walk.recording),
        "track": walk.track,
        **times,
        "view_deg": round(walk.summary.view_deg),
    }


def _saved(snapshot: bytes | None, path: Path) -> str | None:
    from gaitid.service.operations.reports import write_private

    if snapshot:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, snapshot)
    return str(path) if snapshot else None


def _require_apart(report: Path | None, recordings: list[Path]) -> None:
    if report and report.resolve() in {each.resolve() for each in recordings}:
        raise InputError(f"{report}: the report would overwrite a recording")
