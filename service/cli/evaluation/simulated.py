"""The evaluate commands that simulate a site for days."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from gaitid.service.cli.common import (
    Options,
    command,
    progress,
)

app = typer.Typer()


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
