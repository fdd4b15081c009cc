"""One zone's walkers: opens and ends them, and joins what two sensors see of the same one."""

import itertools
from collections import deque

from workers.bus.messages import (
    CameraMessage,
    Cycle,
    IdentityEvent,
    SourceEnd,
    Stride,
    TimeMark,
    TrackEnd,
    TrackStart,
)  # fmt: skip
from workers.capture.settings import CameraSettings
from workers.head.features import features_of
from workers.head.strides import joined
from workers.identification import head_gallery
from workers.identification.gallery import Gallery
from workers.identification.sightings import NEARBY_S, Sighting, partners_of
from workers.identification.walker import Walker

FORGOTTEN_AFTER_S = 3.0  # a track that its camera's marks no longer mention
MAX_HOLD_S = 2.6  # a second sensor's track waits so long for a partner, then stands alone
MAX_TRACKS_PER_CAMERA = 128


class Zone:
    def __init__(self, cameras: dict[str, CameraSettings], gallery: Gallery) -> None:
        self.gallery = gallery
        self.walkers: dict[Sighting, Walker] = {}  # of the open sightings
        self._cameras = cameras
        self.tracks: dict[str, dict[int, Sighting]] = {camera: {} for camera in cameras}
        self._marked_s: dict[str, float] = {}
        self._ended: deque[Sighting] = deque(maxlen=64)
        self._held: dict[Walker, float] = {}  # and since when
        self.fuses = len({settings.sensor for settings in cameras.values()}) > 1

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        tracks, time_s = self.tracks[message.camera], message.time_s
        match message:
            case TrackStart(track=number) if len(tracks) < MAX_TRACKS_PER_CAMERA:
                events = self._end(tracks, number, time_s, "lost")
                tracks[number] = Sighting(message.camera, self._cameras[message.camera], time_s, time_s)
                return events + self._open(tracks[number], time_s)
            case Cycle(track=number) | Stride(track=number) if number in tracks:
                return self._weigh(tracks[number], message)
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

    def _weigh(self, sighting: Sighting, feature: Cycle | Stride) -> list[IdentityEvent]:
        time_s = max(feature.time_s, self._marked_s.get(feature.camera, 0.0))
        sighting.features += 1
        if isinstance(feature, Cycle):
            sighting.cycles.append(self.gallery.describe(feature))
            sighting.period_s = feature.period_s
        else:
            sighting.strides.append(feature)
            if found := features_of(joined(sighting.strides)):
                sighting.head, sighting.period_s = head_gallery.describe(found), 1 / found.cadence_hz
        walker, events = self.walkers[sighting], []
        others = [each for each in walker.sightings if each.end_reason is None and each is not sighting]
        if not all(
            sighting.might_be(other, NEARBY_S) for other in others
        ):  # they have parted, so they were two people
            newer = max(sighting, *others, key=walker.sightings.index)
            walker.sightings.remove(newer)
            self.walkers[newer] = Walker([newer], barred=set(walker.barred))
            events = self._announce(self.walkers[newer], time_s)
        return events + walker.decide(self.gallery, time_s)

    def _mark(self, tracks: dict[int, Sighting], mark: TimeMark) -> list[IdentityEvent]:
        together, events, self._marked_s[mark.camera] = set(), [], mark.time_s
        for place in mark.positions:
            if place.track not in tracks:  # its start went to a worker that has since been replaced
                events += self.process(TrackStart(mark.camera, mark.time_s, place.track))
            if sighting := tracks.get(place.track):
                sighting.seen_s = mark.time_s
                if place.floor_m:
                    sighting.places.append((mark.time_s, *place.floor_m))
                if place.alone:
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
        sighting = tracks.pop(number, None)
        if sighting is None:
            return []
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
        return events
