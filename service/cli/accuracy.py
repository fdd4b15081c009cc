"""The accuracy command."""

from typing import TYPE_CHECKING, Any

import typer

from gaitid.service.cli.common import FromOption, Options, ToOption, command, note, printable
from gaitid.service.operations.moments import moment_of

if TYPE_CHECKING:
    from gaitid.service.operations.accuracy_report import Figures, PersonFigures, Share

app = typer.Typer()


@command(app, "accuracy --from 7d")
def accuracy(options: Options, start: FromOption = None, end: ToOption = None) -> None:
    """Say how well it does at this site, by camera, week and person."""
    import msgspec

    from gaitid.service.operations import accuracy as operation
    from gaitid.workers.matching.templater import Templater

    from_s, to_s = (moment_of(text) if text else None for text in (start, end))
    report = operation.accuracy(options.config, Templater(options.config.matching), from_s, to_s)
    if options.as_json:
        options.emit(msgspec.to_builtins(report), "")
        return
    cameras = [
        {"camera": name} | _row(each) for name, each in [*report.cameras.items(), ("(all)", report.site)]
    ]
    weeks = [{"week of": name} | _row(each) for name, each in report.weeks.items()]
    people = [{"person": each.person, "walks": each.walks} | _row(each) for each in report.people]
    for rows in filter(None, (cameras, weeks, people)):
        options.table(rows)
        print()
    for each in report.people:
        if each.needs_walks:
            print(printable(f"{each.person} needs more walks: {', '.join(each.needs_walks)}"))
        if each.looks_like:
            print(printable(f"{each.person} looks like {', '.join(each.looks_like)}"))
    note(
        "In percent, with 95% intervals. `right` is of the passes that a lesson or a sighting gave the truth of. "
        f"`strangers` is how many of their walks get a name; the set rate is {100 * report.false_name_rate:g}."
    )


def _row(figures: Figures | PersonFigures) -> dict[str, Any]:
    columns = (name for name in ("evidence", "named", "right", "strangers") if hasattr(figures, name))
    return {"passes": figures.passes} | {name: _in_percent(getattr(figures, name)) for name in columns}


def _in_percent(share: Share) -> str | None:
    if share.share is None or share.interval is None:
        return None
    value, low, high = (f"{100 * each:.{1 if each < 0.1 else 0}f}" for each in (share.share, *share.interval))
    return f"{value} [{low}, {high}]"
