"""The visitors command."""

import itertools
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import FromOption, Options, ToOption, command, note
from gaitid.service.operations.moments import moment_of

if TYPE_CHECKING:
    from gaitid.service.operations.visitors import Visitor

app = typer.Typer()
_SHOWN_ZONES = 8


@command(app, "visitors --from yesterday")
def visitors(
    options: Options,
    visitor: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="From an event, or its first six characters.")
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
) -> None:
    """Today's visitors, named or not, or one visitor's route."""
    import msgspec

    from gaitid.service.operations import visitors as operation

    if visitor:
        options.table(msgspec.to_builtins(operation.visitor(options.config, visitor).route), times=["time"])
        return
    found = operation.visitors(options.config, *(moment_of(text) if text else None for text in (start, end)))
    records = msgspec.to_builtins(found) if options.as_json else list(map(_summary, found))
    options.table(records, times=["first_seen", "last_seen"])
    if not found:
        note("nobody has walked by" + ("" if start or end else " today"))


def _summary(visitor: Visitor) -> dict[str, Any]:
    zones = [zone for zone, _ in itertools.groupby(each.zone for each in visitor.route)]
    return {
        "visitor": visitor.visitor,
        "person": visitor.person,
        "first_seen": visitor.first_seen,
        "last_seen": visitor.last_seen,
        "passes": len(visitor.route),
        "route": " > ".join(["..."] * (len(zones) > _SHOWN_ZONES) + zones[-_SHOWN_ZONES:]),
    }
