"""Everybody who is enrolled, and the decision: whether the evidence from every sensor adds up to a name."""

import decimal
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri

from workers.bus.events import CORRECTED, TOO_CLOSE, TOO_WEAK, Candidate, Withheld
from workers.matching.encoder_matcher import EncoderMatcher
from workers.matching.head_matcher import HeadMatcher
from workers.matching.matcher import Matcher, Probe
from workers.matching.site import SiteStatistics
from workers.matching.templater import Templater
from workers.matching.templates import EncoderTemplate, HeadTemplate, Template, VtmTemplate
from workers.matching.vtm_matcher import VtmMatcher

MAX_CANDIDATES = 5
MIN_LEAD = 0.5  # in z, over the runner-up: near the threshold, about seven times the odds
SENSORS = ("silhouette", "head")
# How far an impostor's z-scores agree: from two cameras that see the same body, and from body and head.
_CAMERAS_CORRELATION, _SENSORS_CORRELATION = 0.6, 0.2
_SCORE_DIGITS = decimal.Context(5, decimal.ROUND_DOWN)  # so that no score is shown as enough when it is not

NamedTemplate = tuple[str, Template | None]


class CounterExample(NamedTuple):
    """A walk of somebody who was taken for this person."""

    person: str
    lesson_id: int  # the same for one walker's body and head
    template: Template | None


@dataclass
class Match:
    candidates: list[Candidate]
    person: str | None = None  # the best, if sure enough
    withheld: Withheld | None = TOO_WEAK
    evidence: float = -math.inf
    sensor_scores: dict[str, float] = field(default_factory=dict)  # for the best candidate

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None

    def renamed(self, name: str, new_name: str | None) -> "Match":
        """With no new name, as if that person had never been a candidate."""
        names = [new_name if each.person == name else each.person for each in self.candidates]
        candidates = [
            Candidate(kept, each.score) for kept, each in zip(names, self.candidates, strict=True) if kept
        ]
        if names and names[0] is None:
            return Match(
                candidates,
                sensor_scores=dict.fromkeys(self.sensor_scores, candidates[0].score) if candidates else {},
            )
        return replace(self, candidates=candidates, person=new_name if self.person == name else self.person)


