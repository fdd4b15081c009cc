"""One zone's tracks: gives each its evidence, and ends it where it may have passed to somebody else."""

import itertools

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
from gaitid.workers.identification.decision import continuity
from gaitid.workers.identification.decision.embedding import EmbeddedCycle
from gaitid.workers.identification.decision.roster import Roster
from gaitid.workers.identification.decision.tracks import Probation, Track

FORGOTTEN_AFTER_S = 3.0  # a track that its camera's marks no longer mention
MAX_TRACKS_PER_CAMERA = 128
_MIN_REMAINDER_S = 1.0  # what shows for less after an interruption, and gives nothing, is no new walker


class Zone:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.cameras: dict[str, CameraSettings] = {}
        self.tracks: dict[str, dict[int, Track]] = {}
        self._marked_s: dict[str, float] = {}

    def set_cameras(
        self, cameras: dict[str, CameraSettings], overlap: bool, time_s: float
    ) -> list[IdentityEvent]:
        changed = [
            name
            for name, own in self.cameras.items()
            if (own, self.roster.overlap) != (cameras.get(name), overlap)
        ]
        events = [event for name in changed for event in self.process(SourceEnd(name, time_s))]
        self.cameras, self.tracks = cameras, {name: self.tracks.get(name, {}) for name in cameras}
        self.roster.overlap, self.roster.overlapping_cameras = overlap, len(cameras) if overlap else 1
        self.roster.fuses = (
            len(cameras if overlap else {settings.sensor for settings in cameras.values()}) > 1
        )
        return events

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        return self._take(message) + self.roster.release()

    def _take(self, message: CameraMessage) -> list[IdentityEvent]:
        tracks, time_s = self.tracks[message.camera], message.time_s
        match message:
            case TrackStart(track=number) if len(tracks) < MAX_TRACKS_PER_CAMERA:
                events = self._end(tracks, number, time_s, "lost")
                tracks[number] = Track(message.camera, self.cameras[message.camera], time_s, time_s)
                tracks[number].first_snapshot = message.snapshot
                return events + self.roster.open(tracks[number], time_s)
            case EmbeddedCycle(track=number) | Stride(track=number) if number in tracks:
                time_s = max(time_s, self._marked_s.get(message.camera, 0.0))  # a buffered cycle is older
                events = self._weigh(tracks, number, message, time_s)
                return events + self.roster.compare_walks(tracks[number], time_s)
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

    def _weigh(
        self, tracks: dict[int, Track], number: int, feature: EmbeddedCycle | Stride, time_s: float
    ) -> list[IdentityEvent]:
        track = tracks[number]
        walker, probation = self.roster.walkers[track], track.probation
        evidence = (
            probation.evidence if probation and feature.time_s > probation.resumed_s else track.evidence
        )
        evidence.add(feature.description if isinstance(feature, EmbeddedCycle) else feature)
        if probation and evidence is probation.evidence:
            if not continuity.confirms(track, walker, self.roster.gallery):
                is_settled = evidence.count >= continuity.MAX_PROBATION_FEATURES
                return self._hand_over(tracks, number, time_s) if is_settled else []
            track.evidence.extend(evidence)
            track.probation = None
        elif not probation and continuity.has_changed(evidence, self.roster.gallery.model):
            latest = evidence.split_off(continuity.RECENT_CYCLES)
            changed_s = feature.time_s - 2 * (latest.period_s or 0)
            track.probation = Probation(
                max(changed_s, track.started_s, track.taken_over_s), changed_s, latest
            )
            return self._hand_over(tracks, number, time_s)
        return walker.decide(self.roster.gallery, time_s)

    def _doubt(
        self, tracks: dict[int, Track], number: int, interruption: Interruption
    ) -> list[IdentityEvent]:
        track, events = tracks[number], []
        if track.probation and track.probation.evidence.count:  # it cannot be pooled with what comes now
            events = self._hand_over(tracks, number, interruption.since_s)
            track = tracks[number]
        if self.roster.walkers[track].has_evidence:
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
        return self.roster.close(old, probation.since_s, "occluded") + self.roster.open(new, time_s)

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
                    together.add(self.roster.walkers[track])
        for one, other in itertools.combinations(together, 2):
            one.meet(other)
        events += [
            e
            for walker in together
            if walker.person in walker.barred
            for e in walker.decide(self.roster.gallery, mark.time_s)
        ]
        for number, track in list(tracks.items()):
            if abs(mark.time_s - track.seen_s) > FORGOTTEN_AFTER_S:
                events += self._end(tracks, number, mark.time_s, "lost")
            elif track.probation and mark.time_s - track.probation.resumed_s > continuity.MAX_PROBATION_S:
                events += self._hand_over(tracks, number, mark.time_s)
            else:
                events += self.roster.part_if_strayed(track, mark.time_s)
                events += self.roster.walkers[track].decide_if_paused(self.roster.gallery, mark.time_s)
        return events + self.roster.place_held(mark.time_s)

    def _end(self, tracks: dict[int, Track], number: int, time_s: float, reason: str) -> list[IdentityEvent]:
        if number not in tracks:
            return []
        if probation := tracks[number].probation:
            if not probation.evidence.count and time_s - probation.resumed_s < _MIN_REMAINDER_S:
                return self.roster.close(tracks.pop(number), probation.since_s, reason)
            return self._hand_over(tracks, number, time_s) + self.roster.close(
                tracks.pop(number), time_s, reason
            )
        return self.roster.close(tracks.pop(number), time_s, reason)
