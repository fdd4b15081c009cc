"""Makihara's view transformation model. A person's feature at view i is P_i @ v, with one v for all views."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_IMPUTATIONS = 8
_RIDGE = 0.03  # of the mean squared singular value; an exact pseudo-inverse amplifies noise


@dataclass
class Vtm:
    views_deg: np.ndarray  # (K,), from 0 to 180
    means: np.ndarray  # (K, 1800)
    bases: np.ndarray  # (K, 1800, rank): the paper's P

    @staticmethod
    def fit(views_deg: np.ndarray, features: np.ndarray, rank: int) -> Vtm:
        """`features` is (people, K, 1800), with NaN where a person lacks a view."""
        missing = np.isnan(features)
        means = np.nanmean(features, axis=0)
        table = np.where(missing, 0, features - means).reshape(len(features), -1)
        unknown = missing.reshape(len(features), -1)
        rank = min(rank, len(table))
        for _ in range(_IMPUTATIONS if missing.any() else 1):
            # The SVD through the small side. Each pass fills the gaps from the strongest components.
            people = np.linalg.eigh(table @ table.T)[1][:, ::-1][:, :rank]
            components = people.T @ table
            strongest = max(1, rank // 2)
            table = np.where(unknown, people[:, :strongest] @ components[:strongest], table)
        return Vtm(views_deg, means, (components.T / np.sqrt(len(table))).reshape(*means.shape, rank))

    @cached_property
    def grams(self) -> np.ndarray:
        return self.bases.transpose(0, 2, 1) @ self.bases

    @cached_property
    def _inverse_grams(self) -> np.ndarray:
        return np.linalg.pinv(self.grams, hermitian=True)

    def nearest_view(self, view_deg: np.ndarray | float) -> np.ndarray:
        return np.abs(np.subtract.outer(view_deg, self.views_deg)).argmin(axis=-1)

    def projected(self, features: np.ndarray, view: int) -> np.ndarray:
        return (features - self.means[view]) @ self.bases[view]

    def unprojected(self, projection: np.ndarray, view: int) -> np.ndarray:
        """Features whose projection this is."""
        return self.means[view] + self.bases[view] @ (self._inverse_grams[view] @ projection)

    def coefficients(self, projections: np.ndarray, views: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """v from one reference or several: the pseudo-inverse of their stacked P, by its normal equations.

        `projections` is (..., references, rank).
        """
        gram = np.tensordot(weights, self.grams[views], 1)
        gram = gram + _RIDGE * self.grams.diagonal(axis1=1, axis2=2).mean() * np.eye(len(gram))
        return (weights @ projections) @ np.linalg.inv(gram)

    def relative_distances(self, features: np.ndarray, view: int, coefficients: np.ndarray) -> np.ndarray:
        """From one feature to each v transformed to its view, over its distance to somebody taken at random.

        What no v can give of the feature is left out. It is equally far from all, so their order is the paper's.
        """
        gram, projection = self.grams[view], self.projected(features, view)
        own = self.coefficients(projection[None], np.array([view]), np.ones(1))
        length = (2 * projection - own @ gram) @ own
        squares = ((coefficients @ gram - 2 * projection) * coefficients).sum(axis=1) + length
        return np.sqrt(np.maximum(squares, 0) / (length + gram.trace()))
