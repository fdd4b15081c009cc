"""Commands on alerts."""

from typing import Annotated, Literal

import typer

from gaitid.service.cli.common import FromOption, Options, ToOption, command, note
from gaitid.service.operations.moments import moment_of

app = typer.Typer(help="List the alerts that rules have raised, and acknowledge them.")
_COLUMNS = ("id", "time", "rule", "zone", "direction", "person", "visitor", "state", "acknowledged_by")


@command(app, "alerts --state open", name="list")
def list_alerts(
    options: Options,
    start: FromOption = None,
    end: ToOption = None,
    rule: Annotated[str | None, typer.Option(help="Only this rule's.")] = None,
    state: Annotated[
        Literal["open", "acknowledged", "withdrawn"] | None, typer.Option(help="Only those that are so.")
    ] = None,
) -> None:
    """List alerts, the oldest first. `gaitid alerts` alone does the same."""
    import msgspec

    from gaitid.service.runtime.client import reader
    from gaitid.workers.store.alerts import AlertQuery

    from_s, to_s = (moment_of(text) if text else None for text in (start, end))
    with reader(options.config.store_path) as tables:
        found = msgspec.to_builtins(tables.alerts.latest(AlertQuery(from_s, to_s, rule, state))[::-1])
    if not options.as_json:
        found = [{key: each[key] for key in _COLUMNS} for each in found]
    options.table(found, times=["time"])
    if not found:
        note("no alert fits" if options.config.alerts else "the config has no rules under `alerts`")


@command(app, "alerts ack 3f9a1c")
def ack(
    options: Options,
    alert: Annotated[str, typer.Argument(metavar="ID", help="Or its first six characters.")],
) -> None:
    """Say that somebody has seen to an alert."""
    import msgspec

    from gaitid.service.operations.alerts import acknowledge

    done = acknowledge(options.config, options.actor, alert)
    options.emit(msgspec.to_builtins(done), f"{done.rule} {done.id}: acknowledged by {done.acknowledged_by}")
