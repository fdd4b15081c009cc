"""A rig's analysis: each track's body as any camera sees it, and its head, followed in both cameras."""

import math
import weakref

import numpy as np

from gaitid.workers.bus.messages import Stride
from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.backdrop import Backdrop
from gaitid.workers.vision.head.follower import HeadFollower
from gaitid.workers.vision.head.geometry import Eye
from gaitid.workers.vision.head.rig import Rig
from gaitid.workers.vision.head.strides import StrideCutter
from gaitid.workers.vision.head.vertex import Head, acquire, top_of
from gaitid.workers.vision.segmentation.picture import shrink_of
from gaitid.workers.vision.silhouette.analyser import SilhouetteTrackAnalyser
from gaitid.workers.vision.tracking.analyser import Features, Finding, TrackedFrame
from gaitid.workers.vision.tracking.track import Track

_SEARCH_INTERVAL_S = 0.05
_SAME_HEAD_M = 0.2
# What stays so far from the top of its outline, or so far below it, in shares of its height, is not its head.
_STRAY_SHARE, _SHOULDER_SHARE, _STRAY_S = 0.16, 0.04, 0.2
_WALKER_TRAVEL_M = 0.4
_SWAP_VOTES = 8
# While heads are plain to see, a rig at 50 fps or more uses every other pair.
_EASY_INTERVAL_S, _HARD_INTERVAL_S = 1 / 42, 0.001


class RigAnalyser:
    def __init__(self, camera: str, rig: Rig) -> None:
        if rig.floor_to_left is None:
            raise InputError("the rig has no floor yet; add it with `gaitid calibrate floor`")
        self.calibrated_size_px: tuple[int, int] | None = rig.size_px
        self.eyes = (
            Eye(rig.left, rig.floor_to_left),
            Eye(rig.right, rig.floor_to_left.then(rig.left_to_right)),
        )
        self.backdrop = Backdrop()
        self.head_interval_s: float | None = _EASY_INTERVAL_S
        self._camera = camera
        self._track_analysers: weakref.WeakSet[RigTrackAnalyser] = weakref.WeakSet()
        self._swap_votes = 0

    @property
    def fault(self) -> str:
        is_swapped = self._swap_votes >= _SWAP_VOTES
        return "the left and right cameras are swapped; exchange them, or set swap" if is_swapped else ""

    def survey(self, seen: TrackedFrame) -> None:
        followers = (each.follower for each in self._track_analysers if each.follower)
        is_hard = any(each.is_struggling(seen.frame.time_s) for each in followers)
        self.head_interval_s = _HARD_INTERVAL_S if is_hard else _EASY_INTERVAL_S
        self.backdrop.refresh(seen)

    def new_track_analyser(self, track: Track) -> RigTrackAnalyser:
        self._track_analysers.add(analyser := RigTrackAnalyser(self._camera, track, self))
        return analyser

    def new_head_at(self, seen: TrackedFrame, top_px: tuple[float, float]) -> Head | None:
        """One that no other track follows."""
        time_s, pair = seen.frame.time_s, self.backdrop.pair_of(seen.frame)
        head = acquire(self.eyes, pair, *top_px)
        if head is None:
            if self._swap_votes >= 0 and acquire(self.eyes[::-1], pair, *top_px):
                self._swap_votes += 1
            return None
        self._swap_votes = max(min(self._swap_votes, _SWAP_VOTES) - 2, -_SWAP_VOTES)
        followers = [
            each.follower
            for each in self._track_analysers
            if each.follower and not each.follower.is_lost(time_s)
        ]
        return (
            None
            if any(math.dist(each.centre_at(time_s), head.centre_m) < _SAME_HEAD_M for each in followers)
            else head
        )


class RigTrackAnalyser:
    def __init__(self, camera: str, track: Track, rig: RigAnalyser) -> None:
        self.follower: HeadFollower | None = None
        self._rig, self._body = rig, SilhouetteTrackAnalyser(camera, track, None, None)
        self._strides = StrideCutter(camera, track.number)
        self._of_body = Finding()  # in the last frame that was segmented
        self._first_m: np.ndarray | None = None
        self._vertex_m = np.zeros(3)
        self._searched_s = self._on_top_s = -math.inf

    @property
    def objection(self) -> str:
        return "no head found" if self._first_m is None else self._strides.objection

    def look(self, seen: TrackedFrame, track: Track) -> Finding:
        features: Features = ()
        if seen.is_fresh:
            self._of_body = self._body.look(seen, track)
            features = self._of_body.features
            if (jump := self._of_body.jump) and jump.is_certain:
                self._strides.retract(jump.since_s)
                return self._of_body
        strides = self._follow_head(seen)
        if seen.is_fresh and track.outline and not (track.outline.is_refused or track.is_resting):
            self._keep_head_on(seen, track)
        if strides is None or self._first_m is None:
            jump = self._of_body.jump if seen.is_fresh else None
            return self._of_body._replace(features=features, jump=jump)
        is_walker = self._of_body.is_walker or math.dist(self._first_m, self._vertex_m) > _WALKER_TRAVEL_M
        return Finding([*features, *strides], "", True, is_walker)  # a head that is followed leaves no doubt

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        return (
            (float(self._vertex_m[0]), float(self._vertex_m[1]))
            if self.follower and self._first_m is not None
            else None
        )

    def flush(self) -> Features:
        return [*self._body.flush(), *self._strides.flush()]

    def _follow_head(self, seen: TrackedFrame) -> list[Stride] | None:
        """None if this pair does not show it."""
        frame = seen.frame
        if self.follower is None or self.follower.is_lost(frame.time_s):
            self.follower = None
            return None
        vertex_m = self.follower.follow(self._rig.backdrop.pair_of(frame), frame.time_s, frame.skew_s)
        if vertex_m is None:
            return None
        self._vertex_m, self._first_m = vertex_m, vertex_m if self._first_m is None else self._first_m
        seen.heads_px.append(tuple(self._rig.eyes[0].window(vertex_m)[0, :2]))
        return self._strides.add(frame.time_s, vertex_m.tolist())

    def _keep_head_on(self, seen: TrackedFrame, track: Track) -> None:
        """Finds the head at the top of the track's outline, and lets go of one that is somewhere else."""
        time_s, shrink = seen.frame.time_s, shrink_of(seen.frame)
        x, y = top_of(track.last)
        top_px = shrink * x, shrink * y
        if self.follower:
            vertex_px = self._rig.eyes[0].window(self._vertex_m)[0, :2]
            right, down = (vertex_px - top_px) / (shrink * track.height_px)
            if math.hypot(right, down) < _STRAY_SHARE and down < _SHOULDER_SHARE:
                self._on_top_s = time_s
            elif time_s - self._on_top_s > _STRAY_S:
                self.follower = None
                self._strides.retract(self._on_top_s)
        elif time_s - self._searched_s > _SEARCH_INTERVAL_S:
            self._searched_s = self._on_top_s = time_s
            if head := self._rig.new_head_at(seen, top_px):
                self.follower = HeadFollower(self._rig.eyes, head, time_s)
