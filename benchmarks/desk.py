"""The identification worker's own objects on a real store, with no sockets, so that a month takes minutes."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from workers.bus.events import IdentityEvent
from workers.bus.messages import Cycle, Position, TimeMark, TrackEnd, TrackStart
from workers.bus.requests import Reply
from workers.bus.sockets import Publisher
from workers.capture.settings import CameraSettings
from workers.identification.announcer import Announcer
from workers.identification.desk import Desk, DeskRequest
from workers.identification.health import Health
from workers.identification.settings import EventSettings, ReviewSettings, Settings
from workers.matching.settings import MatchSettings
from workers.store.writer import Writer, create_if_new

CAMERA, ZONE = "door", "hall"
_WALK_S = 3.0


class Door:
    def __init__(self, store_path: Path, review: ReviewSettings) -> None:
        create_if_new(store_path)
        cameras, health = {CAMERA: CameraSettings(source=CAMERA, zone=ZONE)}, Health()
        self.store, self._tracks = Writer(store_path), itertools.count(1)
        self._announcer = Announcer(self.store, Publisher([]), health, with_candidates=False)
        settings = Settings(store_path, cameras, MatchSettings(), EventSettings(), review, 1.0, [])
        self.desk = Desk(settings, self.store, self._announcer, health)
        self.desk.identifier.set_cameras(cameras, 0.0)
        self.desk.enrolments.zones = {ZONE}

    def walk(self, cycles: Sequence[Cycle], ago_s: float = 0.0) -> IdentityEvent:
        """Somebody walks by, and has just left. Returns their last event."""
        track, end_s = next(self._tracks), time.time() - ago_s
        messages = [
            TrackStart(CAMERA, end_s - _WALK_S, track),
            *(replace(each, camera=CAMERA, track=track, time_s=end_s) for each in cycles),
            TimeMark(CAMERA, end_s, [Position(track, (0, 0, 1, 1), True)]),
            TrackEnd(CAMERA, end_s, track, ""),
        ]
        events = [event for message in messages for event in self.desk.identifier.process(message)]
        self._announcer.announce(events)
        return events[-1]

    def ask(self, request: DeskRequest) -> Reply:
        replies: list[Reply] = []
        self.desk.serve(request, replies.append)
        while not replies:
            self.desk.settle_claims()
            if self.desk.refitter.has_finished:
                self.desk.deliver_fit()
            time.sleep(0.001)
        return replies[0]
