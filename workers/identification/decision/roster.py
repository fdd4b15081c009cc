"""One zone's walkers: opens and ends them, and joins what two cameras see of the same one.

A second camera's track is held, unannounced, until it is known whose it is.
"""

import math
from collections import deque

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.identification.decision import joining
from gaitid.workers.identification.decision.tracks import NEARBY_S, Track, partners_of
from gaitid.workers.identification.decision.visitors import Visitors
from gaitid.workers.identification.decision.walker import OnDeparture, Walker
from gaitid.workers.matching.gallery import Gallery

MAX_HOLD_S = 2.6  # a second sensor's track waits so long for a partner, then stands alone
MAX_OVERLAP_HOLD_S = 4.0  # and where the cameras overlap, as two walks take longer to compare
_EARLY_JOINING_CYCLES = 2


class Roster:
    def __init__(self, gallery: Gallery, visitors: Visitors, on_departure: OnDeparture) -> None:
        self.gallery, self._visitors, self._on_departure = gallery, visitors, on_departure
        self.fuses = self.overlap = False
        self.overlapping_cameras = 1
        self.walkers: dict[Track, Walker] = {}  # of the open tracks
        self.leaving: dict[Walker, float] = {}  # and when they left. A held track may yet prove to be theirs
        self._held: dict[Walker, float] = {}  # and since when
        self._ended: deque[Track] = deque(maxlen=64)

    def open(self, track: Track, time_s: float) -> list[IdentityEvent]:
        walker = self.walkers[track] = Walker([track], self._visitors.follow, self.overlapping_cameras)
        others = (
            each for each, owner in self.walkers.items() if owner.announced and each.camera != track.camera
        )
        if self.fuses and any(
            self.overlap or each.settings.sensor != track.settings.sensor for each in others
        ):
            self._held[walker] = time_s
            return []
        return self._announce(walker, time_s)

    def compare_walks(self, track: Track, time_s: float) -> list[IdentityEvent]:
        """Where the cameras overlap, each new cycle may join two tracks, or part them."""
        if not self.overlap:
            return []
        events = []
        if joining.walks_apart(track, self.walkers[track], self.gallery):
            events += self._part(track, time_s)
        for held in [
            each for each in self._held if each.tracks[0].evidence.cycle_count >= _EARLY_JOINING_CYCLES
        ]:
            if owner := self._owner_by_walk(held, is_last_chance=False):
                events += self._join(held, owner, time_s)
        return events

    def part_if_strayed(self, track: Track, time_s: float) -> list[IdentityEvent]:
        return (
            self._part(track, time_s)
            if self.fuses and joining.has_strayed(track, self.walkers[track])
            else []
        )

    def place_held(self, time_s: float) -> list[IdentityEvent]:
        hold_s = MAX_OVERLAP_HOLD_S if self.overlap else MAX_HOLD_S
        return [
            event
            for walker, since_s in list(self._held.items())
            for event in self._place(walker, time_s, is_last_chance=abs(time_s - since_s) > hold_s)
        ]

    def close(self, track: Track, time_s: float, reason: str) -> list[IdentityEvent]:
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

    def release(self) -> list[IdentityEvent]:
        """Ends the walkers who have left, and who no longer wait for anybody."""
        events = []
        for held in [each for each in self._held if each.has_left]:
            if not any(joining.may_yet_join(held.tracks[0], each) for each in self.walkers.values()):
                events += self._settle(held, self.leaving[held])
        return events + self._see_off()

    def _announce(self, walker: Walker, time_s: float) -> list[IdentityEvent]:
        walker.announced = True
        return [walker.event("new", time_s), *walker.decide(self.gallery, time_s)]

    def _part(self, track: Track, time_s: float) -> list[IdentityEvent]:
        """Two cameras' tracks were two people after all. Each keeps only its own evidence."""
        walker = self.walkers[track]
        walker.tracks = [each for each in walker.tracks if each.end_reason is None and each is not track]
        events = walker.decide(self.gallery, time_s)
        other = self.walkers[track] = Walker(
            [track], self._visitors.follow, self.overlapping_cameras, barred=set(walker.barred)
        )
        if walker.person or not walker.named:
            other.meet(walker)
        return events + self._announce(other, time_s)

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

    def _see_off(self) -> list[IdentityEvent]:
        events = []
        for walker, time_s in list(self.leaving.items()):
            is_awaited = any(joining.may_yet_join(each.tracks[0], walker) for each in self._held)
            if walker in self._held or (self.overlap and is_awaited):
                continue
            del self.leaving[walker]
            # No more evidence will come. And others may have left meanwhile, and so be linked, or ruled out.
            events += walker.decide(self.gallery, time_s)
            walker.part()
            self._visitors.see_off(walker, self.gallery)
            events.append(walker.event("end", time_s))
            self._on_departure(walker)
        return events
