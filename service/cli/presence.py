"""The presence command."""

import csv
import sys
from collections import defaultdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import FromOption, Options, ToOption, command, local_time, note
from gaitid.service.operations.moments import moment_of
from gaitid.workers.common.durations import in_words
from gaitid.workers.common.spreadsheets import as_text

if TYPE_CHECKING:
    from gaitid.service.operations.presence import Blindness, Person

app = typer.Typer()


@command(app, "presence --from yesterday --to today --csv")
def presence(
    options: Options,
    start: FromOption = None,
    end: ToOption = None,
    absent_since: Annotated[
        str | None, typer.Option(help="Only those who have not been seen since then.")
    ] = None,
    by_day: Annotated[bool, typer.Option("--by-day", help="A row for each person, day and zone.")] = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")
    ] = False,
) -> None:
    """For each person: when and where they were last seen, their visits by zone, and whether they have left."""
    import msgspec

    from gaitid.service.operations.presence import presence

    found = presence(
        options.config, *(moment_of(text) if text else None for text in (start, end, absent_since))
    )
    if by_day:
        columns = ["person", "day", "zone", "visits"]
        rows = [row for each in found.people for row in _days(each)]
    else:
        columns = ["person", "last_seen", "zone", "visits", "by_zone", "blind_cameras", "status"]
        rows = list(map(_summary, found.people))
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    if as_csv:
        csv.writer(sys.stdout).writerows(
            [columns, *([_cell(*each) for each in row.items()] for row in records)]
        )
    elif options.as_json and not by_day:
        options.table(msgspec.to_builtins(found.people))
    else:
        options.table(records, times=["last_seen"])
    _note_blindness(found.blind)
    if not options.config.cameras:
        note("the config names no cameras, so nothing is said of when they were blind")


def _summary(person: Person) -> list[Any]:
    zones = [f"{zone} {number}" for zone, number in person.visits.items()]
    return [
        person.person,
        person.last_seen,
        person.zone,
        sum(person.visits.values()),
        zones,
        person.blind_cameras,
        person.status,
    ]


def _days(person: Person) -> list[list[Any]]:
    return [[person.person, day, *each] for day, zones in person.days.items() for each in zones.items()]


def _cell(column: str, value: Any) -> Any:
    if column == "last_seen" and value:
        return datetime.fromtimestamp(value).astimezone().isoformat(timespec="seconds")
    return as_text(", ".join(value) if isinstance(value, list) else value)


def _note_blindness(blind: list[Blindness]) -> None:
    by_camera = defaultdict(list)
    for each in blind:
        by_camera[each.camera].append(each)
    for camera, own in by_camera.items():
        longest = max(own, key=lambda each: each.to_s - each.from_s)
        others = f", and {len(own) - 1} other times" if len(own) > 1 else ""
        note(
            f"{camera} in {longest.zone} was blind for {in_words(sum(each.to_s - each.from_s for each in own))}: from "
            f"{local_time(longest.from_s)} to {local_time(longest.to_s)} ({longest.cause}){others}. "
            "Absence then means nothing."
        )
