"""The train command."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gaitid.service.cli.common import (
    FpsOption,
    KindOption,
    Options,
    PeopleOption,
    command,
    progress,
    progress_bar,
)
from gaitid.workers.common.errors import InputError

app = typer.Typer()


@command(app, "train data/casia-b --people 1-50 -o site-model.npz")
def train(
    options: Options,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    folder: Annotated[Path | None, typer.Argument(help="Silhouettes as PERSON/WALK/VIEW.")] = None,
    people: PeopleOption = None,
    simulated: Annotated[
        int | None, typer.Option(min=2, max=200_000, help="Train from nothing, on so many simulated people.")
    ] = None,
    outlines: Annotated[
        bool, typer.Option("--outlines", help="Train the outline network instead, on simulated pictures.")
    ] = False,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the recipe's.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda. Default: cuda, if there is one.")] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """Train a model, from the default one or --model, or the outline network. Run it again to resume."""
    if sum(map(bool, (folder, simulated, outlines))) != 1:
        raise InputError("give a folder of people, or --simulated N, or --outlines")
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InputError(f"{output}: must be a file in a folder that exists")
    try:
        import torch

        from gaitid.service.lab.training import build, loop
        from gaitid.service.lab.training.outlines import build as outline_build
    except ModuleNotFoundError as error:
        raise InputError(
            f"training needs {error.name}; in gaitid's folder, run: pip install '.[train]'"
        ) from error
    from gaitid.service.lab.evaluation.dataset import read_samples, recorded_examples
    from gaitid.workers.matching.model import Model

    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    if device not in (None, *devices):
        raise InputError(f"no device {device!r}; PyTorch has {' and '.join(devices)}")
    started_s = time.monotonic()
    torch.manual_seed(0)
    recipe = build.FROM_RECORDINGS if folder else build.FROM_SIMULATION
    schedule = outline_build.SCHEDULE if outlines else recipe.schedule
    schedule = schedule._replace(steps=steps or schedule.steps)
    recipe = replace(recipe, schedule=schedule)
    if outlines:
        learn = partial(
            outline_build.build_outline_network,
            outline_build.drawn_figures(schedule.steps, progress),
            schedule,
        )
    elif folder:
        start = Model(options.config.matching.model_path).arrays
        given = options.camera(None, kind=kind, fps=fps)
        examples = recorded_examples(read_samples(folder, people, given, progress, need_views=True))
        learn = partial(build.build_model, examples, examples, recipe, start)
    else:
        learn = partial(build.build_model, *build.simulated_examples(simulated or 0, progress), recipe, None)
    with progress_bar("Training", schedule.steps) as advance:
        learn(loop.Run(output, device or devices[-1], lambda step, loss: advance(step, f"loss {loss:.2f}")))
    minutes = round((time.monotonic() - started_s) / 60, 1)
    options.table([{"model": str(output), "steps": schedule.steps, "minutes": minutes}])
