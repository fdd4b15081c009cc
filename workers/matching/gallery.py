"""Everybody who is enrolled, and the decision: whether the evidence from every sensor adds up to a name."""

import decimal
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from gaitid.workers.bus.events import CORRECTED, TOO_CLOSE, TOO_WEAK, Candidate, Withheld
from gaitid.workers.capture.settings import Sensor
from gaitid.workers.matching.encoder_matcher import MAX_SCORED_PEOPLE, EncoderMatcher
from gaitid.workers.matching.impostors import (
    CREDITED_MARGIN_Z,
    MIN_STANDOUT_PEOPLE,
    Evidence,
    ImpostorSums,
    Scale,
    estimated_scales,
    scale_of,
)
from gaitid.workers.matching.model import Summary
from gaitid.workers.matching.site import ScoresKey, SiteStatistics
from gaitid.workers.matching.templater import MATCHERS, Matcher, Templater
from gaitid.workers.matching.templates import Probe, Templates

MAX_CANDIDATES = 5
MIN_LEAD = 0.5  # in z, over the runner-up: near the threshold, about seven times the odds
SENSORS = ("silhouette", "head")
# How far an impostor's z-scores agree: from two rigs that see the same head, and from body and head.
_RIGS_CORRELATION, _SENSORS_CORRELATION = 0.9, 0.2
# The mean of many passes has no noise to hide a look-alike, so impostors spread this much wider.
_POOLED_SPREAD = 0.12
_MATCHERS_CORRELATION = 1.0  # on the same cycles, so the safe assumption is that they agree wholly
_CHANCES_BY_PARTS = np.array(
    [1, 1, 1.5, 2.5]
)  # of a false name, against somebody whose walks are in so many parts
_CROSS_WALKS = 48
_SCORE_DIGITS = decimal.Context(5, decimal.ROUND_DOWN)  # so that no score is shown as enough when it is not

EnrolledWalk = tuple[str, Templates]  # with its person's id


class CounterExample(NamedTuple):
    """A walk of somebody who was taken for this person."""

    person: str
    lesson_id: int  # the same for one walker's body and head
    templates: Templates


class RawEvidence(NamedTuple):
    """One matcher's, before the site's scale."""

    key: ScoresKey
    people: np.ndarray  # their numbers
    evidence: Evidence


@dataclass
class Match:
    candidates: list[Candidate]
    person: str | None = None  # the best, if sure enough
    withheld: Withheld | None = TOO_WEAK
    evidence: float = -math.inf
    sensor_scores: dict[str, float] = field(default_factory=dict)  # for the best candidate
    z_scores: dict[str, float] = field(default_factory=dict)  # of the candidates

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None


