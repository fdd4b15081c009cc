"""Follows the head of each of a rig's tracks, and cuts its trajectory into strides."""

import math

import numpy as np

from workers.bus.messages import Stride
from workers.common.errors import InputError
from workers.common.timing import just_over
from workers.vision.head.backdrop import Backdrop
from workers.vision.head.follower import HeadFollower
from workers.vision.head.geometry import Eye
from workers.vision.head.rig import Rig
from workers.vision.head.strides import StrideCutter
from workers.vision.head.vertex import Head, acquire, peaks_of
from workers.vision.segmentation.picture import shrink_of
from workers.vision.tracking.analyser import Finding, TrackedFrame
from workers.vision.tracking.tracker import Guidance, Track

_SEARCH_INTERVAL_S = 0.09
_COMPANY_INTERVAL_S = just_over(0.3)
_SAME_HEAD_M, _SAME_BODY_M, _SAME_HEIGHT_M = 0.25, 0.33, 0.1
_MAX_RECOVERY_S = 1.0  # a head found later might be somebody else's
_WALKER_TRAVEL_M = 0.4
_SWAP_VOTES = 8


class HeadAnalyst:
    def __init__(self, camera: str, backdrop: Backdrop) -> None:
        self.follower: HeadFollower | None = None
        self.searched_s = -math.inf
        self._camera, self._backdrop = camera, backdrop
        self._cutter: StrideCutter | None = None
        self._first_m = self._vertex_m = np.zeros(3)

    @property
    def objection(self) -> str:
        return self._cutter.objection if self._cutter else "no head found"

    def look(self, seen: TrackedFrame, track: Track) -> Finding:
        frame = seen.frame
        if not self.follower or self.follower.is_lost(frame.time_s):
            return Finding()
        vertex_m = self.follower.follow(self._backdrop.pair_of(frame), frame.time_s, frame.skew_s)
        if vertex_m is None:
            return Finding()
        if self._cutter is None:
            self._cutter, self._first_m = StrideCutter(self._camera, track.number), vertex_m
        self._vertex_m = vertex_m
        strides = self._cutter.add(frame.time_s, vertex_m.tolist())
        return Finding(strides, "", True, math.dist(self._first_m, vertex_m) > _WALKER_TRAVEL_M)

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        return (float(self._vertex_m[0]), float(self._vertex_m[1])) if self._cutter else None

    def flush(self) -> list[Stride]:
        return self._cutter.flush() if self._cutter else []


class HeadAnalyser:
    def __init__(self, camera: str, rig: Rig) -> None:
        if rig.floor_to_left is None:
            raise InputError("the rig has no floor yet; add it with `gaitid calibrate floor`")
        self.calibrated_size_px: tuple[int, int] | None = rig.size_px
        self.fault = ""
        self._camera, self._backdrop = camera, Backdrop()
        self._eyes = (
            Eye(rig.left, rig.floor_to_left),
            Eye(rig.right, rig.floor_to_left.then(rig.left_to_right)),
        )
        self._analysts: dict[Track, HeadAnalyst] = {}
        self._swap_votes = 0

    def analyst_of(self, track: Track) -> HeadAnalyst:
        if track not in self._analysts:
            self._analysts[track] = HeadAnalyst(self._camera, self._backdrop)
        return self._analysts[track]

    def forget(self, number: int) -> None:
        self._analysts = {
            track: analyst for track, analyst in self._analysts.items() if track.number != number
        }

    def survey(self, seen: TrackedFrame) -> Guidance:
        """Looks for new and lost heads, and says where each track's head will be."""
        time_s, shrink, guidance = seen.frame.time_s, shrink_of(seen.frame), Guidance()
        self._backdrop.refresh(seen)
        for track in seen.tracks:
            analyst = self.analyst_of(track)
            if analyst.follower and time_s - analyst.follower.seen_s > _MAX_RECOVERY_S:
                guidance.lost.append(track)
            is_following = analyst.follower and not analyst.follower.is_lost(time_s)
            interval_s = _COMPANY_INTERVAL_S if is_following else _SEARCH_INTERVAL_S
            if track.outline and time_s - analyst.searched_s > interval_s:
                analyst.searched_s = time_s
                for x, y in peaks_of(track.outline):
                    head = self._head_at(seen, (x + 0.5) * shrink, y * shrink)
                    if head and (owner := self._owner_of(head, track, guidance, time_s)):
                        self.analyst_of(owner).follower = HeadFollower(self._eyes, head, time_s)
        for track, follower in self._followers():
            guidance.pins[track] = tuple(self._eyes[0].window(follower.centre_at(time_s))[0, :2] / shrink)
        return guidance

    def _followers(self) -> list[tuple[Track, HeadFollower]]:
        return [(track, analyst.follower) for track, analyst in self._analysts.items() if analyst.follower]

    def _head_at(self, seen: TrackedFrame, x_px: float, y_px: float) -> Head | None:
        """One that is not being followed already."""
        time_s, pair = seen.frame.time_s, self._backdrop.pair_of(seen.frame)
        for _, follower in self._followers():
            window = self._eyes[0].window(follower.centre_at(time_s))
            if (
                not follower.is_lost(time_s)
                and math.dist(window[0, :2], (x_px, y_px)) < _SAME_HEAD_M * window[1, 0]
            ):
                return None
        head = acquire(self._eyes, pair, x_px, y_px)
        if head:
            self.fault, self._swap_votes = "", max(self._swap_votes - 2, -_SWAP_VOTES)
        elif self._swap_votes >= 0 and acquire(self._eyes[::-1], pair, x_px, y_px):
            self._swap_votes += 1
        if not head and self._swap_votes >= _SWAP_VOTES:
            self.fault = "the left and right cameras are swapped; exchange them, or set swap"
        return head

    def _owner_of(self, head: Head, found_on: Track, guidance: Guidance, time_s: float) -> Track | None:
        """A lost head's track, if it should be just here; else the outline's, or a new one if that has a head."""
        for track, follower in self._followers():
            x_m, y_m, higher_m = head.centre_m - follower.centre_at(time_s)
            if math.hypot(x_m, y_m) < _SAME_BODY_M:
                if higher_m < _SAME_HEIGHT_M:
                    return track if higher_m > -_SAME_HEIGHT_M and follower.is_lost(time_s) else None
                guidance.lost.append(track)  # it was following this person's shoulder
        if self.analyst_of(found_on).follower is None or found_on.outline is None:
            return found_on
        guidance.new.append(Track.of(found_on.outline, time_s))
        return guidance.new[-1]
