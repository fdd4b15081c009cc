"""The evaluate commands."""

import importlib.util
import json
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.service.lab.evaluation.dataset import Sample

app = typer.Typer(help="Measure accuracy on a folder of people, or at a simulated site.")

ReportOption = Annotated[Path | None, typer.Option(help="Also write an HTML report.")]
AdaptOption = Annotated[bool, typer.Option(help="Let the matcher use what passers-by show.")]
ScoresOption = Annotated[Path | None, typer.Option(help="Also write every score, as CSV.")]
DataArgument = Annotated[
    Path,
    typer.Argument(
        help="A folder of PERSON/WALK/VIEW, as CASIA-B is, or a CSV file of path, person and view."
    ),
]
SizesOption = Annotated[str, typer.Option(help="How many people to enrol.")]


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
        typer.Option("--passers-by", "--site-people", help="Others, whom the site sees first, as in 1-24."),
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

    together_deg = _numbers(gallery_views, "--gallery-views") if gallery_views else []
    enroller, given = _enroller(options, matcher, adapt, report), options.camera(None, kind=kind, fps=fps)
    samples, passers = _read_apart(folder, people, passers_by, given)
    result = evaluate(samples, enroller, together_deg, passers, progress, matrix := ScoreMatrix())
    if scores:
        matrix.write(scores)
    columns = ("rank1", "interval", "verification", "failures_to_acquire")
    summary = [
        {"walks": name} | {column: result[column][name] for column in columns} for name in result["rank1"]
    ]
    _present(options, result, summary, report, f"{result['people']} people of {folder.name}")


