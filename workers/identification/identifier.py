"""The identification stage: tracks and features in, identity events out."""

import uuid
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from workers.bus.messages import (
    CameraMessage,
    Candidate,
    Cycle,
    IdentityEvent,
    Phase,
    SourceEnd,
    TimeMark,
    TrackEnd,
    TrackStart,
    Verdict,
)  # fmt: skip
from workers.identification.gallery import Gallery

MAX_CYCLES = 24
MAX_CANDIDATES = 5
FORGOTTEN_AFTER_S = 3.0  # a track that its camera's marks no longer mention


@dataclass(eq=False)
class _Walker:
    camera: str
    seen_s: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    described: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=MAX_CYCLES))
    cycles: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    verdict: Verdict = "insufficient"
    person: str | None = None
    named: list[str] = field(default_factory=list)
    company: set["_Walker"] = field(default_factory=set)  # seen in one frame with this one
    barred: set[str] = field(default_factory=set)  # names that went to its company


class Identifier:
    def __init__(self, gallery: Gallery, zones: Mapping[str, str]) -> None:
        self.gallery = gallery
        self._zones = zones
        self._walkers: dict[str, dict[int, _Walker]] = {camera: {} for camera in zones}

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        walkers, time_s = self._walkers[message.camera], message.time_s
        match message:
            case TrackStart(track=number):
                events = self._end(walkers, number, time_s, "lost")
                walkers[number] = _Walker(message.camera, time_s)
                return [*events, self._event(walkers[number], "new", time_s)]
            case Cycle(track=number) if number in walkers:
                walkers[number].described.append(self.gallery.describe(message))
                walkers[number].cycles += 1
                return self._decide(walkers[number], time_s)
            case TrackEnd(track=number, reason=reason):
                return self._end(walkers, number, time_s, reason)
            case TimeMark():
                return self._mark(walkers, message)
            case SourceEnd():
                return [
                    event for number in list(walkers) for event in self._end(walkers, number, time_s, "lost")
                ]
        return []

    def _mark(self, walkers: dict[int, _Walker], mark: TimeMark) -> list[IdentityEvent]:
        present = [place for place in mark.positions if place.track in walkers]
        together = {walkers[place.track] for place in present if place.alone}
        for place in present:
            walkers[place.track].seen_s = mark.time_s
        events = []
        for walker in together:
            for other in together - walker.company - {walker}:
                walker.company.add(other)
                walker.barred.update(other.named)
            if walker.person in walker.barred:
                events += self._decide(walker, mark.time_s)
        for number, walker in list(walkers.items()):
            if abs(mark.time_s - walker.seen_s) > FORGOTTEN_AFTER_S:
                events += self._end(walkers, number, mark.time_s, "lost")
        return events

    def _decide(self, walker: _Walker, time_s: float) -> list[IdentityEvent]:
        events, person = [], None
        walker.candidates = self._candidates(walker)
        if walker.candidates and (best := walker.candidates[0]).score > 0.5:
            person = None if best.person in walker.barred else best.person
            for other in walker.company:
                # The name is spent, so the better match cannot have it; but the worse must not keep it.
                if other.person == best.person and other.candidates[0].score < best.score:
                    other.barred.add(best.person)
                    events += self._answer(other, None, time_s)
        return events + self._answer(walker, person, time_s)

    def _candidates(self, walker: _Walker) -> list[Candidate]:
        if not self.gallery.names:
            return []
        scores = self.gallery.scores(walker.described)
        ranked = np.argsort(-scores)[:MAX_CANDIDATES]
        return [Candidate(self.gallery.names[index], float(f"{scores[index]:.4g}")) for index in ranked]

    def _answer(self, walker: _Walker, person: str | None, time_s: float) -> list[IdentityEvent]:
        verdict: Verdict = "identified" if person else "unknown"
        if (verdict, person) == (walker.verdict, walker.person):
            return []
        walker.verdict, walker.person = verdict, person
        if person and person not in walker.named:
            walker.named.append(person)
            for other in walker.company:
                other.barred.add(person)
        return [self._event(walker, "update", time_s)]

    def _end(
        self, walkers: dict[int, _Walker], number: int, time_s: float, reason: str
    ) -> list[IdentityEvent]:
        walker = walkers.pop(number, None)
        if walker is None:
            return []
        for other in walker.company:
            other.company.discard(walker)
        return [self._event(walker, "end", time_s, reason)]

    def _event(
        self, walker: _Walker, phase: Phase, time_s: float, reason: str = "too short"
    ) -> IdentityEvent:
        return IdentityEvent(
            time=time_s,
            zone=self._zones[walker.camera],
            track=walker.id,
            cameras=[walker.camera],
            phase=phase,
            verdict=walker.verdict,
            person=walker.person,
            named=list(walker.named),
            score=walker.candidates[0].score if walker.candidates else None,
            candidates=walker.candidates,
            evidence={"silhouette": {"cycles": walker.cycles}} if walker.cycles else {},
            reason=reason if walker.verdict == "insufficient" else None,
        )
