"""What other systems say of who was where. A claim teaches only if exactly one walker fits it."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from workers.bus.requests import Claim, KeptWalker, Reply, Unclaimed
from workers.common.errors import InputError
from workers.identification.memory import REMEMBERED_S, Memory
from workers.identification.walker import Walker

MAX_WITHIN_S = 15.0
_MAX_OPEN = 16
_ANNOUNCED_WITHIN_S = 1.5  # of coming into view
_LEAVES_WITHIN_S = 20.0

Respond = Callable[[Reply], None]


class OpenClaim(NamedTuple):
    claim: Claim
    respond: Respond
    closes_s: float  # on the monotonic clock: no later walker can fit it


class Claims:
    """A badge is often read before its holder walks by, so a claim stays open until its walkers have left."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._open: list[OpenClaim] = []

    def add(self, claim: Claim, respond: Respond) -> None:
        ahead_s = claim.time_s - time.time()
        if not (-REMEMBERED_S < ahead_s < MAX_WITHIN_S and 0 <= claim.within_s <= MAX_WITHIN_S):
            raise InputError(
                f"the time must be within the last {REMEMBERED_S:.0f} s; check that the two clocks agree"
            )
        if len(self._open) >= _MAX_OPEN:
            raise InputError(f"{_MAX_OPEN} sightings are waiting for their walkers already")
        closes_s = time.monotonic() + ahead_s + claim.within_s + _ANNOUNCED_WITHIN_S
        self._open.append(OpenClaim(claim, respond, closes_s))

    def settled(
        self, in_view: Callable[[], Iterable[Walker]]
    ) -> Iterator[tuple[OpenClaim, KeptWalker | Unclaimed]]:
        for each in [each for each in self._open if time.monotonic() > each.closes_s]:
            if result := self._result(each, in_view()):
                self._open.remove(each)
                yield each, result

    def _result(self, waiting: OpenClaim, in_view: Iterable[Walker]) -> KeptWalker | Unclaimed | None:
        claim = waiting.claim
        from_s, to_s = claim.time_s - claim.within_s, claim.time_s + claim.within_s
        staying = {each for each in in_view if each.zone == claim.zone and each.span_s[0] <= to_s}
        left = self._memory.between(claim.zone, from_s, to_s)
        if len(staying) + len(left) > 1:
            return Unclaimed("several", f"{len(staying) + len(left)} walkers were in {claim.zone} then")
        if staying:
            is_late = time.monotonic() > waiting.closes_s + _LEAVES_WITHIN_S
            return Unclaimed("unusable", "the walker is still in view") if is_late else None
        if not left:
            return Unclaimed("nobody", f"nobody walked through {claim.zone} then")
        return left[0] if left[0].walks else Unclaimed("unusable", "the walker gave no clear walk")
