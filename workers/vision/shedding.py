"""What a vision worker does when it cannot keep up. Gaps in every camera would spoil every answer, so some give way."""

from collections.abc import Sequence

from gaitid.workers.vision.feed import CameraFeed

_OVERLOADED_SHARE = 0.02  # of frames, dropped
_ROOM_SHARE = 0.75  # of the time, busy
_KEPT_SHARE = 0.9  # of the cameras that it seems able to carry
_SHED_AFTER_REPORTS, _READMIT_AFTER_REPORTS = 2, 5
_LEAST_BUSY_SHARE = 0.05


class Shedder:
    def __init__(self, feeds: Sequence[CameraFeed]) -> None:
        """The last feeds are set aside first."""
        self._feeds = feeds
        self._strained = self._rested = 0  # reports running

    def balance(self, busy_share: float) -> None:
        """Once before each report."""
        running = [feed for feed in self._feeds if not feed.is_shed and feed.recent_frames]
        dropped = sum(feed.recent_drops for feed in running)
        seen = sum(feed.recent_frames for feed in running)
        has_room = busy_share < _ROOM_SHARE
        self._strained = self._strained + 1 if dropped > _OVERLOADED_SHARE * seen and not has_room else 0
        self._rested = self._rested + 1 if has_room and not dropped else 0
        shed = [feed for feed in self._feeds if feed.is_shed]
        if self._strained >= _SHED_AFTER_REPORTS:
            for feed in running[max(1, int(_KEPT_SHARE * len(running) * seen / (seen + dropped))) :]:
                feed.is_shed = True
            self._strained = 0
        elif shed and self._rested >= _READMIT_AFTER_REPORTS:
            room = int(len(running) * (_ROOM_SHARE / max(busy_share, _LEAST_BUSY_SHARE) - 1))
            for feed in shed[: max(1, room)]:
                feed.readmit()
            self._rested = 0
