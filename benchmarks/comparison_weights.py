"""Fits the weights in workers/matching/comparison.py: on CASIA-B's people 1 to 50, and for video on KTH's 1 to 6."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import require_data
from gaitid.service.lab.evaluation.comparison import Seen, pairs_in, population_from, seen_in
from gaitid.service.lab.evaluation.dataset import read_samples
from gaitid.workers.matching.comparison import MAX_GAP_DEG, Population, Weights, terms_of, view_gap_deg
from gaitid.workers.matching.model import Model

MODEL = Model()
VIEWS_DEG = (0, 36, 54, 72, 90, 144)
KEPT_SHARE = 0.1  # of the pairs of two people, which are far too many
SAME_VIEW_WEIGHT, PLAIN_WEIGHT = 4, 3  # most comparisons are from one camera, with no bag or coat


def walks_of(name: str, people: str, views_deg: Iterable[int] = ()) -> list[Seen]:
    samples = read_samples(
        require_data() / name, people, {}, lambda items, _: iter(items), views_deg=[*views_deg]
    )
    return seen_in(MODEL, list(samples))


def examples(walks: list[Seen], population: Population | None, kept_share: float) -> tuple[np.ndarray, ...]:
    """The terms of each pair, whether it is of one person, the second's number, and how much it counts."""
    rng, rows = np.random.default_rng(0), []
    for a, b in pairs_in(walks):
        is_kept = a.person == b.person or rng.random() < kept_share
        if is_kept and a.summary and b.summary and view_gap_deg(a.summary, b.summary) <= MAX_GAP_DEG:
            whitening = population.whitening_for(MODEL, a.summary, b.summary) if population else None
            weight = (SAME_VIEW_WEIGHT if a.view_deg == b.view_deg else 1) * (
                PLAIN_WEIGHT if b.condition == "nm" else 1
            )
            if whitening or not population:
                rows.append(
                    (
                        terms_of(MODEL, a.summary, b.summary, whitening),
                        a.person == b.person,
                        int(b.person),
                        weight,
                    )
                )
    return tuple(map(np.array, zip(*rows, strict=True)))


def fitted(terms: np.ndarray, is_same: np.ndarray, counts: np.ndarray) -> np.ndarray:
    signs, weights = (
        np.where(is_same, -1, 1),
        counts * np.where(is_same, 1 / counts[is_same].sum(), 1 / counts[~is_same].sum()),
    )
    return minimize(
        lambda each: weights @ np.logaddexp(0, signs * (terms @ each)), np.zeros(terms.shape[1])
    ).x


def fit_error(terms: np.ndarray, is_same: np.ndarray, people: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log ratio's standard deviation over resampled people, as a line in its own size: slope and intercept."""
    rng, (everybody, places) = np.random.default_rng(0), np.unique(people, return_inverse=True)
    draws = rng.multinomial(len(everybody), np.full(len(everybody), 1 / len(everybody)), size=20)
    logs = np.array([terms @ fitted(terms, is_same, weights * counts[places]) for counts in draws])
    return np.polyfit(np.abs(logs.mean(axis=0)), logs.std(axis=0), 1).round(2)


def weights_of(silhouettes: tuple[np.ndarray, ...], video: tuple[np.ndarray, ...]) -> Weights:
    own = fitted(*silhouettes[:2], silhouettes[3])
    scale, shift = fitted(np.c_[video[0] @ own, np.ones(len(video[0]))], video[1], video[3]).round(2).tolist()
    print("slope and intercept of the error:", fit_error(*silhouettes))
    return Weights(tuple(own.round(2).tolist()), scale, shift)


if __name__ == "__main__":
    others, casia = (walks_of("casia-b", people, VIEWS_DEG) for people in ("1-24", "25-50"))
    kth, kth_others = (walks_of("kth", people) for people in ("1-6", "7-12"))
    print("without:", weights_of(examples(others + casia, None, KEPT_SHARE / 2), examples(kth, None, 1)))
    with_casia, with_kth = (population_from(MODEL, each) for each in (others, kth_others))
    print("with:", weights_of(examples(casia, with_casia, KEPT_SHARE), examples(kth, with_kth, 1)))
