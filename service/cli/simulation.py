"""Commands that simulate a site."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitid.service.cli.common import Options, command, note, progress
from gaitid.service.cli.running import event_line
from gaitid.workers.common.errors import InputError

app = typer.Typer()
_ZONES = 2  # that everybody in the demo walks through


@command(app, "simulate site --people 5")
def simulate(
    options: Options,
    folder: Annotated[Path, typer.Argument(help="New or empty.")],
    people: Annotated[int, typer.Option(min=1, max=1000, help="How many to make enrolment walks for.")] = 3,
    walks: Annotated[int, typer.Option(min=1, max=100, help="Enrolment walks for each.")] = 2,
    strangers: Annotated[int, typer.Option(min=0, max=1000)] = 1,
    bits: Annotated[Literal["8", "16"], typer.Option(help="Depth of the thermal frames.")] = "8",
    rig: Annotated[bool, typer.Option(help="Film with a stereo rig as well as the thermal camera.")] = True,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated recordings with their ground truth, and a config that plays them."""
    from gaitid.service.lab.simulation.site import Site

    _require_empty(folder)
    truth = Site(folder, seed, people, walks, strangers, int(bits), with_rig=rig).write(
        lambda takes: progress(takes, "Filming")
    )
    options.table([{key: each[key] for key in ("person", "enrolled", "start_s", "end_s")} for each in truth])


@command(app, "demo --dir gaitid-demo")
def demo(
    options: Options,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="New or empty. Default: a new temporary one.")
    ] = None,
    console: Annotated[
        bool, typer.Option("--console", help="Play it in a loop, with the web console, until Ctrl-C.")
    ] = False,
) -> None:
    """Simulate a lobby and its exit, enrol three people, run the service, and print its events beside the truth."""
    from gaitid.service.lab import demo
    from gaitid.service.lab.simulation.site import Site

    folder = folder or Path(tempfile.mkdtemp(prefix="gaitid-demo-"))
    _require_empty(folder)
    note(f"Filming a simulated lobby in {folder}")
    with demo.compile_meanwhile():
        truth = Site(folder, with_more_cameras=True).write(lambda takes: progress(takes, "Filming"))
    demo.enrol(folder)
    note("Running the service: one walker, a stranger, then two who cross. All go on to the exit")
    console_port = demo.free_port() if console else None
    if console_port:
        from gaitid.service.console.tokens import Tokens

        tokens = Tokens(folder / "gaitid.db")
        note(f"The console is at {tokens.console_url(console_port)}")
        note(f"To teach and enrol there, sign in with this token: {tokens.add('demo', can_write=True)}")
        config = folder / "config.yaml"
        note(
            f"It runs {config}. After an edit: gaitid reload -c {config}. To start it again: gaitid run -c {config}"
        )
    referee, right = demo.Referee(truth), set()
    for event in demo.play(folder, console_port):
        line, actual = event_line(event), None if console else referee.truth_of(event)
        if actual:
            expected = [actual["person"]] if actual["enrolled"] else []
            correct = event["named"] == expected and event["verdict"] == (
                "identified" if expected else "unknown"
            )
            right |= {(event["zone"], actual["person"])} if correct else set()
            event |= {"truth": actual["person"], "correct": correct}
            line = f"{line:<100}  truth: {actual['person']}  {'correct' if correct else 'WRONG'}"
        options.emit(event, line)
    passes = _ZONES * len(truth)
    note(
        f"{len(right)} of {passes} simulated passes correct. Play it again: gaitid run -c {folder / 'config.yaml'}"
    )
    if len(right) < passes:
        raise typer.Exit(1)


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty; name a new folder")
