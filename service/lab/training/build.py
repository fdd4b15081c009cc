"""A whole model file: examples in, encoder and view transformation model out."""

import multiprocessing
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gaitid.service.lab.decision.build import SITES, save_calibrated
from gaitid.service.lab.progress import Progress
from gaitid.service.lab.training.augmentation import Chances
from gaitid.service.lab.training.examples import Examples
from gaitid.service.lab.training.loop import Run, Schedule
from gaitid.service.lab.training.network import Describer, Encoder, load_trunk
from gaitid.service.lab.training.simulated import simulate_people, traits_of
from gaitid.service.lab.training.trainer import Recipe, train
from gaitid.service.lab.training.view_network import fit_view_network
from gaitid.service.lab.training.vtm import fit_vtm
from gaitid.workers.matching.model import MODEL_FORMAT

# Simulated outlines must be spoilt to resemble real ones. Real people are few, so more are made from them.
FROM_SIMULATION = Recipe(
    schedule=Schedule(steps=16_000, learning_rate=4e-3, weight_decay=0.05),
    people=48,
    cycles=2,
    chances=Chances(
        coat=0.05,
        bag=0.05,
        holes=0.3,
        thicker_or_thinner=0.15,
        low_resolution=0.2,
        skewed_camera=0.4,
        low_frame_rate=0.15,
    ),
    reshaped_share=0.0,
    strip_size=32,
)
FROM_RECORDINGS = Recipe(
    schedule=Schedule(steps=6000, learning_rate=1.5e-3, weight_decay=0.02),
    people=24,
    cycles=4,
    chances=Chances(coat=0.1, bag=0.1, holes=0.1, low_frame_rate=0.03),
    reshaped_share=0.7,
    strip_size=64,
)
_VTM_SIMULATED_PEOPLE = 600
_STEPS_PER_SITE = 20  # a trial run of a few steps is not worth minutes of calibration


def simulated_examples(people: int, progress: Progress) -> tuple[Examples, Examples]:
    """For the encoder, and for the VTM, which needs the same people from each of its views."""

    def simulated(count: int, views_deg: Sequence[float]) -> Examples:
        shares = [range(first, min(first + 50, count)) for first in range(0, count, 50)]
        parts = pool.imap(partial(simulate_people, views_deg=views_deg), shares)
        return Examples.joined([next(parts) for _ in progress(shares, "Simulating")])

    with multiprocessing.get_context("spawn").Pool(
        min(len(os.sched_getaffinity(0)), 1 + people // 50)
    ) as pool:
        return simulated(people, ()), simulated(
            min(people, _VTM_SIMULATED_PEOPLE), 2 * list(range(0, 181, 15))
        )


def build_model(
    examples: Examples, vtm_examples: Examples, recipe: Recipe, start: dict[str, np.ndarray] | None, run: Run
) -> None:
    """With no model to start from, the examples must be simulated."""
    encoder = Encoder(recipe.strip_size)
    if start:
        load_trunk(encoder, start)
    traits = None if start else traits_of(np.unique(examples.people))
    train(encoder, examples, traits, recipe, run)
    vtm = fit_vtm(vtm_examples)
    arrays: dict[str, Any] = Describer(encoder, fit_view_network(examples, recipe)).arrays() | {
        "format": np.array(MODEL_FORMAT)
    }
    arrays |= {
        f"vtm.{name}": getattr(vtm, name).astype(np.float16) for name in ("views_deg", "means", "bases")
    }
    save_calibrated(arrays, examples, run.output, min(SITES, 1 + recipe.schedule.steps // _STEPS_PER_SITE))
    run.checkpoint.unlink(missing_ok=True)
