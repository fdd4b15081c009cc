"""The default matcher: the likeness of embeddings in the space that the site whitens, and of cadences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gaitid.workers.capture.settings import Sensor
from gaitid.workers.common.matrices import unit
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model, Summary, summary_of
from gaitid.workers.matching.site import VIEW_STEP_DEG, SiteStatistics, Whitening
from gaitid.workers.matching.templates import EncoderTemplate, Probe
from gaitid.workers.vision.silhouette.view import folded, off_axis

_TURN_DEG, _TURN_CYCLES = 45.0, 6  # a walk that turns so far, and is so long, gives a row for each half
_VIEW_WIDTH_DEG = 20.0
_OTHER_VIEW_WEIGHT = 0.2  # of a walk from a far view, in a person's mean for this one
_NEAR_AND_FAR_DEG = (14.0, 28.0)  # between a probe's view and a person's nearest
_FAR_SHARPNESS = 1.0
_NEAREST_WALK_SHARE = 0.5  # of a score; the rest is from the mean of their walks
_CADENCE_WEIGHT, _CADENCE_SPREAD, _OTHER_PACE_SHARE = 0.03, 0.04, 0.1
# In a larger gallery only the likeliest people are scored in full, with a fixed sample of the rest as the cohort.
_SHORTLIST, _COHORT = 16, 32
_ROWS_AT_ONCE = 2000  # to spare memory


class Scores(NamedTuple):
    own: np.ndarray  # for each person; the lowest of the rest for those who were not scored in full
    cohort: np.ndarray
    ignorance: float


class EncoderMatcher:
    sensor: Sensor = "silhouette"

    def __init__(
        self,
        model: Model,
        walks: Sequence[tuple[int, EncoderTemplate]],
        site: SiteStatistics,
        earlier: "EncoderMatcher | None" = None,
    ) -> None:
        self._model, self._site = model, site
        walks = sorted(walks, key=lambda each: each[0])
        owners = np.repeat([owner for owner, _ in walks], [len(template.views_deg) for _, template in walks])
        self.people, self._starts, self._counts = np.unique(owners, return_index=True, return_counts=True)
        self._views_deg = np.concatenate([template.views_deg for _, template in walks])
        self._bins = np.rint(folded(self._views_deg) / VIEW_STEP_DEG).astype(int)
        log_periods = np.log(np.concatenate([template.periods_s for _, template in walks]))
        self._log_periods = np.add.reduceat(log_periods, self._starts) / self._counts
        self._templates = [template for _, template in walks]
        self._points = self._points_after(earlier)
        self._cohort = np.unique(np.linspace(0, len(self.people) - 1, _COHORT).astype(int))
        rows = np.arange(len(owners))
        membership = csr_array((np.ones(len(rows), np.float32), rows, np.append(self._starts, len(rows))))
        self._means = unit(membership @ self._points)

    @staticmethod
    def template_of(model: Model, probe: Probe) -> EncoderTemplate | None:
        if not (cycles := probe.cycles):
            return None
        turn_deg, half = np.ptp(off_axis([cycle.view_deg for cycle in cycles])), len(cycles) // 2
        is_turning = turn_deg > _TURN_DEG and len(cycles) >= _TURN_CYCLES
        rows = [summary_of(part) for part in ([cycles[:half], cycles[half:]] if is_turning else [cycles])]
        return EncoderTemplate(
            embeddings=np.array([row.embedding for row in rows], np.float16),
            views_deg=np.array([row.view_deg for row in rows], np.float32),
            periods_s=np.array([row.period_s for row in rows], np.float32),
        )

    def evidence(self, probe: Probe) -> np.ndarray | None:
        if not probe.cycles:
            return None
        walk = summary_of(probe.cycles)
        whitening = self._site.whitening(walk.scene, walk.view_deg)
        distrust = self._distrust(walk, whitening) if whitening else 1.0
        shares = ((1 - distrust, whitening), (distrust, None))
        return np.sum([share * self._z_scores(walk, each) for share, each in shares if share], axis=0)

    def scores(self, walk: Summary, whitening: Whitening | None) -> Scores:
        """Of the walk's point x, (D,), against each person's rows y, (rows, D), and their view-weighted mean m.

        near  = (L(x, m) + max L(x, y)) / 2      centred and whitened, with L the likeness
        far   = L(x, m)                          only centred, and with a softer maximum
        score = n near + (1 - n) far + cadence   n falls from 1 to 0 as their nearest view gets further
        """
        point = self._model.point_of(walk)
        point = point - whitening.mean if whitening else point
        chosen = self._worth_scoring(point, whitening)
        counts = self._counts[chosen]
        starts = np.cumsum(counts) - counts
        rows = np.arange(counts.sum()) + np.repeat(self._starts[chosen] - starts, counts)
        points, views_deg = self._points[rows], self._views_deg[rows]
        if whitening:
            points = points - self._site_means(walk.scene, self._bins[rows])

        gaps_deg = off_axis(views_deg) - off_axis(walk.view_deg)
        weights = (np.exp(-0.5 * (gaps_deg / _VIEW_WIDTH_DEG) ** 2) + _OTHER_VIEW_WEIGHT).astype(np.float32)
        means = np.add.reduceat(points * weights[:, None], starts)
        # Whitening sharpens what one view shows, and drowns the little that all views share.
        least_gaps_deg = np.minimum.reduceat(np.abs(folded(views_deg) - folded(walk.view_deg)), starts)
        nearness = np.interp(least_gaps_deg, _NEAR_AND_FAR_DEG, (1, 0))
        scored = np.zeros(len(chosen))
        if nearness.min() < 1:
            scored += (1 - nearness) * likeness(point, means, _FAR_SHARPNESS)
        if nearness.max() > 0:
            if whitening:
                point, means, points = map(whitening.whitened, (point, means, points))
            to_means = likeness(point, means)
            to_nearest = np.maximum.reduceat(likeness(point, points), starts)
            scored += nearness * (to_means + _NEAREST_WALK_SHARE * (to_nearest - to_means))
        # Cadence is the same from every side. Its cost is bounded, as anybody may hurry.
        strays = (self._log_periods[chosen] - np.log(walk.period_s)) / _CADENCE_SPREAD
        scored += _CADENCE_WEIGHT * np.log(
            _OTHER_PACE_SHARE + (1 - _OTHER_PACE_SHARE) * np.exp(-0.5 * strays**2)
        )

        own = np.full(len(self.people), scored.min())
        own[chosen] = scored
        cohort = own[self._cohort[self._cohort != own.argmax()]]
        return Scores(own, cohort, whitening.ignorance if whitening else 1.0)

    def _z_scores(self, walk: Summary, whitening: Whitening | None) -> np.ndarray:
        calibration, scores = self._model.calibration, self.scores(walk, whitening)
        return calibration.learnt.toward(calibration.blind, scores.ignorance).z_of(scores.own, scores.cohort)

    def _distrust(self, walk: Summary, whitening: Whitening) -> float:
        """By some of the enrolled walks from its view, or else by the probe alone."""
        point = self._model.point_of(walk)
        near = np.flatnonzero(np.abs(folded(self._views_deg) - folded(walk.view_deg)) < _NEAR_AND_FAR_DEG[1])
        return whitening.distrust(
            point, self._points[near[:: len(near) // _COHORT + 1]] if len(near) else point
        )

    def _rows(self) -> list[tuple[int, int]]:
        """Which template each row is of, and its place there."""
        return [(id(each), place) for each in self._templates for place in range(len(each.views_deg))]

    def _points_after(self, earlier: "EncoderMatcher | None") -> np.ndarray:
        known = {row: number for number, row in enumerate(earlier._rows())} if earlier else {}
        sources = np.array([known.get(row, -1) for row in self._rows()])
        embeddings = [row for each in self._templates for row in each.embeddings]
        points = (
            earlier._points[sources] if earlier else np.empty((len(sources), len(embeddings[0])), np.float32)
        )
        new = np.flatnonzero(sources < 0)
        for first in range(0, len(new), _ROWS_AT_ONCE):
            rows = new[first : first + _ROWS_AT_ONCE]
            points[rows] = self._model.prior.points_of(
                np.array([embeddings[row] for row in rows]), self._views_deg[rows]
            )
        return points

    def _worth_scoring(self, point: np.ndarray, whitening: Whitening | None) -> np.ndarray:
        if len(self.people) <= len(self._cohort):
            return self._cohort
        rough = self._means @ (whitening.whitened(point) if whitening else point)
        return np.union1d(self._cohort, np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST])

    def _site_means(self, scene: str, bins: np.ndarray) -> np.ndarray:
        """An enrolled walk is centred as a passer-by from its own view would be."""
        present, places = np.unique(bins, return_inverse=True)
        whitenings = [self._site.whitening(scene, VIEW_STEP_DEG * each) for each in present.tolist()]
        return np.array([each.mean for each in whitenings if each])[places]
