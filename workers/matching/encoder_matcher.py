"""The default matcher: the angle between embeddings, helped by the paper's distance and by cadence."""

from collections.abc import Sequence

import numpy as np

from workers.capture.settings import Sensor
from workers.matching.adaptation import fit_whitener, repeatability_of, weighted_sums
from workers.matching.calibration import Calibration
from workers.matching.matcher import Probe
from workers.matching.model import Description, Model
from workers.matching.templates import EncoderTemplate
from workers.vision.silhouette.spectrum import paper_distance
from workers.vision.silhouette.view import folded, off_axis

_ANGLES_DEG = np.arange(0, 91, 15)  # off the camera's axis; a person has a template for each
_VIEW_WIDTH_DEG = 20.0
_OTHER_VIEW_WEIGHT = 0.2  # of a walk from a far view, in a person's template for this one
_COHORT_GAPS_DEG = (10.0, 35.0, 60.0)  # from a walk's view to the nearest that somebody is enrolled from
_SAME_VIEW_DEG, _CLEARLY_NEARER_DEG = (5.0, 10.0), (15.0, 25.0)  # each a ramp
_SHORTLIST = 6
_PAPER_WEIGHT = 1.3
_MAX_PAPER_REACH, _PAPER_REACH_REPEATS = 2.0, 1.6  # the second in distances between one person's walks
_CADENCE_WEIGHTS = (0.0, 0.06, 0.06)  # by cohort: from their own view, people are told apart without it
_CADENCE_SPREAD, _OTHER_PACE_SHARE = 0.04, 0.05
_COMMONNESS_WEIGHTS = (0.0, 1.3, 1.3)  # likewise
_AGREEMENT = 0.15
_MAX_CALIBRATION_WALKS = 200


