"""The evaluate commands that measure a matcher alone, as papers do."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitid.service.cli.common import (
    FpsOption,
    KindOption,
    MatcherOption,
    Options,
    PeopleOption,
    RigOption,
    command,
    note,
    progress,
)
from gaitid.service.cli.evaluation.common import (
    AdaptOption,
    DataArgument,
    ReportOption,
    ScoresOption,
    enroller_of,
    numbers_in,
    present,
    read_apart,
)

app = typer.Typer()


@command(app, "evaluate trajectories data/gist")
def trajectories(
    options: Options,
    folder: Annotated[
        Path, typer.Argument(help="A folder for each person, of CSV files or stereo recordings.")
    ],
    people: PeopleOption = None,
    rig: RigOption = None,
    repeats: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
) -> None:
    """Recognition from head trajectories: the paper's ten feature sets, and ours."""
    from gaitid.service.analysis.offline import Analysis
    from gaitid.service.lab.evaluation.listing import entries_of
    from gaitid.service.lab.evaluation.trajectories import FEATURE_SETS, evaluate
    from gaitid.workers.vision.head.features import features_of
    from gaitid.workers.vision.head.strides import joined

    paths = [(each.person, each.path) for each in entries_of(folder, people)]
    walks = []
    for person, path in progress(paths, "Reading"):
        strides = max(
            (walk.strides for walk in Analysis(path, options.camera(None, rig=rig)).walks()),
            key=len,
            default=[],
        )
        walks.append((person, features_of(joined(strides)) if strides else None))
    result = evaluate(walks, repeats, lambda sets: progress(sets, "Testing"))
    if options.as_json:
        print(json.dumps(result))
        return
    paper = {name: percent for name, (_, percent) in FEATURE_SETS.items()}
    options.table(
        [{"set": n, "rank-1 %": p, "paper, 45 people": paper.get(n)} for n, p in result["rank1"].items()]
    )
    note(f"{result['people']} people, {result['walks']} walks, {result['unusable']} of them unusable")


@command(app, "evaluate cross-view data/casia-b --people 51-74 --report report.html", name="cross-view")
def cross_view(
    options: Options,
    folder: DataArgument,
    people: PeopleOption = None,
    gallery_views: Annotated[
        str, typer.Option(help="Enrol these together, as in 0,90. Default: each alone.")
    ] = "",
    passers_by: Annotated[
        str | None,
        typer.Option(help="Others, whom the site sees first, as in 1-24."),
    ] = None,
    matcher: MatcherOption = None,
    adapt: AdaptOption = True,
    report: ReportOption = None,
    scores: ScoresOption = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """Rank-1 when people are enrolled from one view and seen from another."""
    from gaitid.service.lab.evaluation.cross_view import evaluate
    from gaitid.service.lab.evaluation.score_matrix import ScoreMatrix

    together_deg = numbers_in(gallery_views, "--gallery-views") if gallery_views else []
    enroller, given = enroller_of(options, matcher, adapt, report), options.camera(None, kind=kind, fps=fps)
    samples, passers = read_apart(folder, people, passers_by, given)
    result = evaluate(samples, enroller, together_deg, passers, progress, matrix := ScoreMatrix())
    if scores:
        matrix.write(scores)
    columns = ("rank1", "interval", "verification", "failures_to_acquire")
    summary = [
        {"walks": name} | {column: result[column][name] for column in columns} for name in result["rank1"]
    ]
    present(options, result, summary, report, f"{result['people']} people of {folder.name}")


@command(app, "evaluate vtm data/casia-b")
def vtm(
    options: Options,
    folder: DataArgument,
    people: Annotated[str, typer.Option(help="Who is tested, by number.")] = "51-74",
    train: Annotated[str, typer.Option(help="Others, to fit the VTM on; '' for the model's own.")] = "1-50",
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """Makihara's experiment: percent verified across views at 10% false alarms, beside the paper's figures."""
    from gaitid.service.lab.evaluation.dataset import recorded_examples
    from gaitid.service.lab.evaluation.makihara import evaluate
    from gaitid.service.lab.training.vtm import fit_vtm
    from gaitid.workers.matching.model import Model

    samples, others = read_apart(folder, people, train, options.camera(None, kind=kind, fps=fps))
    fitted = fit_vtm(recorded_examples(others)) if others else Model(options.config.matching.model_path).vtm
    options.table(evaluate(fitted, samples))


@command(app, "evaluate comparison data/casia-b --people 51-74 --views 90")
def comparison(
    options: Options,
    folder: DataArgument,
    people: PeopleOption = None,
    reference: Annotated[
        str | None, typer.Option(help="Others, as the reference population, as in 1-24.")
    ] = None,
    views: Annotated[str, typer.Option(help="In degrees. Default: all.")] = "",
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """The cost, Cllr, of `compare`'s likelihood ratios: 0 if they are perfect, and 1 if they say nothing."""
    from gaitid.service.lab.evaluation.comparison import evaluate
    from gaitid.workers.matching.model import Model

    given, views_deg = options.camera(None, kind=kind, fps=fps), numbers_in(views, "--views") if views else []
    samples, others = read_apart(folder, people, reference, given, views_deg, bool(views))
    options.table(evaluate(Model(options.config.matching.model_path), samples, others))
