"""One walker, as subscribers know them: a track id, an answer, and the sightings behind it."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from workers.bus.messages import IdentityEvent, Phase, Verdict
from workers.identification.gallery import Gallery, Match
from workers.identification.sightings import Sighting

MAX_SIGHTINGS = 8


@dataclass(eq=False)
class Walker:
    sightings: list[Sighting]
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    announced: bool = False  # not while it may yet prove to be another sensor's walker
    match: Match = field(default_factory=lambda: Match([]))
    verdict: Verdict = "insufficient"
    person: str | None = None
    named: list[str] = field(default_factory=list)
    company: set["Walker"] = field(default_factory=set)  # seen in one frame with this one
    barred: set[str] = field(default_factory=set)  # names that went to its company

    @property
    def has_left(self) -> bool:
        return all(sighting.end_reason is not None for sighting in self.sightings)

    def meet(self, other: "Walker") -> None:
        for one, another in ((self, other), (other, self)):
            one.company.add(another)
            one.barred.update(another.named)

    def absorb(self, other: "Walker") -> None:
        self.sightings += other.sightings
        if len(self.sightings) > MAX_SIGHTINGS:
            self.sightings.remove(max(self.sightings, key=lambda each: each.end_reason is not None))
        self.barred |= other.barred
        for companion in other.company - {self}:
            self.meet(companion)
        other.part()

    def part(self) -> None:
        for other in self.company:
            other.company.discard(self)

    def decide(self, gallery: Gallery, time_s: float) -> list[IdentityEvent]:
        cycles = [cycle for sighting in self.sightings for cycle in sighting.cycles]
        heads = [(len(each.strides), each.head) for each in self.sightings if each.head is not None]
        if not self.announced or not (cycles or heads):
            return []
        # Within the window, evidence is one growing mean. Each further window is a fresh chance of a false name.
        looks = max(each.features / max(len(each.cycles), len(each.strides), 1) for each in self.sightings)
        self.match = gallery.match(cycles, max(heads, key=lambda each: each[0])[1] if heads else None, looks)
        events, best = [], self.match.person
        for other in self.company:
            # The name is spent, so the better match cannot have it; but the worse must not keep it.
            if best and other.person == best and other.match.evidence < self.match.evidence:
                other.barred.add(best)
                events += other._answer(None, time_s)
        return events + self._answer(None if best in self.barred else best, time_s)

    def event(self, phase: Phase, time_s: float) -> IdentityEvent:
        evidence: dict[str, dict[str, Any]] = {}
        for sighting in self.sightings:
            if sighting.features:
                own = evidence.setdefault(sighting.settings.sensor, {})
                unit = "cycles" if sighting.settings.sensor == "silhouette" else "strides"
                own[unit] = own.get(unit, 0) + sighting.features
            if sighting.cycles:
                evidence["silhouette"]["view_deg"] = round(sighting.cycles[-1].view_deg) % 360
        for sensor, score in self.match.sensor_scores.items():
            evidence.get(sensor, {})["score"] = score
        return IdentityEvent(
            time=time_s,
            zone=self.sightings[0].settings.zone,
            track=self.id,
            cameras=list(dict.fromkeys(sighting.camera for sighting in self.sightings)),
            phase=phase,
            verdict=self.verdict,
            person=self.person,
            named=list(self.named),
            score=self.match.candidates[0].score if self.match.candidates else None,
            candidates=self.match.candidates,
            evidence=evidence,
            reason=(self.sightings[0].end_reason or "too short") if self.verdict == "insufficient" else None,
        )

    def _answer(self, person: str | None, time_s: float) -> list[IdentityEvent]:
        verdict: Verdict = "identified" if person else "unknown"
        if (verdict, person) == (self.verdict, self.person):
            return []
        self.verdict, self.person = verdict, person
        if person and person not in self.named:
            self.named.append(person)
            for other in self.company:
                other.barred.add(person)
        return [self.event("update", time_s)]
