"""The stage for a head that something else has tracked: one walker, a point at a time."""

from gaitid.workers.bus.messages import (
    CameraMessage,
    HeadPoint,
    Input,
    Position,
    SourceEnd,
    TimeMark,
    TrackEnd,
    TrackStart,
)
from gaitid.workers.vision.head.strides import StrideCutter
from gaitid.workers.vision.passages import MARK_INTERVAL_S
from gaitid.workers.vision.stage import MAX_FRAME_GAP_S, Condition, Watcher


class TrajectoryStage:
    wanted_interval_s = 0.0

    def __init__(self, camera: str) -> None:
        self.is_thorough = False
        self.watchers: list[Watcher] = []  # there are no pictures to show them
        self._camera = camera
        self._track = 0
        self._cutter: StrideCutter | None = None
        self._has_strides = False
        self._last_s = self._marked_s = 0.0

    @property
    def is_running(self) -> bool:
        return self._cutter is not None

    def condition(self) -> Condition:
        return Condition()

    def process(self, message: Input) -> list[CameraMessage]:
        if not isinstance(message, HeadPoint):
            return [*self._end(), message] if isinstance(message, SourceEnd) else []
        time_s = message.time_s
        out = [] if 0 <= time_s - self._last_s < MAX_FRAME_GAP_S else self._end()
        self._last_s = time_s
        if self._cutter is None:
            self._track += 1
            self._cutter = StrideCutter(self._camera, self._track)
            self._has_strides = False
            out.append(TrackStart(self._camera, time_s, self._track))
        strides = self._cutter.add(time_s, message.position_m)
        self._has_strides |= bool(strides)
        out += strides
        if abs(time_s - self._marked_s) > MARK_INTERVAL_S:
            self._marked_s = time_s
            out.append(
                TimeMark(
                    self._camera, time_s, [Position(self._track, (0, 0, 0, 0), True, message.position_m[:2])]
                )
            )
        return out

    def _end(self) -> list[CameraMessage]:
        cutter, self._cutter = self._cutter, None
        if cutter is None:
            return []
        strides = cutter.flush()
        reason = "" if self._has_strides or strides else cutter.objection
        return [*strides, TrackEnd(self._camera, self._last_s, self._track, reason)]
