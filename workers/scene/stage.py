"""What every vision stage does: follow a camera's walkers, and report their start, place and end."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Generic

import cv2
import numpy as np

from workers.bus.messages import (
    CameraMessage,
    Fault,
    Frame,
    HeadPoint,
    Input,
    Interruption,
    Position,
    SourceEnd,
    TimeMark,
    TrackEnd,
    TrackStart,
)
from workers.scene.anchor import Anchor
from workers.scene.blindness import Sight
from workers.scene.followed import CUT, MIN_HEIGHT_PX, A, Followed
from workers.scene.picture import shrink_of
from workers.scene.scene import Polygon, Scene, View
from workers.scene.tracker import Track, Tracker

MARK_INTERVAL_S = 0.11
MAX_FRAME_GAP_S = 2.0  # after a longer silence the scene may be another
_ANCHOR_INTERVAL_S = 5.01
_WRONG_SIZE = "pictures are "


class VisionStage(ABC, Generic[A]):
    """One camera's frames in, track and feature messages out."""

    frame_dimensions = 2
    move_tolerance_share = 0.03  # of the picture's width

    def __init__(self, camera: str, ignore: Sequence[Polygon], segmented: bool) -> None:
        self.camera = camera
        self.view_sinks: list[Callable[[View], None]] = []
        self.passed_over = 0  # things that moved but never counted as a walker
        self.ignore, self._segmented = ignore, segmented
        self._scene: Scene | None = None
        self.tracker = Tracker()
        self.is_running = False  # frames are coming
        self._last: Frame | None = None
        self._followed: dict[int, Followed[A]] = {}
        self._marked_s = 0.0
        self.fault = ""  # what the operator must mend before this camera is of use
        self._reported_fault = ""
        self.area: np.ndarray | None = None  # the part of the picture that is its zone
        self.anchor = Anchor(self.move_tolerance_share)
        self.has_moved = False
        self.sight = Sight()
        self._view: View | None = None
        self._anchored_s = -math.inf

    @abstractmethod
    def new_analyst(self, track: Track) -> A: ...

    def analyst_of(self, track: Track) -> A:
        return (self._followed.get(track.number) or self._begin(track)).analyst

    def after_looking(self, view: View) -> None:
        """Called once each track's analyst has seen the view."""

    def spoilt_by(self, track: Track) -> str:
        """Why this frame of a track can give no features, or an empty string."""
        if track.blob is None or track.is_group:
            return "occluded"
        if self._scene and self._scene.is_cut(track.blob):
            return CUT
        return "too small" if track.box[3] - track.box[1] < MIN_HEIGHT_PX else ""

    def clear_area_px(self, track: Track) -> int:
        """How much shows of whoever a track follows. Zero if that is in doubt."""
        return track.blob.area_px if track.blob and self.spoilt_by(track) not in ("occluded", CUT) else 0

    def is_obscured(self, followed: Followed[A]) -> bool:
        return followed.is_obscured

    def calibrated_size_px(self) -> tuple[int, int] | None:
        return None

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        return None

    def looks_like_walker(self, track: Track, view: View) -> bool:
        """Whether to announce a track that has no features yet."""
        return self._followed[track.number].moves_upright(track, view)

    def trusted(self, features: Sequence[CameraMessage], analyst: A) -> Sequence[CameraMessage]:
        """Those of a track's new features that may go out."""
        return features

    def is_walker(self, track: Track) -> bool:
        return track.number in self._followed and self._followed[track.number].announced

    def process(self, message: Input) -> list[CameraMessage]:
        if isinstance(message, SourceEnd):
            return [*self._pause(), message]
        if isinstance(message, HeadPoint) or message.pixels.ndim != self.frame_dimensions:
            return []
        out = [] if self._continues(message) else self._finish()
        self.is_running = True
        size_px, calibrated_px = message.size_px, self.calibrated_size_px()
        if calibrated_px and size_px != calibrated_px:
            self.fault = _WRONG_SIZE + "{}x{}, but the calibration is for {}x{}".format(
                *size_px, *calibrated_px
            )
            return out + self._news_of(self.fault, message)
        self.fault = "" if self.fault.startswith(_WRONG_SIZE) else self.fault
        last, self._last = self._last, message
        if not self._segmented and self._is_blind(message, last):
            return out + self._wait_for_sight(message.time_s)
        self._scene = self._scene or Scene(message, self.ignore, self._segmented, self.tracker)
        if self._scene.can_skip(message):
            for sink in self.view_sinks:
                sink(self._scene.skipped(message))
            return out
        out += self._follow(self._scene.observe(message))
        if self._scene.is_upset:
            out += self._forget_scene(message.time_s)
        return out + self._news_of(self.fault, message)

    def _is_blind(self, frame: Frame, last: Frame | None) -> bool:
        self.sight.judge(frame, last)
        # While the background is being learnt, a repeat is as good a look at it as any.
        return self.sight.is_saturated or (
            self.sight.is_repeat and self._scene is not None and self._scene.is_primed
        )

    def _wait_for_sight(self, time_s: float) -> list[CameraMessage]:
        out = self._forget_scene(time_s) if self.sight.is_more_than_a_blink(time_s) else []
        if self.sight.unchanged_s > MAX_FRAME_GAP_S:
            out += self._end_tracks(time_s)
        if not self._followed and time_s - self._marked_s > MARK_INTERVAL_S:
            self._marked_s = time_s
            out.append(TimeMark(self.camera, time_s, []))
        return out

    def _news_of(self, fault: str, message: CameraMessage) -> list[CameraMessage]:
        is_news, self._reported_fault = fault != self._reported_fault, fault
        return [Fault(self.camera, message.time_s, fault)] if is_news else []

    def _continues(self, frame: Frame) -> bool:
        last = self._last
        return last is None or (
            0 <= frame.time_s - last.time_s < MAX_FRAME_GAP_S
            and (frame.pixels.shape, frame.pixels.dtype) == (last.pixels.shape, last.pixels.dtype)
            and (self.is_running or self._scene is None or self._scene.fits(frame))
        )

    def _pause(self) -> list[CameraMessage]:
        """Tracks end, but the background is kept: learning it again would delay whoever walks by next."""
        out = self._follow(self._scene.flush()) if self._scene else []
        self.is_running, self._marked_s = False, 0.0
        return out + (self._end_tracks(self._last.time_s) if self._last else [])

    def _finish(self) -> list[CameraMessage]:
        out = self._forget_scene(self._last.time_s) if self._last else []
        self._last, self._marked_s = None, 0.0
        return out

    def _forget_scene(self, time_s: float) -> list[CameraMessage]:
        out = self._follow(self._scene.flush()) if self._scene else []
        self._scene = None
        return out + self._end_tracks(time_s)

    def _end_tracks(self, time_s: float) -> list[CameraMessage]:
        self.tracker.tracks.clear()
        return [message for number in list(self._followed) for message in self._end(number, time_s)]

    def _follow(self, views: Iterable[View]) -> list[CameraMessage]:
        out: list[CameraMessage] = []
        for view in views:
            time_s, self._view = view.frame.time_s, view
            if abs(time_s - self._anchored_s) > _ANCHOR_INTERVAL_S:
                self.check_anchor()
            news = [message for track in view.ended for message in self._end(track.number, time_s)]
            for track in view.tracks:
                news += self._look(view, track)
            self.after_looking(view)
            if news or time_s - self._marked_s > MARK_INTERVAL_S:
                self._marked_s = time_s
                walkers = filter(self.is_walker, view.tracks)
                places = [
                    Position(t.number, t.box, t.blob is not None, self.floor_position_m(t)) for t in walkers
                ]
                # A buffered cycle is older than this frame, so the mark goes first to date what it decides.
                news.insert(0, TimeMark(self.camera, time_s, places))
                out += sorted(news, key=lambda message: not isinstance(message, TrackStart))
            for sink in self.view_sinks:
                sink(view)
        return out

    def check_anchor(self) -> None:
        """Bring `has_moved` up to the latest frame."""
        view = self._view
        if view and view.background is not None and view.frame.time_s != self._anchored_s:
            self._anchored_s = view.frame.time_s
            self.has_moved = self.anchor.has_moved(view.picture, view.background)

    def _begin(self, track: Track) -> Followed[A]:
        self._followed[track.number] = Followed(self.new_analyst(track), track.centre)
        return self._followed[track.number]

    def _look(self, view: View, track: Track) -> Sequence[CameraMessage]:
        followed = self._followed.get(track.number) or self._begin(track)
        analyst, spoilt = followed.analyst, self.spoilt_by(track)
        if self.area is not None:
            feet = np.multiply((track.centre[0], track.box[3] - 1), shrink_of(view.frame))
            if cv2.pointPolygonTest(self.area, tuple(feet), False) < 0:
                return ()
        time_s = view.frame.time_s
        if followed.has_left(spoilt, time_s):
            # Whoever was hidden behind a walker who leaves must not inherit the track, and its name.
            ending = self._end(track.number, time_s)
            self._begin(track).is_remainder = True
            return ending
        if track.blob is not None or track.merged_with:
            followed.frames[spoilt] += 1
        since_s = followed.interrupted_since_s(self.clear_area_px(track), time_s)
        features = () if spoilt or self.is_obscured(followed) else analyst.look(view, track)
        if features := features and self.trusted(features, analyst):
            followed.has_features = True
        if followed.announced and since_s is not None:
            return [*features, Interruption(self.camera, time_s, track.number, since_s)]
        if followed.announced or not (
            features or (not followed.is_remainder and self.looks_like_walker(track, view))
        ):
            return features
        followed.announced = True
        return [TrackStart(self.camera, view.frame.time_s, track.number), *features]

    def _end(self, number: int, time_s: float) -> list[CameraMessage]:
        followed = self._followed.pop(number)
        features = self.trusted(followed.analyst.flush(), followed.analyst)
        if not (followed.announced or features):
            self.passed_over += 1
            return []
        start = [] if followed.announced else [TrackStart(self.camera, time_s, number)]
        return [*start, *features, TrackEnd(self.camera, time_s, number, followed.why_no_features())]
