"""What every command shares: its common options, and how it prints."""

import functools
import inspect
import json
import os
import pwd
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from gaitid.service.analysis.offline import Analysis
    from gaitid.service.config import Config
    from gaitid.workers.matching.settings import MatchSettings

INSIST = "; if it is them all the same, add --same-person"
_COMMON = "Common options"

KindOption = Annotated[
    Literal["thermal", "silhouettes", "stereo", "trajectory"] | None,
    typer.Option(
        case_sensitive=False,
        help="What the recordings hold. Default: thermal, any single fixed camera; trajectory for CSV.",
    ),
]
RigOption = Annotated[Path | None, typer.Option(help="The calibration of side-by-side stereo recordings.")]
SwapOption = Annotated[bool, typer.Option("--swap", help="Their right camera comes first.")]
RotateOption = Annotated[
    int | None,
    typer.Option(help="Turn their pictures clockwise by 90, 180 or 270 degrees, so that people stand up."),
]
TrackOption = Annotated[
    int | None, typer.Option(min=1, help="Take this walker from a crowd, as `gaitid inspect` numbers them.")
]
PeopleOption = Annotated[str | None, typer.Option(help="Which folders, by number, as in 51-74.")]
MatcherOption = Annotated[
    Literal["default", "vtm"] | None, typer.Option(help="vtm is the paper's matcher, alone.")
]
FpsOption = Annotated[float | None, typer.Option(help="Frame rate. Default: the video's own, or else 30.")]
FromOption = Annotated[
    str | None,
    typer.Option("--from", help="A date, a date and time, today, yesterday, or so long ago, as in 2h."),
]
ToOption = Annotated[str | None, typer.Option("--to", help="The same; up to but not including it.")]
CameraOption = Annotated[
    str | None, typer.Option(help="Use this camera's settings and masks from the config.")
]


@dataclass
class Options:
    config_path: Annotated[
        Path | None,
        typer.Option(
            "--config", "-c", help="Default: ./config.yaml, if there is one.", rich_help_panel=_COMMON
        ),
    ] = None
    store: Annotated[
        Path | None, typer.Option(help="Overrides the config's store.", rich_help_panel=_COMMON)
    ] = None
    model: Annotated[
        Path | None, typer.Option(help="Overrides the config's model.", rich_help_panel=_COMMON)
    ] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.", rich_help_panel=_COMMON)] = (
        False
    )

    @functools.cached_property
    def config(self) -> Config:
        from gaitid.service.config import load_config

        config = load_config(self.config_path)
        config.store = str(self.store or config.store)
        config.matching.model = str(self.model) if self.model else config.matching.model
        return config

    @property
    def actor(self) -> str:
        """Who is running this, through sudo too."""
        try:
            return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            return f"uid {os.getuid()}"

    def matching(self, matcher: Literal["default", "vtm"] | None) -> MatchSettings:
        self.config.matching.matcher = matcher or self.config.matching.matcher
        return self.config.matching

    def camera(self, name: str | None, **given: Any) -> dict[str, Any]:
        return self.config.recording_settings(name, **given)

    def emit(self, record: dict[str, Any], text: str) -> None:
        print(json.dumps(record) if self.as_json else printable(text), flush=True)

    def table(self, records: Sequence[dict[str, Any]], times: Sequence[str] = ()) -> None:
        """`times` names the columns that hold Unix times."""
        if self.as_json or not records:
            sys.stdout.writelines(json.dumps(record) + "\n" for record in records)
            return
        from rich.cells import cell_len

        # rich's own tables take a second for every few thousand rows.
        rows = [
            list(records[0]),
            *([_cell(v, key in times) for key, v in record.items()] for record in records),
        ]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print(
                "  ".join(
                    cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True)
                ).rstrip()
            )


def command(app: typer.Typer, example: str, name: str | None = None) -> Callable[[Callable[..., None]], Any]:
    """Register a function whose first parameter takes the common options."""

    def register(function: Callable[..., None]) -> Any:
        common = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(Options).parameters.values()]
        parameters = [*list(inspect.signature(function).parameters.values())[1:], *common]

        def call(**arguments: Any) -> None:
            function(Options(**{p.name: arguments.pop(p.name) for p in common}), **arguments)

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {p.name: p.annotation for p in parameters}
        return app.command(
            name or function.__name__, help=function.__doc__, epilog=f"Example: gaitid {example}"
        )(call)

    return register


def printable(text: str) -> str:
    """On one line, and unable to drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def local_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).strftime("%Y-%m-%d %H:%M:%S")


def answer_of(event: dict[str, Any]) -> str:
    if event["verdict"] == "identified":
        return f"identified {event['person']} (score {score_text(event['score'])})"
    why = event.get("withheld") or (event["reason"] if event["phase"] == "end" else None)
    return event["verdict"] + (f" ({why})" if why else "")


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """A function to call with how much is done, and perhaps a remark. Off a terminal, a line every half minute."""
    if not sys.stderr.isatty():
        noted_s = time.monotonic()

        def now_and_then(done: int, remark: str = "") -> None:
            nonlocal noted_s
            if time.monotonic() - noted_s > 30:
                noted_s = time.monotonic()
                note(f"{description}: {done}{f' of {total}' if total else ''} {remark}".strip())

        yield now_and_then
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done, remark="": bar.update(task, completed=done, description=f"{description} {remark}")


def progress[T](items: Sequence[T], description: str) -> Iterator[T]:
    with progress_bar(description, len(items)) as advance:
        for done, item in enumerate(items):
            advance(done)
            yield item


def analyses(paths: Sequence[Path], given: dict[str, Any], description: str) -> Iterator[Analysis]:
    """Each recording in turn, under a bar that also moves within a long one."""
    import cv2

    from gaitid.service.analysis.offline import Analysis

    cv2.setNumThreads(1)  # our pictures are small, and idle threads spin
    with progress_bar(description, len(paths)) as advance:
        for done, path in enumerate(paths):
            advance(done)
            yield Analysis(path, given, lambda seconds, done=done: advance(done, f"{seconds:.0f} s in"))  # type: ignore[misc]


def _cell(value: Any, is_time: bool) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return printable(", ".join(map(str, value))) or "-"
    return local_time(value) if is_time else printable(str(value))


def score_text(score: float) -> str:
    """Rounded down, so that none looks enough for a name when it is not."""
    return f"{score:.5f}"[:-3]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
