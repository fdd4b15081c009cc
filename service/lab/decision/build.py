"""Gives a model's arrays their prior and calibration, and writes the file."""

import multiprocessing
import os
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gaitid.service.lab.decision.fit import FOREIGN_MARGINS, Margins, fit_calibration
from gaitid.service.lab.decision.sites import SeenWalk, simulate_site
from gaitid.service.lab.training.examples import Examples
from gaitid.service.lab.training.simulated import simulate_people
from gaitid.workers.common.files import atomic_write
from gaitid.workers.matching.calibration import Calibration
from gaitid.workers.matching.likeness import Prior, view_weights
from gaitid.workers.matching.model import Encoder, Model

SITES = 16
_PRIOR_PEOPLE = range(1_000_000, 1_000_400)  # seeds apart from those of training and of the sites
MAX_CYCLES = 6000
_RIDGE = 0.4  # of the mean eigenvalue
_FAINT_WEIGHT = 1e-3  # so that a view that no example has takes the mean of all


def fit_prior(encoder: Encoder, examples: Examples) -> Prior:
    """The whitener is (W + ridge)^(-1/2), where W is the covariance of walks about their own person's mean."""
    chosen = np.arange(0, len(examples.counts), max(1, len(examples.counts) // MAX_CYCLES))
    if len(np.unique(examples.people[chosen])) > len(chosen) // 4:  # each must keep several cycles
        chosen = np.arange(min(len(examples.counts), MAX_CYCLES))
    embeddings = np.array([each.embedding for each in encoder.describe(map(examples.cycle, chosen.tolist()))])
    weights = view_weights(examples.views_deg[chosen])
    view_means = (weights + _FAINT_WEIGHT).T @ embeddings / (weights + _FAINT_WEIGHT).sum(axis=0)[:, None]
    centred, people = embeddings - weights @ view_means, examples.people[chosen]
    strays = np.concatenate(
        [centred[people == each] - centred[people == each].mean(axis=0) for each in np.unique(people)]
    )
    variances, directions = np.linalg.eigh(strays.T @ strays)
    whitener = directions / np.sqrt(np.maximum(variances, 0) + _RIDGE * variances.mean()) @ directions.T
    return Prior(
        view_means,
        (whitener / np.sqrt(np.mean(np.sum((centred @ whitener) ** 2, axis=1)))).astype(np.float32),
    )


def save_calibrated(
    arrays: dict[str, Any], examples: Examples | None, output: Path, sites: int = SITES
) -> Calibration:
    """With no examples, a prior that it has is kept, and otherwise one is fitted to simulated people."""
    if examples or "prior.whitener" not in arrays:
        prior = fit_prior(Encoder(arrays), examples or simulate_people(_PRIOR_PEOPLE))
        arrays = arrays | {
            f"prior.{name}": array.astype(np.float16) for name, array in prior._asdict().items()
        }
    with multiprocessing.get_context("spawn").Pool(min(sites, len(os.sched_getaffinity(0)))) as pool:
        seen = pool.map(partial(_site_seen_by, arrays), range(sites))
    margins = FOREIGN_MARGINS if "foreign_onnx" in arrays else Margins()
    calibration = fit_calibration(Model(arrays=arrays), seen, margins)
    arrays = arrays | {"calibration": np.frombuffer(msgspec.json.encode(calibration), np.uint8)}
    with atomic_write(output) as file:
        np.savez_compressed(file, **arrays)
    return calibration


def _site_seen_by(arrays: dict[str, np.ndarray], number: int) -> list[SeenWalk]:
    return simulate_site(Encoder(arrays), number)
