"""Gives a model's arrays their prior and calibration, and writes the file."""

import multiprocessing
import os
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from service.lab.decision.fit import Margins, fit_calibration
from service.lab.decision.prior import fit_prior
from service.lab.decision.sites import SeenWalk, simulate_site
from service.lab.training.examples import Examples
from service.lab.training.simulated import simulate_people
from workers.common.files import atomic_write
from workers.matching.calibration import Calibration
from workers.matching.model import Encoder, Model

SITES = 16
_PRIOR_PEOPLE = range(1_000_000, 1_000_400)  # seeds apart from those of training and of the sites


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
    calibration = fit_calibration(Model(arrays=arrays), seen, Margins())
    arrays = arrays | {"calibration": np.frombuffer(msgspec.json.encode(calibration), np.uint8)}
    with atomic_write(output) as file:
        np.savez_compressed(file, **arrays)
    return calibration


def _site_seen_by(arrays: dict[str, np.ndarray], number: int) -> list[SeenWalk]:
    return simulate_site(Encoder(arrays), number)
