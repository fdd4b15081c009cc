"""Who has just walked by. This is held in memory alone, so that a walk can be taught with review off."""

import time
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.bus.requests import KeptWalker
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.teaching.enrolment import OpenWalk

REMEMBERED_S = 60.0
_MAX_WALKERS, _MAX_HELD = 3000, 200


class _Remembered(NamedTuple):
    walker: KeptWalker
    since_s: float  # on the monotonic clock


def kept_from(walker: Walker) -> KeptWalker:
    """Its walks are those that an enrolment would take."""
    walks = []
    for track in walker.tracks:
        walk = OpenWalk()
        cycles: list[Cycle] = [each.source for each in track.evidence.cycles if each.source]
        for cycle in cycles:
            walk.add(replace(cycle, snapshot=None))
        for stride in track.evidence.strides if track.evidence.head else ():
            walk.add(stride)
        walks += walk.walks(track.camera)
    return KeptWalker(walker.id, walker.zone, *walker.span_s, walks, walker.snapshot if walks else None)


class RecentWalkers:
    def __init__(self) -> None:
        self._recent: deque[_Remembered] = deque(maxlen=_MAX_WALKERS)
        self._held: dict[str, _Remembered] = {}  # by track: those whose lessons wait for a person

    def add(self, walker: KeptWalker) -> None:
        self._recent.append(_Remembered(walker, time.monotonic()))

    def hold(self, walker: KeptWalker) -> None:
        self._held[walker.track] = _Remembered(walker, time.monotonic())

    def walker(self, track: str) -> KeptWalker | None:
        if track in self._held:
            return self._held[track].walker
        return next((each.walker for each in self._recent if each.walker.track == track), None)

    def between(self, zone: str, from_s: float, to_s: float) -> list[KeptWalker]:
        walkers = (each.walker for each in self._recent)
        return [
            each
            for each in walkers
            if each.zone == zone and each.started_s <= to_s and each.ended_s >= from_s
        ]

    def expire(self, still_waiting: Collection[str], margin_s: float) -> None:
        now_s = time.monotonic()
        while self._recent and now_s - self._recent[0].since_s > REMEMBERED_S + margin_s:
            self._recent.popleft()
        held = [(track, each) for track, each in self._held.items() if now_s - each.since_s < DAY_S]
        self._held = {track: each for track, each in held[-_MAX_HELD:] if track in still_waiting}

    def forget_walks(self, tracks: Collection[str] | None = None) -> None:
        """By default everybody's. That they walked by is still known, as a sighting must count them."""
        for each in self._recent:
            if tracks is None or each.walker.track in tracks:
                each.walker.walks, each.walker.snapshot = [], None
        self._held = {track: each for track, each in self._held.items() if track not in (tracks or ())}
