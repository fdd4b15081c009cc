"""What a model knows of walkers at large: each view's mean, and how one person's walks differ."""

import numpy as np

from service.lab.training.examples import Examples
from workers.matching.likeness import Prior, view_weights
from workers.matching.model import Encoder

MAX_CYCLES = 6000
_RIDGE = 0.4  # of the mean eigenvalue
_FAINT_WEIGHT = 1e-3  # so that a view that no example has takes the mean of all


def fit_prior(encoder: Encoder, examples: Examples) -> Prior:
    """The whitener is (W + ridge)^(-1/2), where W is the covariance of walks about their own person's mean."""
    chosen = np.arange(0, len(examples.counts), max(1, len(examples.counts) // MAX_CYCLES))
    if len(np.unique(examples.people[chosen])) > len(chosen) // 4:  # each must keep several cycles
        chosen = np.arange(min(len(examples.counts), MAX_CYCLES))
    embeddings = np.array([encoder.describe(examples.cycle(index)).embedding for index in chosen.tolist()])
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