class Gallery:
    def __init__(
        self,
        templater: Templater,
        templates: Iterable[NamedTemplate],
        site: SiteStatistics | None = None,
        counter_examples: Iterable[CounterExample] = (),
        earlier: "Gallery | None" = None,
    ) -> None:
        """An `earlier` one, of the same model, spares the work on the templates that it shares."""
        self.model, self._false_name_rate = templater.model, templater.settings.false_name_rate
        self.site = site if site and templater.settings.adapt else SiteStatistics()
        self._numbers: dict[str, int] = {}
        by_kind: dict[type, list[Any]] = defaultdict(list)
        self._views_deg: dict[int, list[np.ndarray]] = defaultdict(list)
        contests: dict[str, list[NamedTemplate]] = defaultdict(list)
        for each in counter_examples:
            contests[each.person].append((str(each.lesson_id), each.template))
        for name, template in templates:
            number = self._numbers.setdefault(name, len(self._numbers))
            if name in contests:
                contests[name].insert(0, ("", template))
            by_kind[type(template)].append((number, template))
            if isinstance(template, EncoderTemplate | VtmTemplate):
                self._views_deg[number].append(template.views_deg)
        self.names = list(self._numbers)
        # A gallery apart for each: one person's counter-example may be another's own walk, and so no fair cohort.
        self._contests = {
            self._numbers[name]: Gallery(templater, own, site)
            for name, own in contests.items()
            if name in self._numbers
        }
        self._withdrawn: list[int] = []  # removed or expired, while the next gallery is being fitted
        former = (
            next((each for each in earlier._matchers if isinstance(each, EncoderMatcher)), None)
            if earlier
            else None
        )
        fitters: dict[type, Callable[[Any], Matcher]] = {
            EncoderTemplate: lambda owned: EncoderMatcher(self.model, owned, self.site, former),
            VtmTemplate: lambda owned: VtmMatcher(self.model, owned),
            HeadTemplate: lambda owned: HeadMatcher(owned, self.model.calibration.head_offset),
        }
        self._matchers: list[Matcher] = [
            fit(by_kind[kind]) for kind, fit in fitters.items() if kind in by_kind
        ]

    def current_names(self) -> Collection[str]:
        return self._numbers.keys()

    def rename(self, name: str, new_name: str | None) -> None:
        """With no new name, that person is no longer matched."""
        number = self._numbers.pop(name, None)
        if number is not None and new_name is None:
            self._withdrawn.append(number)
        elif number is not None and new_name:
            self.names[number], self._numbers[new_name] = new_name, number

    def views_of(self, name: str) -> np.ndarray:
        """The views, in degrees, from which somebody is enrolled."""
        return np.concatenate([np.empty(0), *self._views_deg.get(self._numbers.get(name, -1), [])])

    def evidence(self, probes: Sequence[Probe]) -> np.ndarray:
        """(2, people) z-scores: from silhouettes and from the head. NaN where either side lacks that sensor."""
        by_sensor = np.full((len(SENSORS), len(self.names)), np.nan)
        for matcher in self._matchers:
            by_camera = [each for each in map(matcher.evidence, probes) if each is not None]
            if by_camera:
                by_sensor[SENSORS.index(matcher.sensor), matcher.people] = _combined(
                    np.array(by_camera), _CAMERAS_CORRELATION
                )
        return by_sensor

    def evidence_for(self, name: str, probes: Sequence[Probe]) -> float | None:
        """As a z-score. None if that person has no walk from these sensors."""
        by_sensor = self.evidence(probes)[:, [self._numbers[name]]] if name in self._numbers else np.empty(0)
        return float(_combined(by_sensor, _SENSORS_CORRELATION)[0]) if np.isfinite(by_sensor).any() else None

    def match(self, probes: Sequence[Probe], looks: float = 1, excluding: str | None = None) -> Match:
        """Each further look at a walker, like each further person enrolled, is another chance of a false name."""
        by_sensor = self.evidence(probes)
        by_sensor[:, self._withdrawn + ([self._numbers[excluding]] if excluding in self._numbers else [])] = (
            np.nan
        )
        known = np.flatnonzero(np.isfinite(by_sensor).any(axis=0))
        if not len(known):
            return Match([])
        total, chances = _combined(by_sensor[:, known], _SENSORS_CORRELATION), len(known) * looks
        highest = np.argpartition(-total, min(MAX_CANDIDATES, len(total)) - 1)[:MAX_CANDIDATES]
        ranked = highest[np.argsort(-total[highest])]
        best, candidates = (
            total[ranked[0]],
            [Candidate(self.names[known[n]], _score(total[n], chances)) for n in ranked],
        )
        own = zip(SENSORS, by_sensor[:, known[ranked[0]]], strict=True)
        match = Match(
            candidates,
            evidence=float(best),
            sensor_scores={name: _score(z, chances) for name, z in own if np.isfinite(z)},
        )
        if best >= ndtri((1 - self._false_name_rate) ** (1 / chances)):
            is_alone = len(ranked) == 1 or best - total[ranked[1]] >= MIN_LEAD
            if not is_alone:
                match.withheld = TOO_CLOSE
            elif self.is_corrected(candidates[0].person, probes):
                match.withheld = CORRECTED
            else:
                match.person, match.withheld = candidates[0].person, None
        return match

    def is_corrected(self, name: str, probes: Sequence[Probe]) -> bool:
        """Whether the walker is more like somebody who was marked as not this person than like the person."""
        number = self._numbers.get(name)
        if number not in self._contests:
            return False
        by_sensor = self._contests[number].evidence(probes)
        return bool((np.nansum(by_sensor[:, 1:] - by_sensor[:, :1], axis=0) > 0).any())


def _combined(z_scores: np.ndarray, correlation: float) -> np.ndarray:
    """Stouffer's sum down each column, scaled so that an impostor's is again a z-score. NaN is left out."""
    counts = np.isfinite(z_scores).sum(axis=0)
    return np.nansum(z_scores, axis=0) / np.sqrt(counts * (1 + (counts - 1) * correlation))


def _score(z_score: float, chances: float) -> float:
    """The chance that a stranger would match nobody so well."""
    return float(_SCORE_DIGITS.create_decimal(math.exp(chances * log_ndtr(z_score))))
