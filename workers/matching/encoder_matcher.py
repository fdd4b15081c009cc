"""The default matcher: the likeness of embeddings in the space that the site whitens, and of cadences.

Strangers score higher against walks from the probe's own camera and view than against others. So the gallery's walks
are parted into those that are close and those that are distant, and each part is scored against its own cohort.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gaitid.workers.bus.messages import camera_of, is_known
from gaitid.workers.capture.settings import Sensor
from gaitid.workers.common.matrices import unit
from gaitid.workers.matching.enrolled_points import EnrolledPoints
from gaitid.workers.matching.impostors import CENTRED_SPREAD, Comparison, Evidence
from gaitid.workers.matching.likeness import cadence_fit, likeness
from gaitid.workers.matching.model import Description, Model, Summary, summary_of
from gaitid.workers.matching.pairs import Transformation, place_of
from gaitid.workers.matching.site import ScoresKey, SiteStatistics, Whitening
from gaitid.workers.matching.templates import EncoderTemplate, Probe
from gaitid.workers.vision.silhouette.view import folded, off_axis

_TURN_DEG, _TURN_CYCLES = 45.0, 6  # a walk that turns so far, and is so long, gives a row for each half
_VIEW_WIDTH_DEG = 20.0
_OTHER_VIEW_WEIGHT = 0.2  # of a walk from a far view, in a person's mean for this one
_NEAR_AND_FAR_DEG = (14.0, 28.0)  # between a probe's view and people's nearest
_CLEARLY_FURTHER_DEG = 28.0  # views are only estimated, so people who were enrolled alike must not be parted
_FAR_SHARPNESS, _COMMONNESS_WEIGHT = 1.0, 0.15
_WHITENED_GAIN = 200.0
_LEGS_SHARE, _WHITENED_LEGS_SHARE = 0.2, 0.35  # whitening takes out what everybody's legs share at a camera
_MANY_PEOPLE = 6  # among fewer a look-alike is rare, and unwhitened legs mostly add noise
_DISTANT_GAIN = 10.0  # any more drowns the little that two cameras share
# The cosine of two cameras' mean walks: over 0.9 for one view and kind of outline, and under 0.85 at 18 degrees apart.
_ALIKE_CAMERAS = 0.87
_POOLED_SPREAD = 1.12  # impostors spread so many times as wide against somebody whom whitening spares
_NARROW_BLIND_SCALE = 0.9  # about 1.15 where the model's scale is right
_NEAREST_WALK_SHARE = 0.5  # of a score; the rest is from the mean of their walks
_NEAR_CADENCE_WEIGHT, _FAR_CADENCE_WEIGHT = 0.015, 0.03  # at their own camera and view, shapes say more
# In a larger gallery only the likeliest people are scored in full, with a fixed sample of the rest as the cohort.
_SHORTLIST, MAX_SCORED_PEOPLE = 16, 32


class _Part(NamedTuple):
    """Some of the gallery's rows, in the order of their people."""

    rows: np.ndarray
    people: np.ndarray
    starts: np.ndarray  # of each one's rows
    nearness: float  # from 1 if they are enrolled from the probe's view, to 0


class _Space(NamedTuple):
    """How a part and its probe are to be compared."""

    probe: np.ndarray  # centred, like the points
    points: np.ndarray
    whitened: Callable[[np.ndarray], np.ndarray] = lambda points: points
    ignorance: float = 1.0
    spreads: np.ndarray | float = 1.0  # of impostors against each person, over what the model expects
    legs_share: float = _LEGS_SHARE
    cadence_weight: float = _NEAR_CADENCE_WEIGHT


