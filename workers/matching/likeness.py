"""How alike two walks are, and the space in which that is measured."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaitid.workers.vision.silhouette.view import folded

STRIPS = 16  # an embedding has a part for each horizontal strip of the body
PRIOR_VIEWS_DEG = np.arange(0, 181, 18)
_VIEW_WIDTH_DEG = 12.0
_SHARPNESS = 5.0
_LEAST_LENGTH = np.float32(1e-9)
_CADENCE_SPREAD, _OTHER_PACE_SHARE = 0.04, 0.1
_LEG_STRIPS = 5  # the lowest, which no bag and few coats reach


class Prior(NamedTuple):
    """What the model knows of walkers before it has seen a site."""

    view_means: np.ndarray  # a row for each of PRIOR_VIEWS_DEG
    whitener: np.ndarray  # it shrinks the ways in which one person's walks differ

    def points_of(self, embeddings: np.ndarray, views_deg: ArrayLike) -> np.ndarray:
        return (embeddings.astype(np.float32) - view_weights(views_deg) @ self.view_means) @ self.whitener


def view_weights(views_deg: ArrayLike) -> np.ndarray:
    """How much each of the prior's views speaks for these. Each row sums to one."""
    weights = np.exp(-0.5 * ((folded(views_deg)[..., None] - PRIOR_VIEWS_DEG) / _VIEW_WIDTH_DEG) ** 2)
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def likeness(
    point: np.ndarray, others: np.ndarray, sharpness: float = _SHARPNESS, legs_share: float = 0.0
) -> np.ndarray:
    """Of one point to each row, from -1 to 1: a soft maximum of the strips' cosines, log(mean(exp(k c))) / k.

    A coat or a bag spoils some strips and spares the rest, so those that agree count for more than those that do not.
    `legs_share` of it is from the lower legs alone. They agree in any outfit, and seldom in a look-alike.
    """
    own, rows = point.reshape(STRIPS, -1), others.reshape(len(others), STRIPS, point.size // STRIPS)
    lengths = np.sqrt(np.einsum("nsd,nsd->ns", rows, rows) * np.einsum("sd,sd->s", own, own))
    cosines = np.einsum("nsd,sd->ns", rows, own) / (lengths + _LEAST_LENGTH)
    weights = np.exp(sharpness * cosines)
    whole = np.log(weights.mean(axis=1))
    if not legs_share:
        return whole / sharpness
    legs = np.log(weights[:, -_LEG_STRIPS:].mean(axis=1))
    return (whole + legs_share * (legs - whole)) / sharpness


def cadence_fit(log_period_ratios: np.ndarray) -> np.ndarray:
    """0 for the same cadence, and less for another. Its cost is bounded, as anybody may hurry."""
    usual = np.exp(-0.5 * (log_period_ratios / _CADENCE_SPREAD) ** 2)
    return np.log(_OTHER_PACE_SHARE + (1 - _OTHER_PACE_SHARE) * usual)
