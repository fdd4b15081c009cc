"""Rates with their intervals, and the curves of a set of trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats


def rate(people: Sequence[str], hits: Sequence[bool]) -> dict[str, Any]:
    """A percentage, with a 95% interval that counts people, not walks, as independent."""
    if not len(hits):
        return {"count": 0, "of": 0, "percent": None, "interval": None}
    _, owners = np.unique(people, return_inverse=True)
    counts, totals = np.bincount(owners, hits), np.bincount(owners)
    draws = np.random.default_rng(0).integers(len(totals), size=(1000, len(totals)))
    low, high = np.percentile(counts[draws].sum(axis=1) / totals[draws].sum(axis=1), [2.5, 97.5])
    # Resampling sees no doubt where nothing went wrong, so the interval is never narrower than the walks' own.
    exact = stats.binomtest(int(counts.sum()), len(hits)).proportion_ci()
    interval = [round(100 * float(bound), 1) for bound in (min(low, exact.low), max(high, exact.high))]
    return {
        "count": int(counts.sum()),
        "of": len(hits),
        "percent": round(100 * float(np.mean(hits)), 1),
        "interval": interval,
    }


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
