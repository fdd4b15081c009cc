"""Everybody who is enrolled, and what both sensors' evidence adds up to.

Evidence for a person is minus the log of the chance that a stranger would match them as well.
"""

import decimal
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workers.bus.events import Candidate
from workers.bus.messages import Cycle
from workers.matching.encoder_matcher import EncoderMatcher
from workers.matching.head_matcher import HeadMatcher
from workers.matching.matcher import Matcher, Probe
from workers.matching.model import Description
from workers.matching.templater import Templater
from workers.matching.templates import EncoderTemplate, HeadTemplate, Template, VtmTemplate
from workers.matching.vtm_matcher import VtmMatcher

MAX_CANDIDATES = 5
_SCORE_DIGITS = decimal.Context(5, decimal.ROUND_DOWN)  # so that no score is shown as enough when it is not
MIN_LEAD = 2.0  # in evidence, over the runner-up
_FAMILIAR_COST = 1.5  # for each unit of evidence by which a match from an enrolled view falls short of a name
_SECOND_SENSOR_COST = 2.3  # Fisher's correction: two chances multiplied are not yet a chance
SENSORS = ("silhouette", "head")

NamedTemplate = tuple[str, Template | None]


@dataclass
class Match:
    candidates: list[Candidate]
    person: str | None = None  # the best, if sure enough
    evidence: float = -np.inf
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
        return Match(
            candidates, new_name if self.person == name else self.person, self.evidence, self.sensor_scores
        )


class Gallery:
    def __init__(self, templater: Templater, templates: Iterable[NamedTemplate]) -> None:
        self.model, self._false_name_rate = templater.model, templater.settings.false_name_rate
        self.withdrawn: set[str] = set()  # removed or expired, while the next gallery is being fitted
        numbers: dict[str, int] = {}
        by_kind: dict[type, list[Any]] = defaultdict(list)
        self._views_deg: dict[int, list[np.ndarray]] = defaultdict(list)
        for name, template in templates:
            number = numbers.setdefault(name, len(numbers))
            by_kind[type(template)].append((number, template))
            if isinstance(template, EncoderTemplate | VtmTemplate):
                self._views_deg[number].append(template.views_deg)
        self.names = list(numbers)
        fitters: dict[type, Callable[[Any], Matcher]] = {
            EncoderTemplate: lambda owned: EncoderMatcher(self.model, owned, templater.settings.adapt),
            VtmTemplate: lambda owned: VtmMatcher(self.model, owned),
            HeadTemplate: HeadMatcher,
        }
        self._matchers = [fit(by_kind[kind]) for kind, fit in fitters.items() if kind in by_kind]

    def current_names(self) -> set[str]:
        return set(self.names) - self.withdrawn

    def rename(self, name: str, new_name: str | None) -> None:
        """With no new name, that person is no longer matched."""
        if new_name is None:
            self.withdrawn.add(name)
        elif name in self.names:
            self.names[self.names.index(name)] = new_name
            self.withdrawn.discard(new_name)

    def views_of(self, name: str) -> np.ndarray:
        """The views, in degrees, from which somebody is enrolled."""
        views_deg = self._views_deg.get(self.names.index(name), []) if name in self.names else []
        return np.concatenate([np.empty(0), *views_deg])

    def describe(self, cycle: Cycle) -> Description:
        return self.model.describe(cycle)

    def evidence(self, probe: Probe) -> np.ndarray:
        """(2, people): from silhouettes and from the head. NaN where either side lacks that sensor."""
        by_sensor = np.full((len(SENSORS), len(self.names)), np.nan)
        for matcher in self._matchers:
            if (evidence := matcher.evidence(probe)) is not None:
                by_sensor[SENSORS.index(matcher.sensor), matcher.people] = evidence
        return by_sensor

    def standings(self, probe: Probe, total: np.ndarray) -> np.ndarray:
        """Evidence as it ranks people. From a view that they are enrolled from, a weak match speaks against them."""
        standings = total.copy()
        for matcher in self._matchers:
            shortfalls = np.maximum(self._needed_evidence(len(total)) - total[matcher.people], 0)
            standings[matcher.people] -= _FAMILIAR_COST * matcher.familiarity(probe) * shortfalls
        return standings

    def match(self, probe: Probe, looks: float = 1, excluding: str | None = None) -> Match:
        by_sensor = self.evidence(probe)
        if absent := self.withdrawn | ({excluding} if excluding else set()):
            by_sensor[:, [name in absent for name in self.names]] = np.nan
        total, sensors = np.nansum(by_sensor, axis=0), np.isfinite(by_sensor).sum(axis=0)
        total -= _SECOND_SENSOR_COST * (sensors - 1) + np.log(looks)
        known, standings = np.flatnonzero(sensors), self.standings(probe, total)
        ranked = known[np.argsort(-standings[known])[:MAX_CANDIDATES]]
        candidates = [Candidate(self.names[index], _score(standings[index], len(known))) for index in ranked]
        match = Match(candidates)
        if not candidates:
            return match
        own = zip(SENSORS, by_sensor[:, ranked[0]], strict=True)
        match.sensor_scores = {
            sensor: _score(value, len(known)) for sensor, value in own if np.isfinite(value)
        }
        if standings[ranked[0]] >= self._needed_evidence(len(known)):
            match.evidence = float(total[ranked[0]])
            if (total[known] > match.evidence - MIN_LEAD).sum() == 1:
                match.person = candidates[0].person
        return match

    def _needed_evidence(self, people: int) -> float:
        """For a name. It is where the score reaches one less the false-name rate."""
        return float(np.log(people * (1 / self._false_name_rate - 1)))


def _score(evidence: float, people: int) -> float:
    """About the chance that a stranger would match nobody so well, in a gallery of this size."""
    score = 1 / (1 + people * np.exp(min(-evidence, 600)))
    return float(_SCORE_DIGITS.create_decimal(score))