@command(app, "evaluate another-day data/casia-b", name="another-day")
def another_day(
    options: Options,
    folder: DataArgument,
    people: Annotated[str, typer.Option(help="Who is enrolled or a stranger, by number.")] = "25-74",
    passers_by: Annotated[str, typer.Option(help="Others, whom the site sees first; '' for none.")] = "1-24",
    views: Annotated[str, typer.Option(help="In degrees. Each is a site of its own.")] = "0,36,90,144",
    sizes: SizesOption = "1,20",
    choices: Annotated[int, typer.Option(min=1, help="Random choices of them, for each size and view.")] = 4,
    matcher: MatcherOption = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """How often people are named with a bag or in a coat, and how often strangers are."""
    from gaitid.service.lab.evaluation.another_day import RATES, evaluate
    from gaitid.service.lab.evaluation.statistics import in_words

    counts, views_deg = _numbers(sizes, "--sizes", least=1), _numbers(views, "--views")
    enroller, given = _enroller(options, matcher, True, None), options.camera(None, kind=kind, fps=fps)
    result = evaluate(
        *_read_apart(folder, people, passers_by, given, views_deg), enroller, counts, choices, progress
    )
    summary = [cell | {name: in_words(cell[name]) for name in RATES} for cell in result["cells"]]
    subject = (
        f"{result['people']} people of {folder.name}; {result['failures_to_acquire']} walks gave nothing"
    )
    _present(options, result, summary, None, subject)


@command(app, "evaluate cameras data/casia-b --views 36,90")
def cameras(
    options: Options,
    folder: DataArgument,
    people: Annotated[str, typer.Option(help="Who is enrolled or a stranger, by number.")] = "25-74",
    passers_by: Annotated[str, typer.Option(help="Others, whom the site sees first; '' for none.")] = "1-24",
    views: Annotated[
        str, typer.Option(help="In degrees. Each is a camera, and all see one floor.")
    ] = "36,90",
    enrolled: Annotated[int, typer.Option(min=1, help="How many people to enrol.")] = 20,
    choices: Annotated[int, typer.Option(min=1, help="Random choices of them.")] = 4,
    one_day: Annotated[
        bool, typer.Option(help="Play all passes as one day's, so that they can be linked.")
    ] = False,
    enrol_at: Annotated[
        int | None, typer.Option(min=0, help="Enrol at a further camera, with this view, and at no other.")
    ] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """How often people are named, joined and linked by cameras that overlap, and how often strangers are."""
    from gaitid.service.lab.evaluation.cameras import JOINING_RATES, NAMING_RATES, Protocol, evaluate
    from gaitid.service.lab.evaluation.statistics import in_words

    views_deg = _numbers(views, "--views")
    if enrol_at in views_deg:
        raise InputError("--enrol-at must not be one of --views")
    views_deg = views_deg if enrol_at is None else [enrol_at, *views_deg]
    enroller, given = _enroller(options, None, True, None), options.camera(None, kind=kind, fps=fps)
    samples, passers = _read_apart(folder, people, passers_by, given, views_deg)
    protocol = Protocol(views_deg, enrolled, one_day, elsewhere=enrol_at is not None)
    result = evaluate(samples, passers, enroller, protocol, choices, progress)
    rates = [name for name in (*NAMING_RATES, *JOINING_RATES) if result[name]["of"]]
    summary = [{"rate": name, "percent": in_words(result[name])} for name in rates]
    _present(options, result, summary, None, f"{result['people']} people of {folder.name}")


@command(app, "evaluate open-set data/casia-c data/kth --sizes 1,3,10", name="open-set")
def open_set(
    options: Options,
    folders: Annotated[
        list[Path],
        typer.Argument(help="Data sets with a folder for each person, or CSV lists. They are pooled."),
    ],
    people: PeopleOption = None,
    gallery: Annotated[
        str | None, typer.Option(help="The walks to enrol, as in 'walk-[12],bg-*'. Known for CASIA and KTH.")
    ] = None,
    walks: Annotated[
        int | None, typer.Option(min=1, help="Enrol so many of each person's, chosen afresh at each site.")
    ] = None,
    probes: Annotated[str, typer.Option(help="Of the other walks, those to identify.")] = "*",
    views: Annotated[str, typer.Option(help="In degrees. They take turns as the site's camera.")] = "",
    passers_by: Annotated[
        str | None, typer.Option(help="Others, whom the site sees first, as in 1-24.")
    ] = None,
    learn: Annotated[
        Literal["nothing", "probes", "first"],
        typer.Option(
            help="From the enrolled, with no labels: their probes, or all their walks before enrolment."
        ),
    ] = "nothing",
    other_camera: Annotated[bool, typer.Option(help="The probes are not from the gallery's camera.")] = False,
    sizes: SizesOption = "1,3,10",
    choices: Annotated[int, typer.Option(min=1, help="Random choices of them, for each size and set.")] = 20,
    matcher: MatcherOption = None,
    adapt: AdaptOption = True,
    report: ReportOption = None,
    scores: ScoresOption = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """How often strangers get a name, and enrolled people their own."""
    from gaitid.service.lab.evaluation.open_set import RATES, Protocol, evaluate, places_of
    from gaitid.service.lab.evaluation.score_matrix import ScoreMatrix
    from gaitid.service.lab.evaluation.statistics import in_words

    counts, views_deg = _numbers(sizes, "--sizes", least=1), _numbers(views, "--views") if views else []
    enroller, given = _enroller(options, matcher, adapt, report), options.camera(None, kind=kind, fps=fps)
    sets = [
        places_of(
            str(folder), *_read_apart(folder, people, passers_by, given, views_deg, bool(views)), views_deg
        )
        for folder in folders
    ]
    protocol = Protocol(gallery, walks, probes, learn, other_camera)
    matrix = ScoreMatrix()
    result = evaluate(sets, protocol, enroller, counts, choices, progress, matrix if scores else None)
    if scores:
        matrix.write(scores)
    summary = [
        {"enrolled": size}
        | {name: in_words(result[name][size]) for name in RATES}
        | {name: result[name][size] for name in ("nine_sites_in_ten", "verification")}
        for size in result["verification"]
    ]
    subject = (
        f"{', '.join(folder.name for folder in folders)}; {result['failures_to_acquire']} failures to acquire"
    )
    _present(options, result, summary, report, subject)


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

    samples, others = _read_apart(folder, people, train, options.camera(None, kind=kind, fps=fps))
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

    given, views_deg = options.camera(None, kind=kind, fps=fps), _numbers(views, "--views") if views else []
    samples, others = _read_apart(folder, people, reference, given, views_deg, bool(views))
    options.table(evaluate(Model(options.config.matching.model_path), samples, others))


@command(app, "evaluate month --mistakes random")
def month(
    options: Options,
    days: Annotated[int, typer.Option(min=1, max=90)] = 30,
    mistakes: Annotated[
        Literal["none", "random", "suggested"],
        typer.Option(help="One lesson in twenty gives a random name, or a stranger the suggested one."),
    ] = "none",
) -> None:
    """How many residents and strangers a simulated door names, as an operator teaches it."""
    from gaitid.service.lab.evaluation.month import evaluate

    _present_days(options, evaluate(options.config.matching, mistakes, days), days)


@command(app, "evaluate building --days 2")
def building(options: Options, days: Annotated[int, typer.Option(min=1, max=30)] = 5) -> None:
    """How many passes each zone of a simulated building names, with badges at the door and no operator."""
    from gaitid.service.lab.evaluation.building import evaluate

    _present_days(options, evaluate(options.config.matching, days), days)


def _present_days(options: Options, rows: Iterator[dict[str, Any]], days: int) -> None:
    options.table([row for row, _ in zip(rows, progress(range(days), "Simulating days"), strict=True)])


def _numbers(text: str, option: str, least: int = 0) -> list[int]:
    if not all(part.strip().isdecimal() and int(part) >= least for part in text.split(",")):
        raise InputError(f"{option} takes numbers with commas between them")
    return sorted(set(map(int, text.split(","))))


def _read_apart(
    folder: Path,
    people: str | None,
    passers_by: str | None,
    given: dict[str, Any],
    views_deg: Collection[int] = (),
    need_views: bool = True,
) -> tuple[list[Sample], list[Sample]]:
    from gaitid.service.lab.evaluation.dataset import read_samples
    from gaitid.service.lab.evaluation.listing import entries_of

    if passers_by and {each.person for each in entries_of(folder, people)} & {
        each.person for each in entries_of(folder, passers_by)
    }:
        raise InputError("--people and the others, such as --passers-by, must not overlap")
    read = partial(
        read_samples, folder, given=given, progress=progress, need_views=need_views, views_deg=views_deg
    )
    return list(read(people)), list(read(passers_by)) if passers_by else []


def _enroller(options: Options, matcher: MatcherOption, adapt: bool, report: Path | None) -> Any:
    from gaitid.service.lab.evaluation.trials import Enroller

    if report and importlib.util.find_spec("matplotlib") is None:
        raise InputError("reports need matplotlib; in gaitid's folder, run: pip install '.[report]'")
    settings = options.matching(matcher)
    settings.adapt &= adapt
    return Enroller(settings)


def _present(
    options: Options, result: dict[str, Any], summary: list[dict[str, Any]], report: Path | None, subject: str
) -> None:
    settings = options.config.matching
    subject += f"; matcher {settings.matcher}, model {Path(settings.model or 'default').name}"
    if options.as_json:
        print(json.dumps(result))
    else:
        options.table(summary)
        note(subject)
    if report:
        from gaitid.service.lab.evaluation.report import write_report

        write_report(report, result, summary, subject)
