"""Fitting the view transformation model to examples. It needs no PyTorch."""

import numpy as np

from gaitid.service.lab.training.examples import Examples
from gaitid.workers.matching.model import facing_left
from gaitid.workers.matching.vtm import Vtm
from gaitid.workers.vision.silhouette.spectrum import PAPER_LENGTH, spectrum_of
from gaitid.workers.vision.silhouette.view import folded

VTM_RANK = 40
MAX_VTM_VIEWS = 13


def fit_vtm(examples: Examples) -> Vtm:
    """One column for each walk, its mean feature from each view stacked down it."""
    angles_deg = folded(examples.views_deg)
    if len(np.unique(angles_deg)) > MAX_VTM_VIEWS:
        angles_deg = 15 * np.round(angles_deg / 15)
    views_deg, views = np.unique(angles_deg, return_inverse=True)
    walks, columns = np.unique(np.c_[examples.people, examples.walks], axis=0, return_inverse=True)
    sums = np.zeros((len(walks), len(views_deg), PAPER_LENGTH), np.float32)
    counts = np.zeros((len(walks), len(views_deg), 1), np.float32)
    for index, place in enumerate(zip(columns.ravel(), views, strict=True)):
        sums[place] += facing_left(spectrum_of(examples.cycle(index)), examples.views_deg[index])
        counts[place] += 1
    return Vtm.fit(views_deg, sums / np.where(counts, counts, np.nan), VTM_RANK)
