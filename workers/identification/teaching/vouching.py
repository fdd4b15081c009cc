"""What is said of one pass holds for those that are surely linked to it, earlier or later, at every camera.

It takes a person or another system to say it. A name that gaitid gave never counts.
"""

import itertools
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from gaitid.workers.bus.requests import KeptWalker, Walk
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.identification.decision.visitors import MAX_VISITORS
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.matching.pairs import Place, place_of

MAX_SPARE_BYTES = 64 << 20
_MAX_PASSES, _SEARCHED_PASSES = 50_000, 2000  # the second for a live enrolment's, which are recent
_SLACK_S = 1.0  # a track's last cycle may end after it was last marked


class Vouch(NamedTuple):
    actor: str
    person_id: str
    origin: str  # the track of which it was said


class _Pass(NamedTuple):
    chain: _Chain
    places: frozenset[Place]
    cameras: frozenset[str]
    span_s: tuple[float, float]


@dataclass(eq=False)
class _Chain:
    """Passes that are surely one visitor's."""

    visitor: str
    since_s: float = field(default_factory=time.monotonic)
    places: set[Place] = field(default_factory=set)
    spares: dict[str, KeptWalker] = field(default_factory=dict)  # by track: the first from each place
    vouch: Vouch | None = None
    taught: set[Place] = field(default_factory=set)  # under that vouch


class Vouching:
    def __init__(self) -> None:
        self._chains: dict[str, _Chain] = {}  # the oldest first
        self._passes: dict[str, _Pass] = {}  # by track
        self._changed: set[_Chain] = set()

    def add(self, walker: Walker, kept: KeptWalker, has_other_cameras: bool) -> None:
        chain = self._chains.setdefault(walker.chain, _Chain(walker.visitor))
        cycles = (each.evidence.cycles[-1] for each in walker.tracks if each.evidence.cycles)
        places = frozenset(place_of(each.scene, each.view_deg) for each in cycles)
        self._passes[walker.id] = _Pass(
            chain, places, frozenset(each.camera for each in walker.tracks), walker.span_s
        )
        if has_other_cameras and kept.walks and not places <= chain.places:
            chain.places |= places
            # Cycles overlap by half, so every other one holds the whole walk.
            walks = [replace(each, cycles=each.cycles[::2]) for each in kept.walks]
            chain.spares[walker.id] = replace(kept, walks=walks, snapshot=None)
            self._changed.add(chain)

    def track_of(self, walk: Walk) -> str | None:
        """Of a walk that was taken live."""
        for track, each in itertools.islice(reversed(self._passes.items()), _SEARCHED_PASSES):
            if walk.camera in each.cameras and each.span_s[0] <= walk.end_s <= each.span_s[1] + _SLACK_S:
                return track
        return None

    def vouch(self, vouch: Vouch) -> str | None:
        """Returns the visitor whom it is about, if they are still known."""
        if (own := self._passes.get(vouch.origin)) is None:
            return None
        chain = own.chain
        if not chain.vouch or chain.vouch.person_id != vouch.person_id:
            chain.vouch, chain.taught = vouch, set()
        chain.taught |= own.places
        self._changed.add(chain)
        return chain.visitor

    def due(self) -> Iterator[tuple[Vouch, list[KeptWalker]]]:
        """One walk for each camera and view that a vouch has not yet covered."""
        while self._changed:
            chain, walkers = self._changed.pop(), []
            for track, spare in chain.spares.items() if chain.vouch else ():
                if track in self._passes and not self._passes[track].places <= chain.taught:
                    chain.taught |= self._passes[track].places
                    walkers.append(spare)
            if chain.vouch and walkers:
                yield chain.vouch, walkers

    def withdraw(self, tracks: Collection[str] = (), people: Collection[str] = ()) -> None:
        """What was said of these tracks' chains, or of these people, no longer holds."""
        chains = {self._passes[each].chain for each in tracks if each in self._passes}
        chains |= {
            each for each in self._chains.values() if people and each.vouch and each.vouch.person_id in people
        }
        for chain in chains:
            chain.vouch = None

    def forget_walks(self, prefixes: Collection[str] = ("",)) -> None:
        """Of the tracks that start so. By default everybody's."""
        starts = tuple(each.lower() for each in prefixes)
        for chain in self._chains.values():
            chain.spares = {
                track: each for track, each in chain.spares.items() if not track.startswith(starts)
            }

    def expire(self) -> None:
        now_s, latest = time.monotonic(), list(self._chains.items())[-MAX_VISITORS:]
        self._chains = {name: each for name, each in latest if now_s - each.since_s < DAY_S}
        kept, size_bytes = set(self._chains.values()), 0
        passes = list(self._passes.items())[-_MAX_PASSES:]
        self._passes = {track: each for track, each in passes if each.chain in kept}
        for chain in reversed(self._chains.values()):
            walks = (walk for spare in chain.spares.values() for walk in spare.walks)
            size_bytes += sum(cycle.silhouettes.nbytes for walk in walks for cycle in walk.cycles)
            if size_bytes > MAX_SPARE_BYTES:
                chain.spares.clear()
