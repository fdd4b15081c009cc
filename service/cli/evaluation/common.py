"""The options, the reading and the output that the evaluate commands share."""

import importlib.util
import json
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import (
    MatcherOption,
    Options,
    note,
    progress,
)
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.service.lab.evaluation.dataset import Sample
    from gaitid.service.lab.evaluation.trials import Enroller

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


def numbers_in(text: str, option: str, least: int = 0) -> list[int]:
    if not all(part.strip().isdecimal() and int(part) >= least for part in text.split(",")):
        raise InputError(f"{option} takes numbers with commas between them")
    return sorted(set(map(int, text.split(","))))


def read_apart(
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


def enroller_of(options: Options, matcher: MatcherOption, adapt: bool, report: Path | None) -> Enroller:
    from gaitid.service.lab.evaluation.trials import Enroller

    if report and importlib.util.find_spec("matplotlib") is None:
        raise InputError("reports need matplotlib; in gaitid's folder, run: pip install '.[report]'")
    settings = options.matching(matcher)
    settings.adapt &= adapt
    return Enroller(settings)


def present(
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
