"""The evaluate commands that make sites of a data set, and count who is named there."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitid.service.cli.common import (
    FpsOption,
    KindOption,
    MatcherOption,
    Options,
    PeopleOption,
    command,
    progress,
)
from gaitid.service.cli.evaluation.common import (
    AdaptOption,
    DataArgument,
    ReportOption,
    ScoresOption,
    SizesOption,
    enroller_of,
    numbers_in,
    present,
    read_apart,
)
from gaitid.workers.common.errors import InputError

app = typer.Typer()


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

    counts, views_deg = numbers_in(sizes, "--sizes", least=1), numbers_in(views, "--views")
    enroller, given = enroller_of(options, matcher, True, None), options.camera(None, kind=kind, fps=fps)
    result = evaluate(
        *read_apart(folder, people, passers_by, given, views_deg), enroller, counts, choices, progress
    )
    summary = [cell | {name: in_words(cell[name]) for name in RATES} for cell in result["cells"]]
    subject = (
        f"{result['people']} people of {folder.name}; {result['failures_to_acquire']} walks gave nothing"
    )
    present(options, result, summary, None, subject)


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

    views_deg = numbers_in(views, "--views")
    if enrol_at in views_deg:
        raise InputError("--enrol-at must not be one of --views")
    views_deg = views_deg if enrol_at is None else [enrol_at, *views_deg]
    enroller, given = enroller_of(options, None, True, None), options.camera(None, kind=kind, fps=fps)
    samples, passers = read_apart(folder, people, passers_by, given, views_deg)
    protocol = Protocol(views_deg, enrolled, one_day, elsewhere=enrol_at is not None)
    result = evaluate(samples, passers, enroller, protocol, choices, progress)
    rates = [name for name in (*NAMING_RATES, *JOINING_RATES) if result[name]["of"]]
    summary = [{"rate": name, "percent": in_words(result[name])} for name in rates]
    present(options, result, summary, None, f"{result['people']} people of {folder.name}")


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

    counts, views_deg = numbers_in(sizes, "--sizes", least=1), numbers_in(views, "--views") if views else []
    enroller, given = enroller_of(options, matcher, adapt, report), options.camera(None, kind=kind, fps=fps)
    sets = [
        places_of(
            str(folder), *read_apart(folder, people, passers_by, given, views_deg, bool(views)), views_deg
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
    present(options, result, summary, report, subject)
