"""The head stage: one rig's pairs in, tracks and strides out."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workers.bus.messages import CameraMessage, Stride
from workers.common.errors import InputError
from workers.head.backdrop import Backdrop
from workers.head.follower import HeadFollower
from workers.head.geometry import Eye
from workers.head.rig import Rig
from workers.head.strides import StrideCutter
from workers.head.vertex import Head, Pair, acquire, peaks_of
from workers.scene.picture import shrink_of
from workers.scene.scene import Polygon, View
from workers.scene.stage import VisionStage
from workers.scene.tracker import Track

_SEARCH_INTERVAL_S = 0.09
_COMPANY_INTERVAL_S = 0.31
_SAME_HEAD_M, _SAME_BODY_M = 0.25, 0.33
_MAX_RECOVERY_S = 1.0
_SWAP_VOTES = 8


class _HeadAnalyst(StrideCutter):
    def __init__(self, camera: str, track: int, pair_of: Callable[[View], Pair]) -> None:
        super().__init__(camera, track)
        self._pair_of = pair_of
        self.objection = "no head found"
        self.follower: HeadFollower | None = None
        self.first_m: np.ndarray | None = None
        self.vertex_m: np.ndarray | None = None
        self.searched_s = -math.inf

    def look(self, view: View, track: Track) -> list[Stride]:
        frame = view.frame
        if not self.follower or self.follower.is_lost(frame.time_s):
            return []
        vertex_m = self.follower.follow(self._pair_of(view), frame.time_s, frame.skew_s)
        if vertex_m is None:
            return []
        if self.first_m is None:
            self.first_m, self.objection = vertex_m, "too short"
        self.vertex_m = vertex_m
        return self.add(frame.time_s, vertex_m.tolist())


class HeadStage(VisionStage[_HeadAnalyst]):
    frame_dimensions = 3
    move_tolerance_share = 0.003  # a fifth of a degree with a usual lens, or 13 mm of height at 4 m

    def __init__(self, camera: str, ignore: Sequence[Polygon], rig: Rig) -> None:
        if rig.floor_to_left is None:
            raise InputError("the rig has no floor yet; add it with `gaitid calibrate floor`")
        super().__init__(camera, ignore, segmented=False)
        self._size_px = rig.size_px
        self._eyes = (
            Eye(rig.left, rig.floor_to_left),
            Eye(rig.right, rig.floor_to_left.then(rig.left_to_right)),
        )
        self._backdrop: Backdrop | None = None
        self._swap_votes = 0

    def calibrated_size_px(self) -> tuple[int, int]:
        return self._size_px

    def new_analyst(self, track: Track) -> _HeadAnalyst:
        return _HeadAnalyst(self.camera, track.number, self._pair_of)

    def spoilt_by(self, track: Track) -> str:
        return ""  # only the head matters, wherever the feet are

    def clear_area_px(self, track: Track) -> int:
        follower = self.analyst_of(track).follower
        return 1 if follower and follower.is_current else 0

    def is_obscured(self, followed: Any) -> bool:
        return False  # the follower must go on looking

    def trusted(self, features: Sequence[CameraMessage], analyst: _HeadAnalyst) -> Sequence[CameraMessage]:
        """A knocked rig measures everybody as somebody else, so each stride is checked before it goes out."""
        if features:
            self.check_anchor()
            if self.has_moved:
                analyst.objection = "camera moved"
                return ()
        return features

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        vertex_m = self.analyst_of(track).vertex_m
        return None if vertex_m is None or not track.pin else (float(vertex_m[0]), float(vertex_m[1]))

    def looks_like_walker(self, track: Track, view: View) -> bool:
        analyst = self.analyst_of(track)
        return (
            analyst.first_m is not None
            and analyst.vertex_m is not None
            and math.dist(analyst.first_m, analyst.vertex_m) > 0.4
        )

    def after_looking(self, view: View) -> None:
        """Look for new and lost heads, and pin each track to its head for the next frame."""
        time_s, shrink = view.frame.time_s, shrink_of(view.frame)
        self._backdrop_for(view).refresh(view)
        for track in list(view.tracks):
            analyst = self.analyst_of(track)
            if analyst.follower and time_s - analyst.follower.seen_s > _MAX_RECOVERY_S:
                track.end_reason = "lost"  # a head found now might be somebody else's
            following = analyst.follower and not analyst.follower.is_lost(time_s)
            if track.blob and time_s - analyst.searched_s > (
                _COMPANY_INTERVAL_S if following else _SEARCH_INTERVAL_S
            ):
                analyst.searched_s = time_s
                for x, y in peaks_of(track.blob):
                    self._try_peak(view, track, (x + 0.5) * shrink, y * shrink)
        for track in view.tracks:
            follower = self.analyst_of(track).follower
            track.pin = (
                tuple(self._eyes[0].window(follower.centre_at(time_s))[0, :2] / shrink) if follower else None
            )

    def _backdrop_for(self, view: View) -> Backdrop:
        if self._backdrop is None or self._backdrop.pixels.dtype != view.frame.pixels.dtype:
            self._backdrop = Backdrop(view)
        return self._backdrop

    def _pair_of(self, view: View) -> Pair:
        return Pair(view.frame.pixels, self._backdrop_for(view).pixels)

    def _try_peak(self, view: View, track: Track, x_px: float, y_px: float) -> None:
        time_s = view.frame.time_s
        followers = [(each, follower) for each in view.tracks if (follower := self.analyst_of(each).follower)]
        for _, follower in followers:
            window = self._eyes[0].window(follower.centre_at(time_s))
            if (
                not follower.is_lost(time_s)
                and math.dist(window[0, :2], (x_px, y_px)) < _SAME_HEAD_M * window[1, 0]
            ):
                return
        head = acquire(self._eyes, self._pair_of(view), x_px, y_px)
        if head is None:
            if self._swap_votes >= 0 and acquire(self._eyes[::-1], self._pair_of(view), x_px, y_px):
                self._swap_votes += 1
            if self._swap_votes >= _SWAP_VOTES:
                self.fault = "the left and right cameras are swapped; exchange them, or set swap"
            return
        self.fault = ""
        self._swap_votes = max(self._swap_votes - 2, -_SWAP_VOTES)
        if owner := self._owner_of(head, track, followers, time_s):
            self.analyst_of(owner).follower = HeadFollower(self._eyes, head, time_s)

    def _owner_of(
        self, head: Head, found_on: Track, followers: list[tuple[Track, HeadFollower]], time_s: float
    ) -> Track | None:
        """A lost head's track, if it should be just here; else the blob's, or a new one if that has a head."""
        for track, follower in followers:
            x_m, y_m, higher_m = head.centre_m - follower.centre_at(time_s)
            if math.hypot(x_m, y_m) < _SAME_BODY_M:
                if higher_m < 0.1:
                    return track if higher_m > -0.1 and follower.is_lost(time_s) else None
                track.end_reason = "lost"  # it was following this person's shoulder
        if self.analyst_of(found_on).follower is None or found_on.blob is None:
            return found_on
        return self.tracker.start(found_on.blob, time_s)
