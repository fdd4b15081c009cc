"""One camera before the service's own core, on a real store but with no sockets, so that a month takes minutes."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from gaitid.workers.bus.events import IdentityEvent, Published
from gaitid.workers.bus.messages import Cycle, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.core import Core
from gaitid.workers.identification.settings import EventSettings, ReviewSettings, Settings
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.store.writer import create_if_new

CAMERA, ZONE = "door", "hall"
_WALK_S = 3.0


class Door(Core):
    def __init__(
        self, store_path: Path, review: ReviewSettings, matching: MatchSettings | None = None
    ) -> None:
        create_if_new(store_path)
        cameras, self._tracks = {CAMERA: CameraSettings(source=CAMERA, zone=ZONE)}, itertools.count(1)
        self.published: list[Published] = []
        settings = Settings(
            store_path, cameras, matching or MatchSettings(), EventSettings(), review, 1.0, [], {}
        )
        super().__init__(settings, lambda _, message: self.published.append(message))
        self.start_watching()

    def walk(self, cycles: Sequence[Cycle], ago_s: float = 0.0) -> IdentityEvent:
        """Somebody walks by, and has just left. Returns their last event."""
        track, end_s = next(self._tracks), time.time() - ago_s
        self.observe(
            [
                TrackStart(CAMERA, end_s - _WALK_S, track),
                *(replace(each, camera=CAMERA, track=track, time_s=end_s) for each in cycles),
                TimeMark(CAMERA, end_s, [Position(track, (0, 0, 1, 1), True)]),
                TrackEnd(CAMERA, end_s, track, ""),
            ]
        )
        end = self.published[-1]
        assert isinstance(end, IdentityEvent)
        return end