def template_of(cycles: Sequence[Description]) -> EncoderTemplate:
    is_turning = np.ptp(off_axis([cycle.view_deg for cycle in cycles])) > 45 and len(cycles) > 5
    parts = [cycles[: len(cycles) // 2], cycles[len(cycles) // 2 :]] if is_turning else [cycles]
    return EncoderTemplate(
        *(np.array(column, np.float16) for column in zip(*map(_summary, parts), strict=True))
    )


def rows_of(template: EncoderTemplate) -> list[Description]:
    """Fit to be matched as if they were cycles. They share its memory."""
    columns = (
        template.embeddings,
        template.amplitudes,
        template.views_deg.tolist(),
        template.periods_s.tolist(),
    )
    return [Description(*row) for row in zip(*columns, strict=True)]


class EncoderMatcher:
    sensor: Sensor = "silhouette"

    def __init__(self, model: Model, walks: list[tuple[int, EncoderTemplate]], adapt: bool) -> None:
        owned = [(owner, each) for owner, template in walks for each in rows_of(template)]
        self.people, owners = np.unique([owner for owner, _ in owned], return_inverse=True)
        rows = [each for _, each in owned]
        self._walks: list[list[Description]] = [[] for _ in self.people]
        for owner, each in zip(owners.tolist(), rows, strict=True):
            self._walks[owner].append(each)
        repeats = repeatability_of(self._walks)
        self._paper_reach = min(_MAX_PAPER_REACH, _PAPER_REACH_REPEATS * repeats.paper_distance)
        self._owners, self._views_deg = owners, np.array([each.view_deg for each in rows])
        order = np.argsort(owners, kind="stable")
        self._folded_deg = folded(self._views_deg[order])
        self._first_rows = np.searchsorted(owners[order], np.arange(len(self.people)))
        gaps_deg = np.abs(_ANGLES_DEG[:, None] - off_axis(self._views_deg))

        embeddings = np.array([each.embedding for each in rows], np.float32)
        self._whitener = fit_whitener(embeddings, owners) if adapt else None
        for piece in np.array_split(embeddings, 1 + len(rows) // 1000):  # in place, to spare memory
            piece[:] = self._adapted(piece)
        weights = np.exp(-0.5 * (gaps_deg / _VIEW_WIDTH_DEG) ** 2) + _OTHER_VIEW_WEIGHT
        self._templates = [_unit(weighted_sums(embeddings, owners, row)) for row in weights]
        log_periods = np.log([each.period_s for each in rows])
        self._log_periods = _medians(log_periods, owners)
        crowd = model.crowd if self._whitener is None else model.crowd @ self._whitener
        self._commonness = [_commonness_of(templates, crowd) for templates in self._templates]

        # Strangers score higher against somebody enrolled from their own view, so each cohort has its own scale.
        least_gaps_deg = np.minimum.reduceat(gaps_deg[:, order], self._first_rows, axis=1)
        self._cohort_shares = np.stack(
            [np.interp(least_gaps_deg, _COHORT_GAPS_DEG, own) for own in np.eye(3)], axis=1
        ).astype(np.float32)  # angle, cohort, person
        self._calibrations = self._calibrated(rows, embeddings, _usual_strangers(repeats.cosine))

    def evidence(self, probe: Probe) -> np.ndarray | None:
        if not probe.cycles:
            return None
        walk = _summary(probe.cycles)
        angle = _angle_of(walk.view_deg)
        scores = self._scores(self._templates[angle] @ self._adapted(walk.embedding), walk)
        return (self._cohort_shares[angle] * [each.evidence(scores) for each in self._calibrations]).sum(
            axis=0
        )

    def familiarity(self, probe: Probe) -> np.ndarray | float:
        """For each person, from 0 to 1: whether they are enrolled from this walk's view, when many others are not."""
        if not probe.cycles:
            return 0.0
        gaps_deg = np.abs(self._folded_deg - folded(_middle_view_deg(probe.cycles)))
        gaps_deg = np.minimum.reduceat(gaps_deg, self._first_rows)
        # Views are only estimated, so people who were enrolled alike must not be told apart by theirs.
        nearer_deg = np.quantile(gaps_deg, 0.6, method="higher") - gaps_deg
        return np.interp(gaps_deg, _SAME_VIEW_DEG, (1, 0)) * np.interp(
            nearer_deg, _CLEARLY_NEARER_DEG, (0, 1)
        )

    def _calibrated(
        self, rows: list[Description], embeddings: np.ndarray, usual: Calibration
    ) -> list[Calibration]:
        """For each cohort, from how enrolled walks score against the people who did not walk them."""
        chosen = np.unique(np.linspace(0, len(rows) - 1, _MAX_CALIBRATION_WALKS).astype(int))
        angles = np.array([_angle_of(rows[n].view_deg) for n in chosen])
        chosen, angles = chosen[np.argsort(angles, kind="stable")], np.sort(angles)
        cosines = np.concatenate(
            [embeddings[chosen[angles == a]] @ t.T for a, t in enumerate(self._templates)]
        )
        scores = np.array([self._scores(row, rows[n]) for row, n in zip(cosines, chosen, strict=True)])
        walkers = self._owners[chosen]
        cohorts = self._cohort_shares.argmax(axis=1)[angles]
        cohorts[np.arange(len(chosen)), walkers] = -1
        calibrations = [usual]
        for pairs in (cohorts == cohort for cohort in range(len(_COHORT_GAPS_DEG))):
            people = max(pairs.any(axis=0).sum(), len(np.unique(walkers[pairs.any(axis=1)])))
            calibrations.append(calibrations[-1].refined(scores[pairs], people))
        return calibrations[1:]

    def _scores(self, cosines: np.ndarray, walk: Description) -> np.ndarray:
        # After Fisher's transform, strangers' scores are near normal.
        scores = np.arctanh(np.clip(cosines, -0.999, 0.999))
        # Cadence is the same from every side. Its cost is bounded, as anybody may hurry.
        strays = (self._log_periods - np.log(walk.period_s)) / _CADENCE_SPREAD
        angle = _angle_of(walk.view_deg)
        shares = self._cohort_shares[angle]
        scores += (_CADENCE_WEIGHTS @ shares) * np.log(_OTHER_PACE_SHARE + np.exp(-0.5 * strays**2))
        scores -= (_COMMONNESS_WEIGHTS @ shares) * self._commonness[angle]
        # The closest people also gain by the paper's distance, which is small only from the same view.
        for person in np.argpartition(-scores, min(_SHORTLIST, len(scores) - 1))[:_SHORTLIST]:
            distance = paper_distance(walk.amplitudes, [each.amplitudes for each in self._walks[person]])
            scores[person] += _PAPER_WEIGHT * np.log(np.clip(self._paper_reach / (distance + 1e-6), 1, 4))
        return scores

    def _adapted(self, embeddings: np.ndarray) -> np.ndarray:
        return embeddings if self._whitener is None else _unit(embeddings @ self._whitener)


def _commonness_of(templates: np.ndarray, crowd: np.ndarray) -> np.ndarray:
    """How much more than the rest each template resembles people at large. It would draw their walks from afar."""
    cosines = np.linalg.norm(templates @ crowd.T, axis=1) / np.linalg.norm(crowd)
    return cosines - cosines.mean()


def _usual_strangers(own_cosine: float) -> Calibration:
    """What to expect until the site has enough people to tell, given how alike one person's walks are there."""
    return Calibration(0.4, float(np.interp(own_cosine, (0.75, 0.94), (0.68, 1.0))), 0.07)


def _summary(cycles: Sequence[Description]) -> Description:
    """The middle view and period, and means in which badly segmented cycles count for little."""
    embeddings, amplitudes, _, periods_s = zip(*cycles, strict=True)
    stacked = np.array(embeddings, np.float32)
    weights = np.exp(stacked @ _unit(stacked.sum(axis=0)) / _AGREEMENT)
    return Description(
        _unit(weights @ stacked),
        weights @ np.array(amplitudes, np.float32) / weights.sum(),
        _middle_view_deg(cycles),
        float(np.median(periods_s[len(cycles) // 3 :])),  # the first ones had the least to go on
    )


def _middle_view_deg(cycles: Sequence[Description]) -> float:
    return cycles[np.argsort(off_axis([cycle.view_deg for cycle in cycles]))[len(cycles) // 2]].view_deg


def _medians(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    ordered, counts = values[np.lexsort((values, owners))], np.bincount(owners)
    starts = np.cumsum(counts) - counts
    return ((ordered[starts + counts // 2] + ordered[starts + (counts - 1) // 2]) / 2).astype(np.float32)


def _angle_of(view_deg: float) -> int:
    return round(float(off_axis(view_deg)) / _ANGLES_DEG[1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    """In place."""
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + np.float32(1e-9)
    return vectors
