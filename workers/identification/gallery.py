"""Everybody who is enrolled, and what both sensors' evidence adds up to.

Evidence for a person is minus the log of the chance that a stranger would match them as well.
"""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from workers.bus.events import Candidate
from workers.bus.messages import Cycle
from workers.identification.encoder_matcher import EncoderMatcher
from workers.identification.head_gallery import HeadGallery
from workers.identification.model import Description
from workers.identification.templates import Templater, Templates

MAX_CANDIDATES = 5
_SCORE_DIGITS = decimal.Context(5, decimal.ROUND_DOWN)  # so that no score is shown as enough when it is not
MIN_LEAD = 2.0  # in evidence, over the runner-up
_FAMILIAR_COST = 1.5  # for each unit of evidence by which a match from an enrolled view falls short of a name
_SECOND_SENSOR_COST = 2.3  # Fisher's correction: two chances multiplied are not yet a chance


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
    def __init__(self, templater: Templater, templates: Templates) -> None:
        self.names = templates.names
        self.withdrawn: set[str] = set()  # removed or expired, while the next gallery is being fitted
        self.model, self._false_name_rate = templater.model, templater.settings.false_name_rate
        self._silhouettes = self._heads = None
        if templates.silhouettes:
            self._silhouettes = templater.matcher_type(
                self.model, templates.silhouettes, templater.settings.adapt
            )
        if templates.heads:
            owners, described = zip(*templates.heads, strict=True)
            self._heads = HeadGallery(np.array(described, float), np.array(owners))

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
        known = name in self.names and isinstance(self._silhouettes, EncoderMatcher)
        return self._silhouettes.views_of(self.names.index(name)) if known else np.empty(0)  # type: ignore[union-attr]

    def describe(self, cycle: Cycle) -> Description:
        return self.model.describe(cycle)

    def evidence(self, cycles: Sequence[Description], head: np.ndarray | None) -> np.ndarray:
        """(2, people): from silhouettes and from the head. NaN where either side lacks that sensor."""
        by_sensor = np.full((2, len(self.names)), np.nan)
        if cycles and self._silhouettes:
            by_sensor[0, self._silhouettes.people] = self._silhouettes.evidence(cycles)
        if head is not None and self._heads:
            by_sensor[1, self._heads.people] = self._heads.evidence(head)
        return by_sensor

    def standings(self, cycles: Sequence[Description], total: np.ndarray) -> np.ndarray:
        """Evidence as it ranks people. From a view that they are enrolled from, a weak match speaks against them."""
        if not (cycles and isinstance(self._silhouettes, EncoderMatcher)):
            return total
        needed = self._needed_evidence(len(total))
        standings, people = total.copy(), self._silhouettes.people
        shortfalls = np.maximum(needed - total[people], 0)
        standings[people] -= _FAMILIAR_COST * self._silhouettes.familiarity(cycles) * shortfalls
        return standings

    def match(
        self,
        cycles: Sequence[Description],
        head: np.ndarray | None,
        looks: float = 1,
        excluding: str | None = None,
    ) -> Match:
        by_sensor = self.evidence(cycles, head)
        if absent := self.withdrawn | ({excluding} if excluding else set()):
            by_sensor[:, [name in absent for name in self.names]] = np.nan
        total, sensors = np.nansum(by_sensor, axis=0), np.isfinite(by_sensor).sum(axis=0)
        total -= _SECOND_SENSOR_COST * (sensors - 1) + np.log(looks)
        known, standings = np.flatnonzero(sensors), self.standings(cycles, total)
        ranked = known[np.argsort(-standings[known])[:MAX_CANDIDATES]]
        candidates = [Candidate(self.names[index], _score(standings[index], len(known))) for index in ranked]
        match = Match(candidates)
        if not candidates:
            return match
        own = zip(("silhouette", "head"), by_sensor[:, ranked[0]], strict=True)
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