class Gallery:
    """People are known here by their ids alone."""

    def __init__(
        self,
        templater: Templater,
        walks: Iterable[EnrolledWalk],
        site: SiteStatistics | None = None,
        counter_examples: Iterable[CounterExample] = (),
        earlier: Gallery | None = None,
    ) -> None:
        """An `earlier` one, of the same model, spares the work on the templates that it shares."""
        self.model, self._false_name_rate = templater.model, templater.settings.false_name_rate
        self.site = site if site is not None and templater.settings.adapt else SiteStatistics()
        self._numbers: dict[str, int] = {}
        self._owned: dict[str, list[tuple[int, Any]]] = defaultdict(list)  # by matcher
        contests: dict[str, list[EnrolledWalk]] = defaultdict(list)
        for each in counter_examples:
            contests[each.person].append((str(each.lesson_id), each.templates))
        for person, templates in walks:
            number = self._numbers.setdefault(person, len(self._numbers))
            if person in contests:
                contests[person].insert(0, ("", templates))
            for name, template in templates.items():
                self._owned[name].append((number, template))
        self.people = list(self._numbers)
        # A gallery apart for each: one person's counter-example may be another's own walk, and so no fair cohort.
        self._contests = {
            person: Gallery(templater, own, site)
            for person, own in contests.items()
            if person in self._numbers
        }
        self._withdrawn: list[int] = []
        former: dict[str, Any] = earlier._matchers if earlier else {}
        self._matchers: dict[str, Matcher] = {
            name: matcher(self.model, self._owned[name], self.site, former.get(name))
            for name, matcher in templater.matchers.items()
            if name in self._owned
        }

    def current_people(self) -> Collection[str]:
        return self._numbers.keys()

    def withdraw(self, people: Iterable[str]) -> None:
        """They are removed or expired, and so no longer matched, though the next gallery is still being fitted."""
        self._withdrawn += [self._numbers.pop(person) for person in people]

    def views_of(self, person: str) -> np.ndarray:
        """The views, in degrees, from which somebody is enrolled for the encoder."""
        own = [
            each.views_deg for number, each in self._owned["encoder"] if number == self._numbers.get(person)
        ]
        return np.concatenate([np.empty(0), *own])

    def cohort_for(self, walk: Summary) -> list[np.ndarray]:
        """Some people's points from the walk's own camera and view."""
        matcher = self._matchers.get("encoder")
        return matcher.cohort_for(walk) if isinstance(matcher, EncoderMatcher) else []

    def raw_evidence(self, probe: Probe, matchers: Collection[str] = MATCHERS) -> Iterator[RawEvidence]:
        for name, matcher in self._matchers.items():
            for evidence in matcher.evidence(probe) if name in matchers else ():
                yield RawEvidence(ScoresKey(name, probe.camera, evidence.case), matcher.people, evidence)

    def cross_evidence(self, name: str, most_walks: int) -> Iterator[tuple[int, Evidence]]:
        """Some of a matcher's enrolled walks, each with its person's number, against everybody else."""
        matcher, owned = self._matchers[name], self._owned[name]
        for number, template in owned[:: math.ceil(len(owned) / most_walks)]:
            for evidence in matcher.evidence(matcher.probe_from(self.model, template), without=number):
                yield number, evidence

    @cached_property
    def cross_sums(self) -> dict[str, ImpostorSums]:
        """By matcher: what the enrolled score against each other. It takes as long as some dozens of decisions."""
        sums = dict.fromkeys(self._matchers, ImpostorSums())
        for name in sums:
            for _, evidence in self.cross_evidence(name, _CROSS_WALKS):
                sums[name] += ImpostorSums.of(evidence.z_scores[evidence.sample])
        return sums

    @property
    def matchers(self) -> Collection[str]:
        """Those that somebody has a template for."""
        return self._matchers.keys()

    @property
    def can_pool(self) -> bool:
        """Whether a mean of passes can be matched. The VTM needs each cycle."""
        return "vtm" not in self._matchers

    def people_of(self, matcher: str) -> np.ndarray:
        """The numbers of those who have its templates."""
        return self._matchers[matcher].people

    def scale(self, key: ScoresKey) -> Scale:
        people, sensor = len(self.people_of(key.matcher)), self._matchers[key.matcher].sensor
        return scale_of(key.case, sensor, people, self.cross_sums[key.matcher], self.site.latest_scores(key))

    def stranger_rates(self, key: ScoresKey, sums: ImpostorSums) -> np.ndarray:
        """The share of strangers' walks named where these are the impostor scores, and a 95% interval: (3,)."""
        people, scale = len(self.people_of(key.matcher)), self.scale(key)
        needed = estimated_scales(key.case, people, self.cross_sums[key.matcher], sums)
        threshold_z = self.threshold(people) + min(scale.margin_z, CREDITED_MARGIN_Z)
        return -np.expm1(people * log_ndtr(threshold_z * scale.factor / needed))

    def threshold(self, chances: float) -> float:
        """The z-score that a name needs."""
        return float(ndtri((1 - self._false_name_rate) ** (1 / chances)))

    def evidence_by_matcher(self, probes: Sequence[Probe]) -> dict[str, np.ndarray]:
        """(people,) z-scores from one probe for each camera. NaN for whoever has no template of that matcher."""
        evidence = {}
        for name, matcher in self._matchers.items():
            seen = [(each, parts) for each in probes if (parts := list(self.raw_evidence(each, [name])))]
            if seen:
                by_camera = [
                    self._calibrated(parts, is_summed=len(seen) > 1)
                    / (1 + _POOLED_SPREAD * (1 - 1 / each.passes))
                    for each, parts in seen
                ]
                correlation = self._correlation([each for each, _ in seen], matcher.sensor)
                evidence[name] = np.full(len(self.people), np.nan)
                evidence[name][matcher.people] = _combined(np.array(by_camera), correlation)
        return evidence

    def evidence(self, probes: Sequence[Probe]) -> np.ndarray:
        """(2, people) z-scores: from silhouettes and from the head. NaN where either side lacks that sensor."""
        by_matcher = self.evidence_by_matcher(probes)
        by_sensor = np.full((len(SENSORS), len(self.people)), np.nan)
        for row, sensor in zip(by_sensor, SENSORS, strict=True):
            if own := [each for name, each in by_matcher.items() if self._matchers[name].sensor == sensor]:
                row[:] = _combined(np.array(own), _MATCHERS_CORRELATION)
        return by_sensor

    def evidence_for(self, person: str | None, probes: Sequence[Probe]) -> float | None:
        """As a z-score. None if that person has no walk from these sensors."""
        if person not in self._numbers:
            return None
        z_score = _combined(self.evidence(probes), _SENSORS_CORRELATION)[self._numbers[person]]
        return float(z_score) if np.isfinite(z_score) else None

    def lead_of(self, person: str, probes: Sequence[Probe]) -> float:
        """Over the other people, in their standard deviations, and so whatever the scale.

        Against few, it is the z-score itself. It is 0 unless the person ranks first.
        """
        total = _combined(self.evidence(probes), _SENSORS_CORRELATION)
        if person not in self._numbers or not total[self._numbers[person]] >= np.nanmax(
            total, initial=-np.inf
        ):
            return 0.0
        own, others = total[self._numbers[person]], np.sort(total[np.isfinite(total)])[:-1]
        if not MIN_STANDOUT_PEOPLE <= len(others) + 1 <= MAX_SCORED_PEOPLE:
            return float(own)
        return float((own - others.mean()) / others.std(ddof=1))

    def match(self, probes: Sequence[Probe], looks: float = 1, excluding: str | None = None) -> Match:
        """A name needs a score, Phi(z)^(people x looks), of 1 - false_name_rate.

        Each further look at a walker, like each further person enrolled, is another chance of a false name.
        """
        by_sensor = self.evidence(probes)
        by_sensor[:, self._withdrawn] = np.nan
        if excluding in self._numbers:
            by_sensor[:, self._numbers[excluding]] = np.nan
        total = _combined(by_sensor, _SENSORS_CORRELATION)
        known = np.flatnonzero(np.isfinite(total))
        if not len(known):
            return Match([])
        highest = known[np.argpartition(-total[known], min(MAX_CANDIDATES, len(known)) - 1)[:MAX_CANDIDATES]]
        ranked, chances = highest[np.argsort(-total[highest])], len(known) * looks
        best, own = total[ranked[0]], zip(SENSORS, by_sensor[:, ranked[0]], strict=True)
        match = Match(
            [Candidate(self.people[number], _score(total[number], chances)) for number in ranked],
            evidence=float(best),
            sensor_scores={sensor: _score(z, chances) for sensor, z in own if np.isfinite(z)},
            z_scores={self.people[number]: float(total[number]) for number in ranked},
        )
        if best >= self.threshold(chances):
            if len(ranked) > 1 and best - total[ranked[1]] < MIN_LEAD:
                match.withheld = TOO_CLOSE
            elif self.is_corrected(self.people[ranked[0]], probes):
                match.withheld = CORRECTED
            else:
                match.person, match.withheld = self.people[ranked[0]], None
        return match

    def is_corrected(self, person: str, probes: Sequence[Probe]) -> bool:
        """Whether the walker is more like somebody who was marked as not this person than like the person."""
        if person not in self._contests:
            return False
        by_sensor = self._contests[person].evidence(probes)
        return bool((np.nansum(by_sensor[:, 1:] - by_sensor[:, :1], axis=0) > 0).any())

    def _correlation(self, probes: list[Probe], sensor: Sensor) -> float:
        """The mean, over each two of them."""
        if sensor == "head" or len(probes) < 2:
            return _RIGS_CORRELATION
        correlations = [
            self.site.pairs.correlation((a.camera, b.camera), (a.cycles[-1].view_deg, b.cycles[-1].view_deg))
            for a, b in itertools.combinations(probes, 2)
        ]
        return float(np.mean(correlations))

    def _calibrated(self, parts: list[RawEvidence], is_summed: bool) -> np.ndarray:
        """Each person's best part. Whoever was not worth scoring gets the lowest of the rest."""
        scales = [self.scale(each.key) for each in parts]
        # Cameras that compare with the same distant walks err together, so their sum gets no narrower scale.
        for place in (place for place, each in enumerate(parts) if is_summed and each.evidence.is_distant):
            scales[place] = scales[place]._replace(factor=max(scales[place].factor, 1))
        z_scores = np.array(
            [scale.applied(each.evidence.z_scores) for scale, each in zip(scales, parts, strict=True)]
        )
        best, chances = np.fmax.reduce(z_scores), np.isfinite(z_scores).sum(axis=0)
        many = chances > 1
        best[many] = ndtri_exp(_CHANCES_BY_PARTS[chances[many]] * log_ndtr(best[many]))
        return np.where(chances, best, np.nanmin(best))


def _combined(z_scores: np.ndarray, correlation: float) -> np.ndarray:
    """(k, people) to (people,), by Stouffer's sum / sqrt(k + k (k - 1) correlation), so again z-scores.

    NaN is left out, and a column of nothing else gives NaN.
    """
    counts = np.isfinite(z_scores).sum(axis=0)
    scales = np.sqrt(np.where(counts, counts * (1 + (counts - 1) * correlation), np.nan))
    return np.nansum(z_scores, axis=0) / scales


def _score(z_score: float, chances: float) -> float:
    """The chance that a stranger would match nobody so well."""
    return float(_SCORE_DIGITS.create_decimal(math.exp(chances * log_ndtr(z_score))))
