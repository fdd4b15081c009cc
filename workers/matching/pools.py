"""The mean and the spread of many walkers' points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gaitid.workers.vision.silhouette.view import folded

VIEW_STEP_DEG = 30
MAX_DIRECTIONS = 48
GAIN = 75.0


class Pool(Struct):
    """The pooled statistics of many walkers. It holds nothing of any one of them."""

    scene: str  # a camera, and the size of its pictures
    view_deg: int
    walkers: float  # in all; one who comes back on another day counts again
    different: int  # the most who were told apart in one day
    mean: np.ndarray
    # Rows whose outer products sum to the covariance. It has none until enough strangers have passed.
    spread: np.ndarray


class Spread(NamedTuple):
    """The main ways in which some points differ."""

    directions: np.ndarray  # (K, D), orthonormal
    shares: np.ndarray  # (K,), of the whole variance

    @staticmethod
    def of(rows: np.ndarray, variance: float | None = None) -> Spread:
        """The rows' outer products sum to the covariance. `variance` is the whole, if that is more than theirs."""
        main = main_directions(rows)
        variances = np.einsum("ij,ij->i", main, main) + np.float32(1e-12)
        return Spread(main / np.sqrt(variances)[:, None], variances / np.float32(variance or variances.sum()))

    def whitened(self, centred: np.ndarray, gain: float = GAIN) -> np.ndarray:
        shrinks = 1 - 1 / np.sqrt(1 + gain * self.shares)
        return centred - (centred @ self.directions.T * shrinks) @ self.directions


def view_bin(view_deg: float) -> int:
    return VIEW_STEP_DEG * round(float(folded(view_deg)) / VIEW_STEP_DEG)


def main_directions(rows: np.ndarray, count: int = MAX_DIRECTIONS) -> np.ndarray:
    """So many rows whose outer products sum to nearly the same. By the small side: there are far more columns."""
    return np.linalg.eigh(rows @ rows.T)[1][:, ::-1][:, :count].T @ rows


def merged(pools: Sequence[Pool], weights: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Their mean, and the spread of those that have one, about their own means."""
    shares = np.array(weights, np.float32) / sum(weights)
    spread_share = sum(share for share, pool in zip(shares, pools, strict=True) if len(pool.spread)) or 1
    rows = [np.sqrt(share / spread_share) * pool.spread for share, pool in zip(shares, pools, strict=True)]
    return shares @ np.array([pool.mean for pool in pools], np.float32), main_directions(np.concatenate(rows))
