"""Who a head trajectory belongs to: a model of how walks vary weighs the evidence, and an SVM ranks the closest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from gaitid.workers.bus.messages import Stride
from gaitid.workers.capture.settings import Sensor
from gaitid.workers.matching.impostors import Evidence
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.templates import HeadTemplate, Probe
from gaitid.workers.vision.head.features import HeadFeatures, features_of
from gaitid.workers.vision.head.strides import joined

SHORTLIST = 4  # one-against-one SVMs grow with the square of the people in them


class Spread(NamedTuple):
    """How one feature varies, in millimetres, or strides in 1000 s. The site's walks refine these."""

    usual: float
    between_people: float
    between_walks: float
    with_pace: float
    in_a_turn: float  # of 30 degrees a stride


_SPREADS = {
    "height": Spread(1680, 85, 4.5, -3, 8),
    "stride": Spread(1350, 110, 35, 45, 120),
    "cadence": Spread(890, 55, 28, 18, 80),
    "bob": Spread(15, 3.5, 1.2, 1.3, 2),
    "sway": Spread(28, 6, 5, -1, 8),
    "sway_phase": Spread(4, 6, 5, 0, 10),
    "surge": Spread(0, 1.7, 1.8, 0, 1),
    "surge_phase": Spread(4, 1.6, 1.8, 0, 1),
    "limp": Spread(0, 2.2, 2, 0, 3),
    "limp_phase": Spread(0, 1.8, 1.6, 0, 2),
    "bob_sharpness": Spread(-1.5, 0.9, 0.6, 0, 0.5),
    "bob_skew": Spread(-0.5, 0.9, 0.6, 0, 0.5),
    "sway_sharpness": Spread(-0.8, 0.7, 0.75, 0, 1),
    "sway_skew": Spread(2, 1, 0.75, 0, 1.2),
    "lopsided_sway": Spread(0, 0.6, 1.1, 0, 2),
    "lopsided_sway_phase": Spread(0, 0.8, 1.1, 0, 1.2),
    "lopsided_bob": Spread(0, 0.45, 0.55, 0, 0.5),
    "lopsided_bob_phase": Spread(0, 0.55, 0.6, 0, 0.7),
}
_USUAL, _BETWEEN, _WITHIN, _PACE, _TURN = np.array(list(_SPREADS.values())).T
# How much the table weighs against the site's own walks: for each feature's size, for how they go together, and so on.
_PRIOR_WALKS_FOR_SIZES, _PRIOR_WALKS, _PRIOR_PEOPLE, _PRIOR_PEOPLE_FOR_CENTRE = 3, 60, 5, 0.2
# Markov's bound is this loose on real heads, once the site's walks have shown how one person's differ; and before.
_SLACK_Z, _FIRST_SLACK_Z = 1.05, 0.5
_TAIL_DEGREES = 40.0  # real walks stray further than a Gaussian allows
_SHOES_MM = 2.5
_LEAST_RATIO = -30.0
_SVM_WEIGHT = 1.0
_MAX_TUNING_PEOPLE = 12


def head_of(strides: Sequence[Stride]) -> HeadTemplate | None:
    """None if they do not hold a whole stride."""
    features = features_of(joined(strides))
    return template_from(features) if features else None


def template_from(features: HeadFeatures) -> HeadTemplate:
    forward, leftward, upward = features.shape_m
    waves = np.array([forward[1], upward[0], upward[3], leftward[2], leftward[1], upward[2]]).view(float)
    basics = [features.height_m, features.stride_m, features.cadence_hz, features.bob_m]
    vector = 1000 * np.r_[basics, leftward[0].imag, leftward[0].real, waves]
    return HeadTemplate(vector, float(features.strides), float(features.turn_deg))


