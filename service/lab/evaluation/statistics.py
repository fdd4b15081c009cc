"""Rates with their intervals, and the curves of a set of trials."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import stats

_RESAMPLINGS = 1000


class Tally:
    """Trials that succeeded or failed. A walk may be tried many times, against different galleries."""

    def __init__(self) -> None:
        self._hits, self._trials = Counter[str](), Counter[str]()  # by person
        self._walks: set[Hashable] = set()

    def add(self, person: str, walk: Hashable, is_hit: bool) -> None:
        self._hits[person] += int(is_hit)
        self._trials[person] += 1
        self._walks.add(walk)

    def rate(self) -> dict[str, Any]:
        """A percentage, with a 95% interval from resampling people."""
        hits, trials = (
            np.array([own[person] for person in self._trials]) for own in (self._hits, self._trials)
        )
        sizes = {
            "count": int(hits.sum()),
            "of": int(trials.sum()),
            "walks": len(self._walks),
            "people": len(trials),
        }
        if not len(trials):
            return sizes | {"percent": None, "interval": None}
        share = hits.sum() / trials.sum()
        draws = np.random.default_rng(0).integers(len(trials), size=(_RESAMPLINGS, len(trials)))
        low, high = np.percentile(hits[draws].sum(axis=1) / trials[draws].sum(axis=1), [2.5, 97.5])
        # Resampling sees no doubt where nothing went wrong, so it is widened to that of the distinct walks.
        exact = stats.binomtest(round(share * len(self._walks)), len(self._walks)).proportion_ci()
        interval = [round(100 * float(bound), 1) for bound in (min(low, exact.low), max(high, exact.high))]
        return sizes | {"percent": round(100 * float(share), 1), "interval": interval}


def in_words(rate: dict[str, Any]) -> str | None:
    return "{percent} {interval} of {walks} walks".format(**rate) if rate["of"] else None


def curves(genuine: Sequence[float], impostor: Sequence[float], ranks: Sequence[float]) -> dict[str, Any]:
    """CMC, DET, and the verification rate at 10% false alarms. A failure has no rank and the lowest score."""
    if not len(genuine) or not len(impostor):
        return {"cmc": [], "det": [], "verification": None}
    false_alarms = np.geomspace(max(1e-4, 1 / len(impostor)), 0.5, 40)
    *misses, at_ten = (
        np.mean(np.less_equal(genuine, t)) for t in np.quantile(impostor, 1 - np.r_[false_alarms, 0.1])
    )
    return {
        "cmc": [round(100 * float(np.mean(np.less_equal(ranks, rank))), 1) for rank in range(1, 11)],
        "det": (100 * np.c_[false_alarms, misses]).round(3).tolist(),
        "verification": round(100 * float(1 - at_ten), 1),
    }
