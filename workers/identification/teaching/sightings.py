"""What other systems say of who was where. A sighting teaches only if exactly one walker fits it."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gaitid.workers.bus.requests import KeptWalker, Respond, Sighting, Unmatched
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.teaching.recent import REMEMBERED_S, RecentWalkers

MAX_WITHIN_S = 15.0
_MAX_OPEN = 16
_ANNOUNCED_WITHIN_S = 1.5  # of coming into view
_LEAVES_WITHIN_S = 20.0


class OpenSighting(NamedTuple):
    sighting: Sighting
    person_id: str
    respond: Respond
    closes_s: float  # on the monotonic clock: no later walker can fit it


class Sightings:
    """A badge is often read before its holder walks by, so a sighting stays open until its walkers have left."""

    def __init__(self, recent: RecentWalkers, in_view: Callable[[], Iterable[Walker]]) -> None:
        self._recent, self._in_view = recent, in_view
        self._open: list[OpenSighting] = []

    def add(self, sighting: Sighting, person_id: str, respond: Respond) -> None:
        ahead_s = sighting.time_s - time.time()
        if not (-REMEMBERED_S < ahead_s < MAX_WITHIN_S and 0 <= sighting.within_s <= MAX_WITHIN_S):
            raise InputError(
                f"the time must be within the last {REMEMBERED_S:.0f} s; check that the two clocks agree"
            )
        if len(self._open) >= _MAX_OPEN:
            raise InputError(f"{_MAX_OPEN} sightings are waiting for their walkers already")
        closes_s = time.monotonic() + ahead_s + sighting.within_s + _ANNOUNCED_WITHIN_S
        self._open.append(OpenSighting(sighting, person_id, respond, closes_s))

    def settled(self) -> Iterator[tuple[OpenSighting, KeptWalker | Unmatched]]:
        for each in [each for each in self._open if time.monotonic() > each.closes_s]:
            if result := self._result(each.sighting, each.closes_s):
                self._open.remove(each)
                yield each, result

    def _result(self, sighting: Sighting, closes_s: float) -> KeptWalker | Unmatched | None:
        zone = sighting.zone
        from_s = sighting.time_s - sighting.within_s
        to_s = sighting.time_s + sighting.within_s
        staying = {each for each in self._in_view() if each.zone == zone and each.span_s[0] <= to_s}
        left = self._recent.between(zone, from_s, to_s)
        if len(staying) + len(left) > 1:
            return Unmatched("several", f"{len(staying) + len(left)} walkers were in {zone} then")
        if staying:
            is_late = time.monotonic() > closes_s + _LEAVES_WITHIN_S
            return Unmatched("unusable", "the walker is still in view") if is_late else None
        if not left:
            return Unmatched("nobody", f"nobody walked through {zone} then")
        return left[0] if left[0].walks else Unmatched("unusable", "the walker gave no clear walk")
