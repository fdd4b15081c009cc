"""What a site's enrolled walks teach about its cameras: how, and how much, one person's walks differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from workers.matching.model import Description
from workers.vision.silhouette.spectrum import paper_distance
from workers.vision.silhouette.view import folded

MAX_FITTED_WALKS = 3000
_STRENGTH = 1.25
_PRIOR_WALKS = 220.0  # that differ in no way, so that a few walks change little
_PRIOR_PEOPLE = 3.0
_SAME_VIEW_DEG = 12.0
_MAX_COMPARED_PEOPLE, _MAX_COMPARED_WALKS = 50, 5


class Repeatability(NamedTuple):
    """How alike two walks of one person are from one view. The cleaner a camera, the more alike are strangers too.

    The defaults are those of a clean camera, which is the cautious guess.
    """

    cosine: float = 0.94
    paper_distance: float = 0.7


def repeatability_of(people: Sequence[Sequence[Description]]) -> Repeatability:
    cosines, distances = [], []
    for walks in people[:: 1 + len(people) // _MAX_COMPARED_PEOPLE]:
        views_deg = folded([walk.view_deg for walk in walks])
        for index in range(0, len(walks), 1 + len(walks) // _MAX_COMPARED_WALKS):
            is_near = np.abs(views_deg - views_deg[index]) < _SAME_VIEW_DEG
            if others := [walks[n] for n in np.flatnonzero(is_near).tolist() if n != index]:
                own = walks[index].embedding.astype(np.float32)
                cosines.append(max(own @ other.embedding for other in others))
                distances.append(
                    paper_distance(walks[index].amplitudes, [other.amplitudes for other in others])
                )
    if not cosines:
        return Repeatability()
    return Repeatability(float(np.median(cosines)), float(np.median(distances)))


def fit_whitener(embeddings: np.ndarray, owners: np.ndarray) -> np.ndarray | None:
    """A matrix that shrinks those directions, the more the more walks show them. None if nobody has two walks."""
    embeddings, owners = embeddings[:MAX_FITTED_WALKS], owners[:MAX_FITTED_WALKS]
    repeats = len(owners) - len(np.unique(owners))
    if not repeats:
        return None
    strays = embeddings - weighted_sums(embeddings, owners, 1 / np.bincount(owners)[owners])[owners]
    size = strays.shape[1]
    if len(strays) < size // 2:  # each way is the quicker on its own side
        _, strengths, directions = np.linalg.svd(strays, full_matrices=False)
        squares, directions = strengths**2, directions.T
    else:
        squares, directions = np.linalg.eigh(strays.T @ strays)
    shrinks = 1 - 1 / np.sqrt(1 + _STRENGTH * size * np.maximum(squares, 0) / (repeats + _PRIOR_WALKS))
    whitener = np.eye(size) - directions * shrinks @ directions.T
    # What everybody has in common hardly varies, so it would now outweigh the rest. It shrinks with their variance.
    common, people = embeddings.mean(axis=0), len(owners) - repeats
    spread = embeddings[:: 1 + len(owners) // 200] - common
    kept = np.sum((spread @ whitener) ** 2) / (np.sum(spread**2) + 1e-9)
    axis = common @ whitener / np.linalg.norm(common @ whitener)
    trust = (people - 1) / (people + _PRIOR_PEOPLE)
    return (whitener - trust * (1 - kept) * np.outer(whitener @ axis, axis)).astype(np.float32)


def weighted_sums(rows: np.ndarray, owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One row for each owner."""
    return np.asarray(sparse.csr_array((weights.astype(np.float32), (owners, np.arange(len(owners))))) @ rows)
