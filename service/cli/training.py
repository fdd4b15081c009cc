"""The train command."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import FpsOption, KindOption, Options, PeopleOption, command, progress, progress_bar
from workers.common.errors import InputError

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
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the recipe's.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda. Default: cuda, if there is one.")] = None,
    kind: KindOption = None,
    fps: FpsOption = None,
) -> None:
    """Train a view model, starting from the default one or --model. Run it again to resume."""
    if (folder is None) == (simulated is None):
        raise InputError("give a folder of people, or --simulated N")
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InputError(f"{output}: must be a file in a folder that exists")
    try:
        import torch

        from service.lab.training import build
    except ModuleNotFoundError as error:
        raise InputError(
            f"training needs {error.name}; in gaitid's folder, run: pip install '.[train]'"
        ) from error
    from service.lab.evaluation.dataset import read_samples
    from workers.matching.model import Model

    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    if device not in (None, *devices):
        raise InputError(f"no device {device!r}; PyTorch has {' and '.join(devices)}")
    started_s = time.monotonic()
    torch.manual_seed(0)
    if folder:
        start, recipe = Model(options.config.matching.model_path).arrays, build.FROM_RECORDINGS
        given = options.camera(None, kind=kind, fps=fps)
        examples = vtm_examples = build.recorded_examples(
            read_samples(folder, people, given, progress, need_views=True)
        )
    else:
        start, recipe = None, build.FROM_SIMULATION
        examples, vtm_examples = build.simulated_examples(simulated or 0, progress)
    recipe = replace(recipe, steps=steps or recipe.steps)
    with progress_bar("Training", recipe.steps) as advance:
        build.build_model(
            output,
            examples,
            vtm_examples,
            recipe,
            start,
            device or devices[-1],
            lambda step, loss: advance(step, f"loss {loss:.2f}"),
        )
    minutes = round((time.monotonic() - started_s) / 60, 1)
    options.table(
        [{"model": str(output), "cycles": len(examples.counts), "steps": recipe.steps, "minutes": minutes}]
    )
