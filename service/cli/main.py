"""The entry point: gathers the commands, and turns bad input into one line and exit 2."""

import gc
import os
import sys
from typing import Annotated

import typer

from gaitid import __version__
from gaitid.service.cli import (
    accuracy,
    alerts,
    calibration,
    care,
    comparing,
    enrolment,
    evaluation,
    people,
    presence,
    recordings,
    running,
    simulation,
    teaching,
    tokens,
    training,
    visitors,
)
from gaitid.service.cli.common import INSIST, note
from gaitid.workers.common.errors import InputError, OtherWalker

app = typer.Typer(help="Recognises enrolled people by their walk.", pretty_exceptions_enable=False)
for module in (
    running,
    enrolment,
    teaching,
    recordings,
    comparing,
    presence,
    visitors,
    accuracy,
    care,
    simulation,
    training,
):
    app.add_typer(module.app)
for name, group in (
    ("people", people),
    ("alerts", alerts),
    ("calibrate", calibration),
    ("evaluate", evaluation),
):
    app.add_typer(group.app, name=name)
app.add_typer(care.keys_app, name="keys")
app.add_typer(tokens.app, name="tokens")

# And how many words each takes.
_COMMON_OPTIONS = {"-c": 2, "--config": 2, "--store": 2, "--model": 2, "--json": 1}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"gaitid {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle threads spin
    try:
        words = _with_default_command(_common_options_last(sys.argv[1:]))
        status = app(words, prog_name="gaitid", standalone_mode=False)
        sys.stdout.flush()
    except OtherWalker as error:
        note(f"gaitid: {error}{INSIST}")
        status = 2
    except (InputError, typer.TyperException) as error:
        note(f"gaitid: {error.format_message() if isinstance(error, typer.TyperException) else error}")
        status = 2
    except UnicodeEncodeError:
        note("gaitid: an argument is not valid text in this locale")
        status = 2
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        note(f"gaitid: {error.filename or 'error'}: {error.strerror}")
        status = 2
    except typer.Abort:
        status = 130
    gc.freeze()  # or Python searches every module for garbage on its way out
    sys.exit(status)


def _with_default_command(words: list[str]) -> list[str]:
    if words[:1] == ["alerts"]:
        rest = _common_options_last(words[1:])
        return ["alerts", *([] if rest[:1] in (["ack"], ["list"], ["--help"]) else ["list"]), *rest]
    return words or ["--help"]


def _common_options_last(words: list[str]) -> list[str]:
    """Commands own the common options, but users also type them before the command."""
    count = 0
    while count < len(words) and (option := words[count].partition("="))[0] in _COMMON_OPTIONS:
        count += 1 if option[1] else _COMMON_OPTIONS[option[0]]
    rest = words[count:]
    end = rest.index("--") if "--" in rest else len(rest)
    return rest[:end] + words[:count] + rest[end:]
