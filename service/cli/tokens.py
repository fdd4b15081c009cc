"""Commands on the HTTP API's tokens."""

from typing import Annotated

import typer

from gaitid.service.cli.common import Options, command, note
from gaitid.service.console.tokens import Tokens

app = typer.Typer(help="Tokens for the HTTP API and the console.")


@command(app, "tokens add badge-reader --write")
def add(
    options: Options,
    name: Annotated[str, typer.Argument(help="Who or what uses it. The audit trail names it.")],
    write: Annotated[
        bool, typer.Option("--write", help="It may enrol, teach, rename, export and remove.")
    ] = False,
) -> None:
    """Make a token, and print it. It cannot be shown again."""
    secret = Tokens(options.config.store_path).add(name, write)
    options.emit({"name": name, "can_write": write, "token": secret}, secret)
    if not options.config.console_port:
        note("The API is off until console_port is set in the config.")


@command(app, "tokens list", name="list")
def list_tokens(options: Options) -> None:
    """List the tokens."""
    tokens = Tokens(options.config.store_path).listing()
    options.table(
        [{"name": each.name, "can_write": each.can_write, "made": each.made_s} for each in tokens], ["made"]
    )


@command(app, "tokens revoke badge-reader")
def revoke(options: Options, name: str) -> None:
    """Refuse a token from now on."""
    Tokens(options.config.store_path).revoke(name)
    options.emit({"revoked": name}, f"revoked {name}")