class HeadMatcher:
    sensor: Sensor = "head"

    def __init__(self, model: Model | None, owned: Sequence[tuple[int, HeadTemplate]], *_: object) -> None:
        """With no model it is uncalibrated, which is enough to rank."""
        self._offset = model.calibration.head_offset if model else 0.0
        owners, templates = [owner for owner, _ in owned], [template for _, template in owned]
        self.people, self._owners, self._counts = np.unique(owners, return_inverse=True, return_counts=True)
        walks = np.array([template.features for template in templates]) - _USUAL
        self._means = np.zeros((len(self.people), len(_USUAL)))
        np.add.at(self._means, self._owners, walks / self._counts[self._owners, None])
        strays = walks - self._means[self._owners]
        usual_within, repeats = np.diag(_WITHIN**2) + np.outer(_PACE, _PACE), len(walks) - len(self.people)
        trust = repeats / (repeats + _PRIOR_WALKS_FOR_SIZES)
        # Each tracker has its own noise, so the table's is first scaled to it, feature by feature.
        sizes = np.sqrt(
            1 - trust + trust * np.sum(strays**2, axis=0) / max(repeats, 1) / usual_within.diagonal()
        )
        usual_within *= np.outer(sizes, sizes)
        self._within = (_PRIOR_WALKS * usual_within + strays.T @ strays) / (_PRIOR_WALKS + repeats)
        self._slack_z = _FIRST_SLACK_Z + trust * (_SLACK_Z - _FIRST_SLACK_Z) if model else 0.0
        self._within[0, 0] += _SHOES_MM**2  # enrolment walks are mostly of one day
        # Strangers resemble the people at the site: its floor, its tracker and its population shift them all.
        self._centre = self._means.sum(axis=0) / (len(self.people) + _PRIOR_PEOPLE_FOR_CENTRE)
        apart = self._means - self._centre
        self._between = (_PRIOR_PEOPLE * np.diag(_BETWEEN**2) + apart.T @ apart) / (
            _PRIOR_PEOPLE + len(self.people)
        )
        self._whitener = np.linalg.inv(np.linalg.cholesky(self._within)).T
        self._walks = walks @ self._whitener
        self._svm_settings = self._tuned()

    @staticmethod
    def template_of(model: Model, probe: Probe) -> HeadTemplate | None:
        return probe.head

    @staticmethod
    def probe_from(model: Model, template: HeadTemplate) -> Probe:
        return Probe(head=template)

    def evidence(self, probe: Probe, without: int | None = None) -> list[Evidence]:
        is_other = self.people != without
        if probe.head is None or not is_other.any():
            return []
        ratios, turning = self._ratios(probe.head)
        walk = (probe.head.features - _USUAL) @ self._whitener
        ratios = self._reranked(np.where(is_other, ratios, -np.inf), walk, _SVM_WEIGHT / (1 + 4 * turning))
        # An impostor reaches a likelihood ratio R at most once in R tries (Markov's inequality).
        bounds = -ndtri_exp(-np.logaddexp(0, np.maximum(ratios - self._offset, _LEAST_RATIO)))
        return [
            Evidence("blind", np.where(is_other, bounds + self._slack_z, np.nan), np.flatnonzero(is_other))
        ]

    def _ratios(self, head: HeadTemplate) -> tuple[np.ndarray, float]:
        """(people,) log likelihood ratios against the crowd, and how sharply the walk turns.

        With W and B the covariances within and between people, and n walks whose mean is m:
        T = B (B + W / n)^-1, and the ratio is of t(x; c + T (m - c), W + T W / n) to t(x; c, W + B).
        """
        walk, strides, turn_deg = head.features - _USUAL, head.strides, head.turn_deg
        turning = (max(turn_deg - 6, 0) / 30) ** 2
        noise = self._within * (0.9 + 0.2 / strides) + np.diag(turning * _TURN**2)
        ratios = np.empty(len(self.people))
        for count in np.unique(np.minimum(self._counts, 8)):
            # With few walks, a person's true mean is uncertain and probably nearer the crowd's.
            chosen = np.minimum(self._counts, 8) == count
            trust = self._between @ np.linalg.inv(self._between + self._within / count)
            expected = self._centre + (self._means[chosen] - self._centre) @ trust.T
            ratios[chosen] = _log_density(walk - expected, noise + trust @ self._within / count)
        return ratios - _log_density((walk - self._centre)[None], noise + self._between), turning

    def _reranked(self, ratios: np.ndarray, walk: np.ndarray, weight: float) -> np.ndarray:
        """Those whom the SVM does not choose lose evidence. It never adds any, as it cannot say "nobody"."""
        shortlist = np.sort(np.argsort(-ratios)[:SHORTLIST])
        shortlist = shortlist[ratios[shortlist] > ratios.max() - 3 * weight]
        if len(shortlist) > 1:
            from sklearn.svm import SVC

            rows = np.isin(self._owners, shortlist)
            svm = SVC(kernel="rbf", class_weight="balanced", **self._svm_settings)
            chosen = svm.fit(self._walks[rows], self._owners[rows]).predict(walk[None])[0]
            ratios[shortlist[shortlist != chosen]] -= weight
        return ratios

    def _tuned(self) -> dict[str, float]:
        """C and gamma by cross-validation, on people of similar height, as a shortlist's are."""
        from sklearn.svm import SVC

        ranked = [person for person in np.argsort(self._means[:, 0]) if self._counts[person] >= 3]
        first = max(0, (len(ranked) - _MAX_TUNING_PEOPLE) // 2)
        chosen = [
            np.flatnonzero(self._owners == person)[:12]
            for person in ranked[first : first + _MAX_TUNING_PEOPLE]
        ]
        choices = [{"C": c, "gamma": gamma} for gamma in (0.01, 0.003, 0.03) for c in (3.0, 30.0)]
        if len(chosen) < 2:
            return choices[0]
        rows = np.concatenate(chosen)
        walks, owners, folds = self._walks[rows], self._owners[rows], np.arange(len(rows)) % 3

        def right(settings: dict[str, float], held_out: np.ndarray) -> int:
            svm = SVC(kernel="rbf", **settings).fit(walks[~held_out], owners[~held_out])
            return int((svm.predict(walks[held_out]) == owners[held_out]).sum())

        return max(choices, key=lambda settings: sum(right(settings, folds == fold) for fold in range(3)))


def _log_density(offsets: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Student's t along each whitened axis, less its constant, so that one odd feature cannot decide."""
    root = np.linalg.cholesky(covariance)
    whitened = offsets @ np.linalg.inv(root).T
    return (
        -(_TAIL_DEGREES + 1) / 2 * np.log1p(whitened**2 / _TAIL_DEGREES).sum(axis=1)
        - np.log(root.diagonal()).sum()
    )
