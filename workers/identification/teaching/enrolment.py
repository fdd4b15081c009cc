"""Gathers whole walks for an enrolment, and notices when it cannot tell whose they are."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass, field

from gaitid.workers.bus.messages import CameraMessage, Cycle, Position, Stride, TimeMark, TrackEnd, TrackStart
from gaitid.workers.bus.requests import Taken, TakeWalks, Walk
from gaitid.workers.common.boxes import area_px, overlap_px
from gaitid.workers.common.errors import AmbiguousWalker, InputError
from gaitid.workers.matching.clarity import MIN_QUALITY
from gaitid.workers.vision.silhouette.analyser import UNCLEAR

MAX_CYCLES_PER_WALK = MAX_STRIDES_PER_WALK = 10
_MARKS_TOGETHER = 6  # about 0.7 s; less is one walker's track being handed over
_LAPSE_S = 10.0


@dataclass
class OpenWalk:
    cycles: list[Cycle] = field(default_factory=list)
    strides: list[Stride] = field(default_factory=list)
    _offered: int = 0

    def add(self, feature: Cycle | Stride) -> None:
        if isinstance(feature, Stride):
            self.strides += [feature][: MAX_STRIDES_PER_WALK - len(self.strides)]
        elif feature.quality >= MIN_QUALITY:
            # A long walk is thinned ever more, so that what is kept spans all of it.
            if self._offered % (1 << (self._offered // MAX_CYCLES_PER_WALK).bit_length()) == 0:
                self.cycles.append(feature)
            if len(self.cycles) > MAX_CYCLES_PER_WALK:
                self.cycles = self.cycles[::2]
            self._offered += 1

    def walks(self, camera: str) -> list[Walk]:
        """A rig gives one of each kind."""
        both = Walk(camera, cycles=self.cycles), Walk(camera, strides=self.strides)
        return [walk for walk in both if walk.cycles or walk.strides]


class WalkCollector:
    def __init__(self, allows_company: bool = False) -> None:
        self._allows_company = allows_company
        self.reasons: list[str] = []  # why tracks gave no walk
        self._open: dict[tuple[str, int], OpenWalk] = {}
        self._together: Counter[tuple[str, int, int]] = Counter()

    def process(self, message: CameraMessage) -> list[Walk]:
        match message:
            case TrackStart(camera=camera, track=track):
                self._open[camera, track] = OpenWalk()
            case Cycle() | Stride() if (message.camera, message.track) in self._open:
                self._open[message.camera, message.track].add(message)
            case TimeMark() if not self._allows_company:
                self._refuse_company(message)
            case TrackEnd(camera=camera, track=track) if (camera, track) in self._open:
                if walks := self._open.pop((camera, track)).walks(camera):
                    return walks
                self.reasons.append(message.reason or UNCLEAR)
        return []

    def _refuse_company(self, mark: TimeMark) -> None:
        for a, b in itertools.combinations([place for place in mark.positions if place.alone], 2):
            if self._could_be_confused(mark.camera, a, b):
                self._together[mark.camera, a.track, b.track] += 1
            if self._together[mark.camera, a.track, b.track] >= _MARKS_TOGETHER:
                raise AmbiguousWalker(
                    f"{mark.camera}: two people are in view together; cannot tell which is meant"
                )

    def _could_be_confused(self, camera: str, a: Position, b: Position) -> bool:
        """Somebody far off cannot, nor can a piece of the walker, unless each gives a walk."""
        if all(self._open.get((camera, place.track), OpenWalk()).walks(camera) for place in (a, b)):
            return True
        shorter_px, taller_px = sorted(place.box[3] - place.box[1] for place in (a, b))
        are_apart = 2 * overlap_px(a.box, b.box) < min(area_px(a.box), area_px(b.box))
        return are_apart and 2 * shorter_px > taller_px


@dataclass
class _Session:
    zone: str
    asked_s: float = 0.0
    collector: WalkCollector = field(default_factory=WalkCollector)
    walks: list[Walk] = field(default_factory=list)
    refusal: str | None = None


class LiveEnrolments:
    """Their walks stay in memory, and only while their command keeps asking."""

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}

    def observe(self, zone: str, message: CameraMessage) -> None:
        for name, session in list(self._sessions.items()):
            if time.monotonic() - session.asked_s > _LAPSE_S:
                del self._sessions[name]
            elif session.zone == zone and not session.refusal:
                try:
                    session.walks += session.collector.process(message)
                except InputError as error:
                    session.refusal = str(error)

    def take(self, request: TakeWalks) -> Taken:
        session = self._sessions.setdefault(request.session, _Session(request.zone))
        if session.refusal:
            raise InputError(session.refusal)
        walks, session.walks, session.asked_s = session.walks, [], time.monotonic()
        reasons, session.collector.reasons = session.collector.reasons, []
        return Taken(walks, reasons)
