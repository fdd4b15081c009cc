"""One camera's chain: its faults, segmentation, tracking and analysis. Each step hands a value to the next."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from gaitid.workers.bus.messages import CameraMessage, Cycle, Fault, Frame, Input, SourceEnd, Stride, scene_of
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.faults import FaultMonitor
from gaitid.workers.vision.flicker import FlickerFilter
from gaitid.workers.vision.movement import MovementMonitor, without_measurements
from gaitid.workers.vision.passages import Passages
from gaitid.workers.vision.segmentation.picture import picture_of
from gaitid.workers.vision.segmentation.segmenter import Segmenter
from gaitid.workers.vision.stage import MAX_FRAME_GAP_S, Condition, Watcher
from gaitid.workers.vision.tracking.analyser import CameraAnalyser, TrackedFrame
from gaitid.workers.vision.tracking.tracker import Tracker


class Steps(NamedTuple):
    """What differs from one kind of camera to another."""

    faults: FaultMonitor
    movement: MovementMonitor
    new_segmenter: Callable[[Frame], Segmenter]
    analyser: CameraAnalyser


class CameraChain:
    def __init__(self, camera: str, steps: Steps, settings: CameraSettings) -> None:
        self.is_running = self.is_thorough = False
        self.watchers: list[Watcher] = []
        self._camera, self._steps, self._scene = camera, steps, settings.scene or camera
        self._segmenter: Segmenter | None = None
        self._tracker, self._flicker = Tracker(), FlickerFilter() if settings.kind == "thermal" else None
        self._passages = Passages(camera, steps.analyser, settings.area)
        self._seen: TrackedFrame | None = None  # the last that was segmented
        self._reported_fault, self._looked_s = "", 0.0

    @property
    def wanted_interval_s(self) -> float:
        if self._segmenter is None:
            return 0.0
        return min(self._segmenter.interval_s, self._head_interval_s)

    @property
    def _head_interval_s(self) -> float:
        return (self._tracker.tracks and self._steps.analyser.head_interval_s) or math.inf

    def process(self, message: Input) -> list[CameraMessage]:
        if isinstance(message, SourceEnd):
            self.is_running = False
            # The scene is kept: learning it again would delay whoever walks by next.
            return [*self._end_tracks(keep_scene=True), message]
        if not (isinstance(message, Frame) and self._steps.faults.accepts(message)):
            return []
        out = [] if self._continues(message) else self._end_tracks(keep_scene=False)
        self.is_running = True
        self._steps.faults.judge(message)
        if not self._steps.faults.wrong_size:
            out += self._take(message)
        fault = self._steps.faults.wrong_size or self._steps.analyser.fault
        if fault != self._reported_fault:
            self._reported_fault = fault
            out.append(Fault(self._camera, message.time_s, fault))
        return out

    def condition(self) -> Condition:
        faults, movement = self._steps.faults, self._steps.movement
        return Condition(
            size_px=faults.last.size_px if faults.last else None,
            fault=self._reported_fault,
            is_saturated=faults.is_saturated,
            unchanged_s=faults.unchanged_s,
            repeats=faults.repeats,
            has_moved=movement.has_moved,
            is_flickering=bool(self._flicker and self._flicker.is_flickering),
            landmarks=movement.landmarks,
            passed_over=self._passages.passed_over,
        )

    def _continues(self, frame: Frame) -> bool:
        if not self._steps.faults.follows_on(frame):
            return False
        return self.is_running or self._segmenter is None or self._segmenter.fits(frame)

    def _take(self, frame: Frame) -> list[CameraMessage]:
        faults = self._steps.faults
        segmenter = self._segmenter = self._segmenter or self._steps.new_segmenter(frame)
        # While the background is being learnt, a repeat is as good a look at it as any.
        if faults.is_saturated or (faults.is_repeat and segmenter.background is not None):
            is_lasting = faults.is_dark_for_long or faults.unchanged_s > MAX_FRAME_GAP_S
            out = self._end_tracks(keep_scene=not faults.is_dark_for_long) if is_lasting else []
            return out + self._passages.idle(frame.time_s)
        if self._flicker and not self._is_too_soon(frame, segmenter):
            frame = self._flicker.steadied(frame)
        out = [message for each in segmenter.admit(frame) for message in self._analyse(each, segmenter)]
        return out + self._end_tracks(keep_scene=False) if segmenter.is_upset else out

    def _is_too_soon(self, frame: Frame, segmenter: Segmenter) -> bool:
        if self.is_thorough or self._seen is None:
            return False
        return 0 <= frame.time_s - self._seen.frame.time_s < segmenter.interval_s

    def _analyse(self, frame: Frame, segmenter: Segmenter) -> list[CameraMessage]:
        """The way of one frame."""
        time_s, tracker = frame.time_s, self._tracker
        if self._is_too_soon(frame, segmenter):
            return self._pass_over(frame)
        picture = picture_of(frame)
        outlines = segmenter.segment(
            picture, time_s, tracker.expected(time_s, picture.shape[1], self.is_thorough)
        )
        ended = tracker.update(outlines, time_s)
        segmenter.learn(picture, time_s, tracker.occupied(time_s, picture.shape), is_empty=not tracker.tracks)
        outlines += [track.outline for track in tracker.tracks if track.is_resting and track.outline]
        seen = self._seen = TrackedFrame(frame, picture, segmenter.background, outlines, tracker.tracks)
        self._steps.movement.note(seen)
        return self._look_at(seen, self._passages.end(ended, time_s))

    def _pass_over(self, frame: Frame) -> list[CameraMessage]:
        """A frame that is not segmented keeps the last one's outlines."""
        is_needed = abs(frame.time_s - self._looked_s) >= self._head_interval_s
        if self._seen is None or not (is_needed or self.watchers):
            return []
        seen = replace(self._seen, frame=frame, tracks=self._tracker.tracks, is_fresh=False, heads_px=[])
        if is_needed:
            return self._look_at(seen, [])
        for watcher in self.watchers:
            watcher(seen)
        return []

    def _look_at(self, seen: TrackedFrame, endings: list[CameraMessage]) -> list[CameraMessage]:
        self._looked_s = seen.frame.time_s
        self._steps.analyser.survey(seen)
        news = endings + self._passages.look(seen)
        for watcher in self.watchers:
            watcher(seen)
        return self._trusted(self._passages.marked(seen, news))

    def _end_tracks(self, keep_scene: bool) -> list[CameraMessage]:
        """The one way in which tracks end, other than by leaving."""
        segmenter, last = self._segmenter, self._steps.faults.last
        if segmenter is None or last is None:
            return []
        out = [message for each in segmenter.admit(None) for message in self._analyse(each, segmenter)]
        self._segmenter = segmenter if keep_scene else None
        return out + self._trusted(self._passages.end(self._tracker.end_all(), last.time_s))

    def _trusted(self, messages: list[CameraMessage]) -> list[CameraMessage]:
        """A knocked rig measures everybody as somebody else, so it is checked before each stride goes out."""
        for message in messages:
            if isinstance(message, Cycle) and self._seen:
                message.scene = scene_of(self._scene, self._seen.frame.size_px)
            elif isinstance(message, Stride):
                self._steps.movement.check()
        if self._steps.movement.has_moved:
            return without_measurements(messages, is_rig=self._steps.analyser.head_interval_s is not None)
        return messages
