"""One zone's walkers: opens and ends them, and joins what two sensors see of the same one."""

import itertools
from collections import deque

from workers.bus.events import IdentityEvent
from workers.bus.messages import (
    CameraMessage,
    Cycle,
    Interruption,
    SourceEnd,
    Stride,
    TimeMark,
    TrackEnd,
    TrackStart,
)
from workers.capture.settings import CameraSettings
from workers.identification import continuity
from workers.identification.sightings import NEARBY_S, Sighting, Trial, partners_of
from workers.identification.walker import OnDeparture, Walker
from workers.matching.gallery import Gallery

FORGOTTEN_AFTER_S = 3.0  # a track that its camera's marks no longer mention
MAX_HOLD_S = 2.6  # a second sensor's track waits so long for a partner, then stands alone
MAX_TRACKS_PER_CAMERA = 128
_MIN_REMAINDER_S = 1.0  # what shows for less after an interruption, and gives nothing, is no new walker


class Zone:
    def __init__(self, gallery: Gallery, on_departure: OnDeparture) -> None:
        self.gallery, self._on_departure = gallery, on_departure
        self.walkers: dict[Sighting, Walker] = {}  # of the open sightings
        self.cameras: dict[str, CameraSettings] = {}
        self.tracks: dict[str, dict[int, Sighting]] = {}
        self.fuses = False
        self._marked_s: dict[str, float] = {}
        self._ended: deque[Sighting] = deque(maxlen=64)
        self._held: dict[Walker, float] = {}  # and since when

    def set_cameras(self, cameras: dict[str, CameraSettings], time_s: float) -> list[IdentityEvent]:
        changed = [name for name, settings in self.cameras.items() if settings != cameras.get(name)]
        events = [event for name in changed for event in self.process(SourceEnd(name, time_s))]
        self.cameras, self.tracks = cameras, {name: self.tracks.get(name, {}) for name in cameras}
        self.fuses = len({settings.sensor for settings in cameras.values()}) > 1
        return events

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        tracks, time_s = self.tracks[message.camera], message.time_s
        match message:
            case TrackStart(track=number) if len(tracks) < MAX_TRACKS_PER_CAMERA:
                events = self._end(tracks, number, time_s, "lost")
                tracks[number] = Sighting(message.camera, self.cameras[message.camera], time_s, time_s)
                return events + self._open(tracks[number], time_s)
            case Cycle(track=number) | Stride(track=number) if number in tracks:
                return self._weigh(tracks, number, message)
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

    def _open(self, sighting: Sighting, time_s: float) -> list[IdentityEvent]:
        walker = self.walkers[sighting] = Walker([sighting])
        sensor = sighting.settings.sensor
        if self.fuses and any(w.announced and s.settings.sensor != sensor for s, w in self.walkers.items()):
            self._held[walker] = time_s
            return []
        return self._announce(walker, time_s)

    def _announce(self, walker: Walker, time_s: float) -> list[IdentityEvent]:
        walker.announced = True
        return [walker.event("new", time_s), *walker.decide(self.gallery, time_s)]

    def _weigh(
        self, tracks: dict[int, Sighting], number: int, feature: Cycle | Stride
    ) -> list[IdentityEvent]:
        sighting, time_s = tracks[number], max(feature.time_s, self._marked_s.get(feature.camera, 0.0))
        walker, trial = self.walkers[sighting], sighting.trial
        evidence = trial.evidence if trial and feature.time_s > trial.resumed_s else sighting.evidence
        evidence.add(self.gallery.model.describe(feature) if isinstance(feature, Cycle) else feature)
        if trial and evidence is trial.evidence:
            if not continuity.confirms(sighting, walker, self.gallery):
                is_settled = evidence.count >= continuity.MAX_TRIAL_FEATURES
                return self._hand_over(tracks, number, time_s) if is_settled else []
            sighting.evidence.extend(evidence)
            sighting.trial = None
        elif not trial and continuity.has_changed(evidence, self.gallery.model):
            latest = evidence.split_off(continuity.RECENT_CYCLES)
            changed_s = feature.time_s - 2 * (latest.period_s or 0)
            sighting.trial = Trial(
                max(changed_s, sighting.started_s, sighting.taken_over_s), changed_s, latest
            )
            return self._hand_over(tracks, number, time_s)
        return walker.decide(self.gallery, time_s)

    def _doubt(
        self, tracks: dict[int, Sighting], number: int, interruption: Interruption
    ) -> list[IdentityEvent]:
        sighting, events = tracks[number], []
        if sighting.trial and sighting.trial.evidence.count:  # it cannot be pooled with what comes now
            events = self._hand_over(tracks, number, interruption.since_s)
            sighting = tracks[number]
        if self.walkers[sighting].has_evidence:
            since_s = sighting.trial.since_s if sighting.trial else interruption.since_s
            sighting.trial = Trial(since_s, interruption.time_s)
        return events

    def _hand_over(self, tracks: dict[int, Sighting], number: int, time_s: float) -> list[IdentityEvent]:
        """End a sighting where it was last sure, and begin another with what it has shown since."""
        old = tracks[number]
        trial, seen_s = old.trial, old.seen_s
        assert trial
        new = tracks[number] = Sighting(
            old.camera, old.settings, trial.resumed_s, seen_s, evidence=trial.evidence, taken_over_s=time_s
        )
        new.places.extend(place for place in old.places if place[0] >= trial.resumed_s)
        while old.places and old.places[-1][0] > trial.since_s:
            old.places.pop()
        old.seen_s = trial.since_s
        return self._close(old, trial.since_s, "occluded") + self._open(new, time_s)

    def _part_if_apart(self, sighting: Sighting, time_s: float) -> list[IdentityEvent]:
        """Two sensors' tracks that have drifted apart were two people. Each keeps only its own evidence."""
        walker = self.walkers[sighting]
        present = [each for each in walker.sightings if each.end_reason is None]
        if sighting is present[0] or sighting.might_be(present[0], NEARBY_S):
            return []
        walker.sightings = [each for each in present if each is not sighting]
        events = walker.decide(self.gallery, time_s)
        other = self.walkers[sighting] = Walker([sighting], barred=set(walker.barred))
        if walker.person or not walker.named:
            other.meet(walker)
        return events + self._announce(other, time_s)

    def _mark(self, tracks: dict[int, Sighting], mark: TimeMark) -> list[IdentityEvent]:
        together, events, self._marked_s[mark.camera] = set(), [], mark.time_s
        for place in mark.positions:
            if place.track not in tracks:  # its start went to a worker that has since been replaced
                events += self.process(TrackStart(mark.camera, mark.time_s, place.track))
            if sighting := tracks.get(place.track):
                sighting.seen_s = mark.time_s
                if place.floor_m:
                    sighting.places.append((mark.time_s, *place.floor_m))
                if place.alone and sighting.is_trusted:
                    together.add(self.walkers[sighting])
        for one, other in itertools.combinations(together, 2):
            one.meet(other)
        events += [
            e
            for walker in together
            if walker.person in walker.barred
            for e in walker.decide(self.gallery, mark.time_s)
        ]
        for number, sighting in list(tracks.items()):
            if abs(mark.time_s - sighting.seen_s) > FORGOTTEN_AFTER_S:
                events += self._end(tracks, number, mark.time_s, "lost")
            elif sighting.trial and mark.time_s - sighting.trial.resumed_s > continuity.MAX_TRIAL_S:
                events += self._hand_over(tracks, number, mark.time_s)
            elif self.fuses:
                events += self._part_if_apart(sighting, mark.time_s)
        for walker, since_s in list(self._held.items()):
            events += self._place(walker, mark.time_s, is_last_chance=abs(mark.time_s - since_s) > MAX_HOLD_S)
        return events

    def _place(
        self, held: Walker, time_s: float, is_last_chance: bool, leaving: Sighting | None = None
    ) -> list[IdentityEvent]:
        """Join a held walker to its partner. Until the last chance, wait for both to show their pace."""
        (sighting,) = held.sightings
        if not (is_last_chance or leaving or sighting.period_s):
            return []
        recent = [each for each in self._ended if time_s - each.seen_s < NEARBY_S + MAX_HOLD_S]
        partners = [each for each in partners_of(sighting, [*self.walkers, *recent]) if each in self.walkers]
        owners = {
            self.walkers[each] for each in partners if is_last_chance or each.period_s or each is leaving
        }
        if len(owners) == 1 and (owner := owners.pop()).announced and owner not in held.company:
            del self._held[held]
            owner.absorb(held)
            self.walkers[sighting] = owner
            return owner.decide(self.gallery, time_s)
        if is_last_chance:
            del self._held[held]
            return self._announce(held, time_s)
        return []

    def _end(
        self, tracks: dict[int, Sighting], number: int, time_s: float, reason: str
    ) -> list[IdentityEvent]:
        if number not in tracks:
            return []
        if trial := tracks[number].trial:
            if not trial.evidence.count and time_s - trial.resumed_s < _MIN_REMAINDER_S:
                return self._close(tracks.pop(number), trial.since_s, reason)
            return self._hand_over(tracks, number, time_s) + self._close(tracks.pop(number), time_s, reason)
        return self._close(tracks.pop(number), time_s, reason)

    def _close(self, sighting: Sighting, time_s: float, reason: str) -> list[IdentityEvent]:
        events = []
        for held in list(self._held):
            events += self._place(held, time_s, held is self.walkers[sighting], leaving=sighting)
        walker, sighting.end_reason = self.walkers.pop(sighting), reason
        if self.fuses:
            self._ended.append(
                Sighting(
                    sighting.camera,
                    sighting.settings,
                    sighting.started_s,
                    sighting.seen_s,
                    reason,
                    sighting.places,
                )
            )
        if walker.has_left:
            walker.part()
            events.append(walker.event("end", time_s))
            self._on_departure(walker)
        return events
