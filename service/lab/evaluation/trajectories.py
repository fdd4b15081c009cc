"""Jia's protocol and table of feature sets, and our gallery under the same protocol."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.head_matcher import HeadMatcher, template_from
from gaitid.workers.matching.templates import Probe
from gaitid.workers.vision.head.features import HeadFeatures

_HEIGHT, _SWING = ["height_m", "bob_m"], ["sway_mean_m", "sway_m", "swing_deg"]
_SPEED, _CADENCE = ["stride_m", "speed_m_s"], ["stride_m", "cadence_hz"]
# Each set's features, and the percentage that the paper reports for 45 real people.
FEATURE_SETS = {
    "HMS": (["height_m"], 32.5),
    "HPS": (_HEIGHT, 52.4),
    "SPS": (_CADENCE, 18.1),
    "HFS1": (_HEIGHT + _SPEED, 83.1),
    "HFS2": (_HEIGHT + _CADENCE, 84.3),
    "SFS": (_SWING, 21.0),
    "SSPS1": (_SWING + _SPEED, 50.3),
    "SSPS2": (_SWING + _CADENCE, 53.8),
    "HSS1": (_HEIGHT + _SPEED + _SWING, 88.9),
    "HSS2": (_HEIGHT + _CADENCE + _SWING, 88.9),
}
OURS = "gaitid"
_GRID = {"svc__C": [4.0, 64.0, 1024.0], "svc__gamma": [0.125, 1.0, 8.0]}


def evaluate(
    walks: Sequence[tuple[str, HeadFeatures | None]],
    repeats: int,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> dict[str, Any]:
    """Hold out one random walk of each person, again and again. A walk with no features is an error."""
    names, owners = np.unique([name for name, _ in walks], return_inverse=True)
    usable = np.array([features is not None for _, features in walks])
    if len(names) < 2 or np.bincount(owners[usable], minlength=len(names)).min() < 3:
        raise InputError("the protocol needs two people or more, each with three usable walks or more")
    rng = np.random.default_rng(0)
    held_out = [
        np.array([rng.choice(np.flatnonzero(owners == n)) for n in range(len(names))]) for _ in range(repeats)
    ]
    stand_in = next(features for _, features in walks if features)
    found = [features or stand_in for _, features in walks]

    def percent(feature_set: str) -> float:
        classify: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
        if feature_set == OURS:
            table, classify = np.array(list(map(template_from, found)), object), _by_gallery
        else:
            table = np.array(
                [[getattr(each, name) for name in FEATURE_SETS[feature_set][0]] for each in found]
            )
            classify = _by_svm()
        right = 0
        for probes in held_out:
            training = usable & ~np.isin(np.arange(len(walks)), probes)
            right += (
                (classify(table[training], owners[training], table[probes]) == owners[probes])
                & usable[probes]
            ).sum()
        return round(100 * float(right) / (repeats * len(names)), 1)

    rank1 = {feature_set: percent(feature_set) for feature_set in progress([*FEATURE_SETS, OURS])}
    return {"people": len(names), "walks": len(walks), "unusable": int((~usable).sum()), "rank1": rank1}


def _by_gallery(table: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    matcher = HeadMatcher(None, list(zip(owners, table, strict=True)))
    return matcher.people[[matcher.evidence(Probe(head=head))[0].z_scores.argmax() for head in probes]]


def _by_svm() -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """LIBSVM on scaled features. C and gamma are tuned once, on the first repeat's training walks."""
    model, tuned = make_pipeline(MinMaxScaler((-1, 1)), SVC(kernel="rbf")), False

    def classify(table: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
        nonlocal tuned
        if not tuned:
            folds = StratifiedKFold(min(3, np.bincount(owners).min()))
            model.set_params(**GridSearchCV(model, _GRID, cv=folds).fit(table, owners).best_params_)
            tuned = True
        return np.asarray(model.fit(table, owners).predict(probes))

    return classify
