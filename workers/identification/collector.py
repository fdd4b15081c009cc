"""Gathers whole walks for an enrolment, and notices when it cannot tell whose they are."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from workers.bus.messages import CameraMessage, Cycle, Stride, TimeMark, TrackEnd, TrackStart
from workers.bus.requests import Walk
from workers.common.errors import AmbiguousWalker

MAX_CYCLES_PER_WALK = MAX_STRIDES_PER_WALK = 10
_MARKS_TOGETHER = 6  # about 0.7 s; less is one walker's track being handed over


@dataclass
class _Open:
    cycles: list[Cycle] = field(default_factory=list)
    strides: list[Stride] = field(default_factory=list)
    seen: int = 0


class WalkCollector:
    def __init__(self) -> None:
        self.reasons: list[str] = []  # why tracks gave no walk
        self._open: dict[tuple[str, int], _Open] = {}
        self._together: Counter[tuple[str, int, int]] = Counter()

    def process(self, message: CameraMessage) -> list[Walk]:
        match message:
            case TrackStart(camera=camera, track=track):
                self._open[camera, track] = _Open()
            case Cycle(camera=camera, track=track) if (camera, track) in self._open:
                walk = self._open[camera, track]
                # A long walk is thinned ever more, so that what is kept spans all of it.
                if walk.seen % (1 << (walk.seen // MAX_CYCLES_PER_WALK).bit_length()) == 0:
                    walk.cycles.append(message)
                if len(walk.cycles) > MAX_CYCLES_PER_WALK:
                    walk.cycles = walk.cycles[::2]
                walk.seen += 1
            case Stride(camera=camera, track=track) if (camera, track) in self._open:
                walk = self._open[camera, track]
                walk.strides += [message][: MAX_STRIDES_PER_WALK - len(walk.strides)]
                walk.seen += 1
            case TimeMark():
                self._refuse_company(message)
            case TrackEnd(camera=camera, track=track) if (camera, track) in self._open:
                walk = self._open.pop((camera, track))
                if walk.seen:
                    return [Walk(camera, walk.cycles, walk.strides)]
                self.reasons.append(message.reason)
        return []

    def _refuse_company(self, mark: TimeMark) -> None:
        for a, b in itertools.combinations([place for place in mark.positions if place.alone], 2):
            heights_px = sorted(place.box[3] - place.box[1] for place in (a, b))
            both_usable = all(self._open.get((mark.camera, place.track), _Open()).seen for place in (a, b))
            if heights_px[0] > 0.5 * heights_px[1] or both_usable:
                self._together[mark.camera, a.track, b.track] += 1
            if self._together[mark.camera, a.track, b.track] >= _MARKS_TOGETHER:
                raise AmbiguousWalker(
                    f"{mark.camera}: two people are in view together; cannot tell which is meant"
                )