class EncoderMatcher:
    sensor: Sensor = "silhouette"

    def __init__(
        self,
        model: Model,
        walks: Sequence[tuple[int, EncoderTemplate]],
        site: SiteStatistics,
        earlier: EncoderMatcher | None = None,
    ) -> None:
        self._model, self._site = model, site
        self._enrolled: EnrolledPoints = EnrolledPoints(model, walks, earlier._enrolled if earlier else None)
        self.people, self._mean_lengths = self._enrolled.people, np.linalg.norm(self._enrolled.means, axis=1)
        self._cohort = np.unique(np.linspace(0, len(self.people) - 1, MAX_SCORED_PEOPLE).astype(int))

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
            scene=cycles[-1].scene,
        )

    @staticmethod
    def probe_from(model: Model, template: EncoderTemplate) -> Probe:
        rows = zip(template.embeddings, template.views_deg.tolist(), template.periods_s.tolist(), strict=True)
        return Probe(
            [
                Description(
                    embedding.astype(np.float32), np.empty(0), view_deg, period_s, scene=template.scene
                )
                for embedding, view_deg, period_s in rows
            ]
        )

    def evidence(self, probe: Probe, without: int | None = None) -> list[Evidence]:
        if not probe.cycles:
            return []
        walk = summary_of(probe.cycles)
        point, whitening = self._model.point_of(walk), self._site.whitening(walk.scene, walk.view_deg)
        people = self._worth_scoring(point, whitening)
        rows = self._enrolled.rows_of(people[self.people[people] != without])
        is_close = self._are_close(rows, walk)
        close, distant = rows[is_close], rows[~is_close]
        if len(distant) and self._adds_nothing(self._part(distant, walk), close):
            distant = distant[:0]
        is_known_way = np.array([each is not None for each in self._transformations(distant, walk)], bool)
        return [
            compare(walk, point, self._part(own, walk), whitening)
            for own, compare in (
                (close, self._close_evidence),
                (distant[is_known_way], self._transformed_evidence),
                (distant[~is_known_way], self._distant_evidence),
            )
            if len(own)
        ]

    def cohort_for(self, walk: Summary) -> list[np.ndarray]:
        return self._enrolled.people_at(*place_of(walk.scene, walk.view_deg))

    def scores(self, walk: Summary, whitening: Whitening | None) -> np.ndarray:
        """(people,), before any calibration, with every enrolled walk taken as close."""
        part, point = self._part(np.arange(len(self._enrolled.points)), walk), self._model.point_of(walk)
        space = (
            self._whitened(walk, point, part, whitening)
            if whitening
            else _Space(point, self._enrolled.points)
        )
        return self._scores(walk, part, space)

    def _close_evidence(
        self, walk: Summary, point: np.ndarray, part: _Part, whitening: Whitening | None
    ) -> Evidence:
        """A pool is used only as far as it fits these walks."""
        points = self._enrolled.points[part.rows]
        blind = _Space(point, points, legs_share=_LEGS_SHARE if len(part.people) >= _MANY_PEOPLE else 0.0)
        if whitening is None or (whitening.only_centres and not self._is_blind_too_cautious(walk.scene)):
            return self._evidence(walk, part, "blind", [(1.0, blind)])
        near = points[:: len(points) // MAX_SCORED_PEOPLE + 1] if part.nearness else point
        distrust, comparison = whitening.distrust(point, near), self._comparison(part, whitening)
        learnt = (self._centred if whitening.only_centres else self._whitened)(walk, point, part, whitening)
        spaces = [(1 - distrust, learnt), (distrust, blind)]
        return self._evidence(walk, part, "blind" if distrust > 0.5 else comparison, spaces)

    def _distant_evidence(
        self, walk: Summary, point: np.ndarray, part: _Part, whitening: Whitening | None
    ) -> Evidence:
        """Until the probe's camera has a mean, the enrolled walks are moved there by what lessons have shown."""
        enrolled, comparison = self._enrolled, self._comparison(part, whitening)
        if whitening and whitening.knows_mean:
            space = self._centred(walk, point, part, whitening)
            is_alike = unit(enrolled.points[part.rows].mean(axis=0)) @ unit(whitening.mean) > _ALIKE_CAMERAS
            comparison = "far" if part.nearness <= 0.5 else "alike centred" if is_alike else "centred"
            if not whitening.only_centres:
                space = space._replace(whitened=partial(whitening.spread.whitened, gain=_DISTANT_GAIN))
            elif len(part.people) >= _MANY_PEOPLE:
                space = space._replace(whitened=enrolled.whitened)
        else:
            scenes = enrolled.scenes[part.rows].tolist()
            offsets = np.array([enrolled.offset(scene or walk.scene, walk.scene) for scene in scenes])
            space = _Space(point, enrolled.points[part.rows] + offsets)
        # Floors and shadows make legs differ most between cameras.
        space = space._replace(legs_share=0.0, cadence_weight=_FAR_CADENCE_WEIGHT)
        return self._evidence(walk, part, comparison, [(1.0, space)])._replace(is_distant=True)

    def _transformed_evidence(self, walk: Summary, point: np.ndarray, part: _Part, _: object) -> Evidence:
        """Each enrolled walk is turned into what the probe's camera would have seen of it."""
        points, transformations = self._enrolled.points[part.rows], self._transformations(part.rows, walk)
        ways = {id(each): each for each in transformations if each}
        keys = np.array(list(map(id, transformations)))
        for key, each in ways.items():
            points[keys == key] = each.applied(points[keys == key])
        commonest = ways[Counter(keys.tolist()).most_common(1)[0][0]]
        space = _Space(
            commonest.whitened(point - commonest.target_mean),
            commonest.whitened(points),
            ignorance=0.0,
            spreads=1 + part.nearness * (CENTRED_SPREAD - 1),
            legs_share=0.0,
        )
        comparison: Comparison = "centred" if part.nearness > 0.5 else "transformed"
        return self._evidence(walk, part, comparison, [(1.0, space)])._replace(is_distant=True)

    def _transformations(self, rows: np.ndarray, walk: Summary) -> list[Transformation | None]:
        """From each row's camera and view to the probe's."""
        if not self._site.pairs.pools:
            return [None] * len(rows)
        places, target = self._enrolled.places_of(rows), place_of(walk.scene, walk.view_deg)
        return [self._site.pairs.transformation(place, target) for place in places]

    def _is_blind_too_cautious(self, scene: str) -> bool:
        """At its own camera, centring alone gains little. It pays only where the model's scale is far too wide."""
        blind = self._site.latest_scores(ScoresKey("encoder", camera_of(scene), "blind"))
        return 0 < blind.inner_scale < _NARROW_BLIND_SCALE

    def _comparison(self, part: _Part, whitening: Whitening | None) -> Comparison:
        if not (whitening and whitening.knows_mean):
            return "blind"
        if part.nearness <= 0.5:
            return "far"
        return "centred" if whitening.only_centres else "whitened"

    def _whitened(self, walk: Summary, point: np.ndarray, part: _Part, whitening: Whitening) -> _Space:
        """Each enrolled walk is centred as a passer-by from its own view would be."""
        bins_deg, places = np.unique(self._enrolled.bins_deg[part.rows], return_inverse=True)
        centres = np.array(
            [(self._site.whitening(walk.scene, each) or whitening).mean for each in bins_deg.tolist()]
        )
        spread, pooled = self._enrolled.sparing_the_pooled(whitening)
        spreads = np.where(np.isin(part.people, pooled), _POOLED_SPREAD, 1.0)
        points = self._enrolled.points[part.rows] - centres[places]
        whitened = partial(spread.whitened, gain=_WHITENED_GAIN)
        legs_share = float(np.interp(whitening.ignorance, (0, 1), (_WHITENED_LEGS_SHARE, _LEGS_SHARE)))
        return _Space(point - whitening.mean, points, whitened, whitening.ignorance, spreads, legs_share)

    def _centred(self, walk: Summary, point: np.ndarray, part: _Part, whitening: Whitening) -> _Space:
        """Each enrolled walk is centred by its own camera: by its strangers, or else by everybody enrolled there."""
        enrolled = self._enrolled
        places = enrolled.places_of(part.rows)
        centres = {}
        for scene, bin_deg in set(places):
            own = self._site.whitening(scene or walk.scene, bin_deg) or whitening
            crowd, people = enrolled.crowd_at(scene, bin_deg)
            trust = (
                own.ignorance * (people - 1) / (people + 1)
            )  # the mean of a few is largely their own traits
            centres[scene, bin_deg] = own.mean + np.float32(trust) * (crowd - own.mean)
        points = enrolled.points[part.rows] - np.array([centres[place] for place in places])
        return _Space(
            point - whitening.mean, points, ignorance=0.0, spreads=1 + part.nearness * (CENTRED_SPREAD - 1)
        )

    def _evidence(
        self, walk: Summary, part: _Part, comparison: Comparison, spaces: list[tuple[float, _Space]]
    ) -> Evidence:
        """Each space comes with its share."""
        calibration, is_sampled = self._model.calibration, np.isin(part.people, self._cohort)
        z_scores = np.full(len(self.people), np.nan)
        z_scores[part.people] = 0
        for share, space in (each for each in spaces if each[0]):
            scores = self._scores(walk, part, space)
            cohort = scores[is_sampled & (np.arange(len(scores)) != scores.argmax())]
            impostors = calibration.learnt.toward(calibration.blind, space.ignorance)
            z_scores[part.people] += share * impostors.z_of(scores, cohort) / space.spreads
        return Evidence(comparison, z_scores, part.people[is_sampled])

    def _scores(self, walk: Summary, part: _Part, space: _Space) -> np.ndarray:
        """Of the probe's point x, (D,), against each person's rows y, (rows, D), and their view-weighted mean m.

        near  = (L(x, m) + max L(x, y)) / 2      with L the likeness, after whitening
        far   = L(x, m) - commonness             softer, in a space of its own
        score = n near + (1 - n) far + cadence   with n the part's nearness
        """
        enrolled, scores = self._enrolled, np.zeros(len(part.people))
        gaps_deg = off_axis(enrolled.views_deg[part.rows]) - off_axis(walk.view_deg)
        weights = (np.exp(-0.5 * (gaps_deg / _VIEW_WIDTH_DEG) ** 2) + _OTHER_VIEW_WEIGHT).astype(np.float32)
        means = ((part.people[:, None] == enrolled.owners[part.rows]) * weights) @ space.points
        # Whitening by passers-by sharpens what one view shows, and drowns the little that all views share.
        if part.nearness < 1:
            probe, far_means = map(enrolled.across_views, (space.probe, means))
            far = likeness(probe, far_means, _FAR_SHARPNESS) - _COMMONNESS_WEIGHT * _commonness(far_means)
            scores += (1 - part.nearness) * far
        if part.nearness > 0:
            probe, means, points = map(space.whitened, (space.probe, means, space.points))
            to_means = likeness(probe, means, legs_share=space.legs_share)
            to_nearest = np.maximum.reduceat(
                likeness(probe, points, legs_share=space.legs_share), part.starts
            )
            scores += part.nearness * (to_means + _NEAREST_WALK_SHARE * (to_nearest - to_means))
        # Cadence is the same from every side.
        weight = np.interp(part.nearness, (0, 1), (_FAR_CADENCE_WEIGHT, space.cadence_weight))
        return scores + weight * cadence_fit(enrolled.log_periods[part.people] - np.log(walk.period_s))

    def _adds_nothing(self, distant: _Part, close: np.ndarray) -> bool:
        """A far view says little beside a close one, and is one more chance of a false name."""
        return not distant.nearness and bool(np.isin(distant.people, self._enrolled.owners[close]).all())

    def _are_close(self, rows: np.ndarray, walk: Summary) -> np.ndarray:
        """At the probe's camera, of somebody who is enrolled there from as near a view as anybody.

        A walk whose camera is not known is taken to be from the same one.
        """
        scenes, owners = self._enrolled.scenes[rows], self._enrolled.owners[rows]
        is_here = (scenes == walk.scene) | (scenes == "") | (not is_known(walk.scene))
        # Off the camera's axis, as front and back are sometimes mistaken for each other.
        gaps_deg = np.abs(off_axis(self._enrolled.views_deg[rows]) - off_axis(walk.view_deg))
        gaps_deg[~is_here] = np.inf
        return is_here & np.isin(
            owners, owners[gaps_deg < gaps_deg.min(initial=np.inf) + _CLEARLY_FURTHER_DEG]
        )

    def _part(self, rows: np.ndarray, walk: Summary) -> _Part:
        """Its people share one nearness. Their own would differ by chance, and so would the level of their scores."""
        people, starts = np.unique(self._enrolled.owners[rows], return_index=True)
        gaps_deg = np.abs(folded(self._enrolled.views_deg[rows]) - folded(walk.view_deg))
        gap_deg = np.median(np.minimum.reduceat(gaps_deg, starts))
        return _Part(rows, people, starts, float(np.interp(gap_deg, _NEAR_AND_FAR_DEG, (1, 0))))

    def _worth_scoring(self, point: np.ndarray, whitening: Whitening | None) -> np.ndarray:
        if len(self.people) <= len(self._cohort):
            return self._cohort
        probe = whitening.spread.whitened(point - whitening.mean) if whitening else point
        rough = self._enrolled.means @ probe / self._mean_lengths
        return np.union1d(self._cohort, np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST])


def _commonness(means: np.ndarray) -> np.ndarray:
    """How much more than the rest each person resembles the others. From afar, they would draw everybody's walks."""
    cosines = unit(means) @ unit(means).T
    np.fill_diagonal(cosines, 0)
    resemblances = np.sqrt(np.mean(cosines**2, axis=1))
    return resemblances - resemblances.mean()
