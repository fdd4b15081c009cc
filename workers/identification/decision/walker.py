"""One walker, as subscribers know them: a track id, an answer, and the tracks behind it."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gaitid.workers.bus.events import IN_USE, IdentityEvent, Phase, Verdict
from gaitid.workers.identification.decision.direction import direction_of
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.matching.gallery import Gallery, Match
from gaitid.workers.matching.model import Summary

MAX_TRACKS = 8
# An unknown walker gets an update when their score moves so far. Strangers' tracks then have as many events as
# others, which is what lets an erased person's pass for theirs.
_NOTABLE_SCORE_CHANGE = 0.25
# A stranger's score swings over their first steps. So a name that only just passes waits for more, or for the end.
_SETTLED_FEATURES, _EARLY_LOOKS = 5, 3
_PAUSE_S = 1.5  # with no feature for so long, none is waited for


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(eq=False)
class Walker:
    tracks: list[Track]
    # Given their own match, it links them to a visitor, and returns the match of both together.
    follow: Callable[[Walker, Gallery, Match], Match] = lambda _walker, _gallery, alone: alone
    overlapping_cameras: int = 1  # in its zone
    id: str = field(default_factory=new_id)
    visitor: str = field(default_factory=new_id)
    chain: str = ""  # once they have left: the first of the passes that are surely linked to this one
    came_from: list[Summary] = field(
        default_factory=list
    )  # and the walks of the last, if it was in another zone
    announced: bool = False  # not while it may yet prove to be another camera's walker
    match: Match = field(default_factory=lambda: Match([]))
    verdict: Verdict = "insufficient"
    person: str | None = None  # an id, like those in `named` and `barred`
    named: list[str] = field(default_factory=list)
    company: set[Walker] = field(default_factory=set)  # seen in one frame with this one
    barred: set[str] = field(default_factory=set)  # whom its company was named as
    told_score: float = 0.0  # in its last update
    decided_s: float = 0.0
    has_paused: bool = False

    @property
    def has_left(self) -> bool:
        return all(track.end_reason is not None for track in self.tracks)

    @property
    def zone(self) -> str:
        return self.tracks[0].settings.zone

    @property
    def span_s(self) -> tuple[float, float]:
        """When it was first and last seen."""
        return min(each.started_s for each in self.tracks), max(each.seen_s for each in self.tracks)

    @property
    def latest_s(self) -> float:
        return max(self.span_s[1], self.decided_s)

    @property
    def has_evidence(self) -> bool:
        return any(track.evidence.count for track in self.tracks)

    @property
    def snapshot(self) -> bytes | None:
        """From the middle of what they have shown."""
        cycles = (cycle.source for track in self.tracks for cycle in track.evidence.cycles)
        taken = [each.snapshot for each in cycles if each and each.snapshot]
        return taken[len(taken) // 2] if taken else self.tracks[0].first_snapshot

    @property
    def looks(self) -> float:
        """Its chances of a false name. Where overlapping cameras are not all joined, one person is several walkers."""
        walkers = max(self.overlapping_cameras / len(self.tracks), 1)
        looks = walkers * max(each.evidence.looks for each in self.tracks)
        return _EARLY_LOOKS * looks if self._is_early else looks

    @property
    def _is_early(self) -> bool:
        count = max(each.evidence.count for each in self.tracks)
        return 0 < count < _SETTLED_FEATURES and not (self.has_left or self.has_paused)

    def meet(self, other: Walker) -> None:
        for one, another in ((self, other), (other, self)):
            one.company.add(another)
            one.barred.update(another.named)

    def absorb(self, other: Walker) -> None:
        self.tracks += other.tracks
        ended = [each for each in self.tracks if each.end_reason is not None]
        if ended and len(self.tracks) > MAX_TRACKS:
            self.tracks.remove(ended[0])
        self.barred |= other.barred
        for companion in other.company - {self}:
            self.meet(companion)
        other.part()

    def part(self) -> None:
        for other in self.company:
            other.company.discard(self)

    def decide(self, gallery: Gallery, time_s: float) -> list[IdentityEvent]:
        if not self.announced:
            return []
        self.decided_s = time_s
        tracks = [each for each in self.tracks if each.evidence.cycles or each.evidence.head]
        if not tracks:
            self.match = Match([])
            return self._answer("insufficient", None, time_s)
        alone = gallery.match([each.probe for each in tracks], self.looks)
        if len(tracks) == 1:
            tracks[0].impression_by(gallery, alone)
        self.match = self.follow(self, gallery, alone)
        events, best = [], self.match.person
        for other in self.company:
            # Two people seen together cannot share a name: withdraw it from the weaker match.
            if best and other.person == best and other.match.evidence < self.match.evidence:
                other.barred.add(best)
                events += other._answer("unknown", None, time_s)
        person = None if best in self.barred else best
        return events + self._answer("identified" if person else "unknown", person, time_s)

    def decide_if_paused(self, gallery: Gallery, time_s: float) -> list[IdentityEvent]:
        if not (self._is_early and self.announced and time_s - self.decided_s > _PAUSE_S):
            return []
        self.has_paused = True
        return self.decide(gallery, time_s)

    def forget(self, people: set[str], gallery: Gallery) -> list[IdentityEvent]:
        self.named, self.barred = [each for each in self.named if each not in people], self.barred - people
        is_affected = any(each.person in people for each in self.match.candidates)
        return self.decide(gallery, self.latest_s) if is_affected else []

    def event(self, phase: Phase, time_s: float, seen_by: str | None = None) -> IdentityEvent:
        """Its view is that of the camera `seen_by`, or else of the one with the most cycles."""
        evidence: dict[str, dict[str, Any]] = {}
        for track in sorted(self.tracks, key=lambda each: (each.evidence.cycle_count, each.settings.sensor)):
            if track.evidence.cycles:
                own = evidence.setdefault("silhouette", {"cycles": 0})
                own["cycles"] += track.evidence.cycle_count
                if seen_by in (None, track.camera):
                    own["view_deg"] = round(track.evidence.cycles[-1].view_deg) % 360
            if track.evidence.strides:
                evidence.setdefault("head", {"strides": 0})["strides"] += track.evidence.stride_count
        for sensor, score in self.match.sensor_scores.items():
            evidence.get(sensor, {})["score"] = score
        return IdentityEvent(
            time=time_s,
            zone=self.zone,
            track=self.id,
            cameras=list(dict.fromkeys(track.camera for track in self.tracks)),
            phase=phase,
            verdict=self.verdict,
            person=self.person,
            person_id=self.person,
            named=list(self.named),
            score=self.match.score,
            candidates=self.match.candidates,
            evidence=evidence,
            reason=(self.tracks[0].end_reason or "too short") if self.verdict == "insufficient" else None,
            withheld=(self.match.withheld or IN_USE) if self.verdict == "unknown" else None,
            visitor=self.visitor if phase == "end" or self.verdict != "insufficient" else None,
            direction=next(filter(None, map(direction_of, self.tracks)), None),
        )

    def _answer(self, verdict: Verdict, person: str | None, time_s: float) -> list[IdentityEvent]:
        score = self.match.score or 0.0
        has_moved = verdict == "unknown" and abs(score - self.told_score) > _NOTABLE_SCORE_CHANGE
        if (verdict, person) == (self.verdict, self.person) and not has_moved:
            return []
        self.verdict, self.person, self.told_score = verdict, person, score
        if person and person not in self.named:
            self.named.append(person)
            for other in self.company:
                other.barred.add(person)
        return [self.event("update", time_s)]


OnDeparture = Callable[[Walker], object]
