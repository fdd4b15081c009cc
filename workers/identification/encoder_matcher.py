"""The default matcher: the angle between embeddings, in a space adapted to the site's cameras."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from workers.identification.calibration import Calibration
from workers.identification.model import Description, Model
from workers.silhouette.spectrum import PAPER_SIZE
from workers.silhouette.view import off_axis

_ANGLES_DEG = np.arange(0, 91, 15)  # off the camera's axis
_VIEW_WIDTH_DEG = 20.0
_OTHER_VIEW_WEIGHT = 0.2  # of a walk from a far view, in a person's template for this one
_WHITENING = 1.5
_WHITENING_WALKS = 10.0
_AMPLITUDES, _SHORTLIST = 1800, 6
_PAPER_WEIGHT, _PAPER_REACH = 1.0, 2.0
_AGREEMENT = 0.15
_MAX_FITTED_WALKS, _MAX_CALIBRATION_WALKS = 3000, 200
_USUAL_STRANGERS = Calibration(0.4, 0.85, 0.082)


class EncoderMatcher:
    @staticmethod
    def template(model: Model, cycles: Sequence[Description]) -> np.ndarray:
        """The walk's view, embedding and amplitudes. A walk that turns gives a row for each half."""
        is_turning = np.ptp(off_axis([cycle.view_deg for cycle in cycles])) > 45 and len(cycles) > 5
        parts = [cycles[: len(cycles) // 2], cycles[len(cycles) // 2 :]] if is_turning else [cycles]
        return np.array([np.r_[_summary(part)] for part in parts])

    @staticmethod
    def described(numbers: np.ndarray, model: Model) -> list[Description]:
        """A template's rows, fit to be matched as if they were cycles."""
        rows = numbers.astype(np.float32).reshape(-1, 1 + model.embedding_size + _AMPLITUDES)
        return [Description(row[1:-_AMPLITUDES], row[-_AMPLITUDES:], float(row[0])) for row in rows]

    def __init__(self, model: Model, walks: list[tuple[int, np.ndarray]], adapt: bool) -> None:
        size = model.embedding_size
        rows = np.concatenate([numbers for _, numbers in walks]).reshape(-1, 1 + size + _AMPLITUDES)
        owned = np.repeat(
            [owner for owner, _ in walks], [len(numbers) // rows.shape[1] for _, numbers in walks]
        )
        self.people, owners = np.unique(owned, return_inverse=True)
        views_deg, self._amplitudes = rows[:, 0].astype(float), rows[:, 1 + size :]
        self._owners, self._views_deg = owners, views_deg
        self._rows_of = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        embeddings, angles = rows[:, 1 : 1 + size].astype(np.float32), _angle_of(views_deg)
        nearness = np.exp(-0.5 * ((_ANGLES_DEG[:, None] - off_axis(views_deg)) / _VIEW_WIDTH_DEG) ** 2)

        self._whitener = (
            _whitener(embeddings[:_MAX_FITTED_WALKS], owners[:_MAX_FITTED_WALKS]) if adapt else None
        )
        embeddings = _unit(self._whitened(embeddings))
        self._templates = [_unit(_sums(embeddings, owners, row + _OTHER_VIEW_WEIGHT)) for row in nearness]
        best_nearness = np.zeros((len(self.people), len(_ANGLES_DEG)))
        np.maximum.at(best_nearness, owners, nearness.T)
        self._cohorts = np.digitize(
            best_nearness.T, [0.6, 0.1]
        )  # enrolled at a view, near it, or far from it

        # Strangers score higher against somebody enrolled from their own view, so each cohort has its own scale.
        chosen = np.unique(np.linspace(0, len(rows) - 1, _MAX_CALIBRATION_WALKS).astype(int))
        chosen = chosen[np.argsort(angles[chosen], kind="stable")]
        cosines = np.concatenate(
            [embeddings[chosen[angles[chosen] == a]] @ t.T for a, t in enumerate(self._templates)]
        )
        scores = np.array(
            [self._scores(row, self._amplitudes[n]) for row, n in zip(cosines, chosen, strict=True)]
        )
        cohorts = np.where(
            owners[chosen, None] == np.arange(len(self.people)), -1, self._cohorts[angles[chosen]]
        )
        self._calibrations = [_USUAL_STRANGERS]
        for pairs in (cohorts == cohort for cohort in range(3)):
            people = max(pairs.any(axis=0).sum(), len(np.unique(owners[chosen][pairs.any(axis=1)])))
            self._calibrations.append(self._calibrations[-1].refined(scores[pairs], people))

    def views_of(self, person: int) -> np.ndarray:
        return self._views_deg[self.people[self._owners] == person]

    def evidence(self, cycles: Sequence[Description]) -> np.ndarray:
        view_deg, embedding, amplitudes = _summary(cycles)
        angle = int(_angle_of(view_deg))
        scores = self._scores(self._templates[angle] @ _unit(self._whitened(embedding)), amplitudes)
        return np.choose(self._cohorts[angle], [each.evidence(scores) for each in self._calibrations[1:]])

    def _scores(self, cosines: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        """The closest people also gain by the paper's distance, which is small only from the same view."""
        scores = np.arctanh(
            np.clip(cosines, -0.999, 0.999)
        )  # Fisher's transform: strangers' become near normal
        image = amplitudes.astype(np.float32).reshape(-1, PAPER_SIZE[0])
        both_ways = np.stack([image.ravel(), image[:, ::-1].ravel()])
        for person in np.argpartition(-scores, min(_SHORTLIST, len(scores) - 1))[:_SHORTLIST]:
            own = self._amplitudes[self._rows_of[person]].astype(np.float32)
            squared = (np.einsum("ij,ij->i", own, own) - 2 * both_ways @ own.T).min() + both_ways[
                0
            ] @ both_ways[0]
            scores[person] += _PAPER_WEIGHT * max(0, np.log(_PAPER_REACH / np.sqrt(max(squared, 0.25))))
        return scores

    def _whitened(self, embeddings: np.ndarray) -> np.ndarray:
        return embeddings if self._whitener is None else embeddings @ self._whitener


def _summary(cycles: Sequence[Description]) -> tuple[float, np.ndarray, np.ndarray]:
    """The middle view, and means in which badly segmented cycles count for little."""
    embeddings, views_deg = (
        np.array([cycle.embedding for cycle in cycles]),
        [cycle.view_deg for cycle in cycles],
    )
    weights = np.exp(embeddings @ _unit(embeddings.sum(axis=0)) / _AGREEMENT)
    amplitudes = weights @ np.array([cycle.amplitudes for cycle in cycles]) / weights.sum()
    return (
        views_deg[np.argsort(off_axis(views_deg))[len(cycles) // 2]],
        _unit(weights @ embeddings),
        amplitudes,
    )


def _whitener(embeddings: np.ndarray, owners: np.ndarray) -> np.ndarray | None:
    """Shrinks the directions in which one person's walks differ, the more the more walks show them."""
    means = _sums(embeddings, owners, 1 / np.bincount(owners)[owners])
    strays, repeats = embeddings - means[owners], len(owners) - len(np.unique(owners))
    if not repeats:
        return None
    _, strengths, directions = (
        np.linalg.svd(strays, full_matrices=False) if len(strays) < 256 else _svd_by_gram(strays)
    )
    variances = strengths**2 / (repeats + _WHITENING_WALKS)
    shrinks = 1 - 1 / np.sqrt(1 + _WHITENING * strays.shape[1] * variances)
    return (np.eye(strays.shape[1]) - directions.T * shrinks @ directions).astype(np.float32)


def _svd_by_gram(rows: np.ndarray) -> tuple[None, np.ndarray, np.ndarray]:
    squares, directions = np.linalg.eigh(rows.T @ rows)
    return None, np.sqrt(np.maximum(squares, 0)), directions.T


def _sums(rows: np.ndarray, owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(sparse.csr_array((weights.astype(np.float32), (owners, np.arange(len(owners))))) @ rows)


def _angle_of(view_deg: np.ndarray | float) -> np.ndarray:
    return np.rint(off_axis(view_deg) / _ANGLES_DEG[1]).astype(int)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + np.float32(1e-9))
