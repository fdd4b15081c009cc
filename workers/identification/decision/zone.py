"""One zone's walkers: opens and ends them, and joins what two cameras see of the same one."""

import itertools
import math
from collections import deque

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import (
    CameraMessage,
    Interruption,
    SourceEnd,
    Stride,
    TimeMark,
    TrackEnd,
    TrackStart,
)
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision import continuity, joining
from gaitid.workers.identification.decision.embedding import EmbeddedCycle
from gaitid.workers.identification.decision.tracks import NEARBY_S, Probation, Track, partners_of
from gaitid.workers.identification.decision.visitors import Visitors
from gaitid.workers.identification.decision.walker import OnDeparture, Walker
from gaitid.workers.matching.gallery import Gallery

FORGOTTEN_AFTER_S = 3.0  # a track that its camera's marks no longer mention
MAX_HOLD_S = 2.6  # a second sensor's track waits so long for a partner, then stands alone
MAX_OVERLAP_HOLD_S = 4.0  # and where the cameras overlap, as two walks take longer to compare
_EARLY_JOINING_CYCLES = 2
MAX_TRACKS_PER_CAMERA = 128
_MIN_REMAINDER_S = 1.0  # what shows for less after an interruption, and gives nothing, is no new walker


class Zone:
    def __init__(self, gallery: Gallery, visitors: Visitors, on_departure: OnDeparture) -> None:
        self.gallery, self._visitors, self._on_departure = gallery, visitors, on_departure
        self.walkers: dict[Track, Walker] = {}  # of the open tracks
        self.cameras: dict[str, CameraSettings] = {}
        self.tracks: dict[str, dict[int, Track]] = {}
        self.fuses = self.overlap = False
        self._marked_s: dict[str, float] = {}
        self._ended: deque[Track] = deque(maxlen=64)
        self._held: dict[Walker, float] = {}  # and since when
        self.leaving: dict[Walker, float] = {}  # and when they left. A held track may yet prove to be theirs

    def set_cameras(
        self, cameras: dict[str, CameraSettings], overlap: bool, time_s: float
    ) -> list[IdentityEvent]:
        changed = [
            name for name, own in self.cameras.items() if (own, self.overlap) != (cameras.get(name), overlap)
        ]
        events = [event for name in changed for event in self.process(SourceEnd(name, time_s))]
        self.cameras, self.tracks = cameras, {name: self.tracks.get(name, {}) for name in cameras}
        self.overlap = overlap
        self.fuses = len(cameras if overlap else {settings.sensor for settings in cameras.values()}) > 1
        return events

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        events = self._take(message)
        for held in [each for each in self._held if each.has_left]:
            if not any(joining.may_yet_join(held.tracks[0], each) for each in self.walkers.values()):
                events += self._settle(held, self.leaving[held])
        return events + self._see_off()

    def _take(self, message: CameraMessage) -> list[IdentityEvent]:
        tracks, time_s = self.tracks[message.camera], message.time_s
        match message:
            case TrackStart(track=number) if len(tracks) < MAX_TRACKS_PER_CAMERA:
                events = self._end(tracks, number, time_s, "lost")
                tracks[number] = Track(message.camera, self.cameras[message.camera], time_s, time_s)
                return events + self._open(tracks[number], time_s)
            case EmbeddedCycle(track=number) | Stride(track=number) if number in tracks:
                return self._weigh(tracks, number, message) + self._compare_walks(tracks[number], time_s)
            case Interruption(track=number) if number in tracks:
                return self._doubt(tracks, number, message)
            case TrackEnd(track=number, reason=reason):
                return self._end(tracks, number, time_s, reason)
            case TimeMark():
                return self._mark(tracks, message)
            case SourceEnd():
                return [
                    event for number in list(tracks) for event in self._end(tracks, number, time_s, "lost")
                ]
        return []

    def _open(self, track: Track, time_s: float) -> list[IdentityEvent]:
        walker = self.walkers[track] = Walker([track], self._visitors.follow)
        others = (
            each for each, owner in self.walkers.items() if owner.announced and each.camera != track.camera
        )
        if self.fuses and any(
            self.overlap or each.settings.sensor != track.settings.sensor for each in others
        ):
            self._held[walker] = time_s
            return []
        return self._announce(walker, time_s)

    def _announce(self, walker: Walker, time_s: float) -> list[IdentityEvent]:
        walker.announced = True
        return [walker.event("new", time_s), *walker.decide(self.gallery, time_s)]

    def _weigh(
        self, tracks: dict[int, Track], number: int, feature: EmbeddedCycle | Stride
    ) -> list[IdentityEvent]:
        track, time_s = tracks[number], max(feature.time_s, self._marked_s.get(feature.camera, 0.0))
        walker, probation = self.walkers[track], track.probation
        evidence = (
            probation.evidence if probation and feature.time_s > probation.resumed_s else track.evidence
        )
        evidence.add(feature.description if isinstance(feature, EmbeddedCycle) else feature)
        if probation and evidence is probation.evidence:
            if not continuity.confirms(track, walker, self.gallery):
                is_settled = evidence.count >= continuity.MAX_PROBATION_FEATURES
                return self._hand_over(tracks, number, time_s) if is_settled else []
            track.evidence.extend(evidence)
            track.probation = None
        elif not probation and continuity.has_changed(evidence, self.gallery.model):
            latest = evidence.split_off(continuity.RECENT_CYCLES)
            changed_s = feature.time_s - 2 * (latest.period_s or 0)
            track.probation = Probation(
                max(changed_s, track.started_s, track.taken_over_s), changed_s, latest
            )
            return self._hand_over(tracks, number, time_s)
        return walker.decide(self.gallery, time_s)

    def _doubt(
        self, tracks: dict[int, Track], number: int, interruption: Interruption
    ) -> list[IdentityEvent]:
        track, events = tracks[number], []
        if track.probation and track.probation.evidence.count:  # it cannot be pooled with what comes now
            events = self._hand_over(tracks, number, interruption.since_s)
            track = tracks[number]
        if self.walkers[track].has_evidence:
            since_s = track.probation.since_s if track.probation else interruption.since_s
            track.probation = Probation(since_s, interruption.time_s)
        return events

    def _hand_over(self, tracks: dict[int, Track], number: int, time_s: float) -> list[IdentityEvent]:
        """End a track where it was last sure, and begin another with what it has shown since."""
        old = tracks[number]
        probation, seen_s = old.probation, old.seen_s
        assert probation
        new = tracks[number] = Track(
            old.camera,
            old.settings,
            probation.resumed_s,
            seen_s,
            evidence=probation.evidence,
            taken_over_s=time_s,
        )
        new.places.extend(place for place in old.places if place[0] >= probation.resumed_s)
        while old.places and old.places[-1][0] > probation.since_s:
            old.places.pop()
        old.seen_s = probation.since_s
        return self._close(old, probation.since_s, "occluded") + self._open(new, time_s)

    def _compare_walks(self, track: Track, time_s: float) -> list[IdentityEvent]:
        """Where the cameras overlap, each new cycle may join two tracks, or part them."""
        if not self.overlap:
            return []
        events, time_s = [], max(time_s, self._marked_s.get(track.camera, 0.0))
        if joining.walks_apart(track, self.walkers[track], self.gallery):
            events += self._part(track, time_s)
        for held in [
            each for each in self._held if each.tracks[0].evidence.cycle_count >= _EARLY_JOINING_CYCLES
        ]:
            if owner := self._owner_by_walk(held, is_last_chance=False):
                events += self._join(held, owner, time_s)
        return events

    def _part(self, track: Track, time_s: float) -> list[IdentityEvent]:
        """Two cameras' tracks were two people after all. Each keeps only its own evidence."""
        walker = self.walkers[track]
        walker.tracks = [each for each in walker.tracks if each.end_reason is None and each is not track]
        events = walker.decide(self.gallery, time_s)
        other = self.walkers[track] = Walker([track], self._visitors.follow, barred=set(walker.barred))
        if walker.person or not walker.named:
            other.meet(walker)
        return events + self._announce(other, time_s)

    def _mark(self, tracks: dict[int, Track], mark: TimeMark) -> list[IdentityEvent]:
        together, events, self._marked_s[mark.camera] = set(), [], mark.time_s
        for place in mark.positions:
            if place.track not in tracks:  # its start went to a worker that has since been replaced
                events += self._take(TrackStart(mark.camera, mark.time_s, place.track))
            if track := tracks.get(place.track):
                track.seen_s = mark.time_s
                track.boxes = track.boxes[0] if track.boxes else place.box, place.box
                if place.floor_m:
                    track.places.append((mark.time_s, *place.floor_m))
                if place.alone and track.is_trusted:
                    together.add(self.walkers[track])
        for one, other in itertools.combinations(together, 2):
            one.meet(other)
        events += [
            e
            for walker in together
            if walker.person in walker.barred
            for e in walker.decide(self.gallery, mark.time_s)
        ]
        for number, track in list(tracks.items()):
            if abs(mark.time_s - track.seen_s) > FORGOTTEN_AFTER_S:
                events += self._end(tracks, number, mark.time_s, "lost")
            elif track.probation and mark.time_s - track.probation.resumed_s > continuity.MAX_PROBATION_S:
                events += self._hand_over(tracks, number, mark.time_s)
            elif self.fuses and joining.has_strayed(track, self.walkers[track]):
                events += self._part(track, mark.time_s)
        hold_s = MAX_OVERLAP_HOLD_S if self.overlap else MAX_HOLD_S
        for walker, since_s in list(self._held.items()):
            events += self._place(walker, mark.time_s, is_last_chance=abs(mark.time_s - since_s) > hold_s)
        return events

    def _place(
        self, held: Walker, time_s: float, is_last_chance: bool, leaving: Track | None = None
    ) -> list[IdentityEvent]:
        """Join a held walker to its partner. Until the last chance, wait for both to show their pace."""
        (track,) = held.tracks
        if not (is_last_chance or leaving or track.period_s):
            return []
        recent = [each for each in self._ended if time_s - each.seen_s < NEARBY_S + MAX_HOLD_S]
        partners = [
            each
            for each in partners_of(track, [*self.walkers, *recent], self.overlap)
            if each in self.walkers
        ]
        owners = {
            self.walkers[each] for each in partners if is_last_chance or each.period_s or each is leaving
        }
        if len(owners) == 1 and (owner := owners.pop()).announced and owner not in held.company:
            return self._join(held, owner, time_s)
        # A track that ends may wait for a walker who is still in view to show more.
        return self._settle(held, time_s) if is_last_chance and not (leaving and self.overlap) else []

    def _settle(self, held: Walker, time_s: float) -> list[IdentityEvent]:
        if self.overlap and (owner := self._owner_by_walk(held, is_last_chance=True)):
            return self._join(held, owner, time_s)
        del self._held[held]
        return self._announce(held, time_s)

    def _owner_by_walk(self, held: Walker, is_last_chance: bool) -> Walker | None:
        walkers = [each for each in dict.fromkeys((*self.walkers.values(), *self.leaving)) if each.announced]
        rivals = [each.tracks[0] for each in self._held if each is not held]
        owner = joining.owner_by_walk(held.tracks[0], walkers, rivals, self.gallery, is_last_chance)
        return None if owner in held.company else owner

    def _join(self, held: Walker, owner: Walker, time_s: float) -> list[IdentityEvent]:
        del self._held[held]
        left_s = max(self.leaving.pop(each, -math.inf) for each in (owner, held))
        owner.absorb(held)
        self.walkers.update((each, owner) for each in held.tracks if each.end_reason is None)
        if owner.has_left:
            self.leaving[owner] = left_s
        return owner.decide(self.gallery, time_s)

    def _end(self, tracks: dict[int, Track], number: int, time_s: float, reason: str) -> list[IdentityEvent]:
        if number not in tracks:
            return []
        if probation := tracks[number].probation:
            if not probation.evidence.count and time_s - probation.resumed_s < _MIN_REMAINDER_S:
                return self._close(tracks.pop(number), probation.since_s, reason)
            return self._hand_over(tracks, number, time_s) + self._close(tracks.pop(number), time_s, reason)
        return self._close(tracks.pop(number), time_s, reason)

    def _close(self, track: Track, time_s: float, reason: str) -> list[IdentityEvent]:
        events = []
        for held in list(self._held):
            events += self._place(held, time_s, track in held.tracks, leaving=track)
        walker, track.end_reason = self.walkers.pop(track), reason
        if self.fuses:
            self._ended.append(
                Track(
                    track.camera,
                    track.settings,
                    track.started_s,
                    track.seen_s,
                    reason,
                    track.places,
                )
            )
        if walker.has_left:
            self.leaving[walker] = time_s
        return events + self._see_off()

    def _see_off(self) -> list[IdentityEvent]:
        events = []
        for walker, time_s in list(self.leaving.items()):
            is_awaited = any(joining.may_yet_join(each.tracks[0], walker) for each in self._held)
            if walker in self._held or (self.overlap and is_awaited):
                continue
            del self.leaving[walker]
            if len(self._visitors):  # others may have left meanwhile, and so be linked, or ruled out
                events += walker.decide(self.gallery, time_s)
            walker.part()
            self._visitors.see_off(walker, self.gallery)
            events.append(walker.event("end", time_s))
            self._on_departure(walker)
        return events
