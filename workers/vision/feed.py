"""One camera inside a vision worker: its stage, its frame counts and its health."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gaitid.workers.bus import loop
from gaitid.workers.bus.messages import (
    CameraHealth,
    CameraMessage,
    CameraState,
    Frame,
    Input,
    SourceEnd,
    TimeMark,
)
from gaitid.workers.capture.settings import CameraSettings, is_stream
from gaitid.workers.common.files import atomic_write
from gaitid.workers.vision.stage import MAX_FRAME_GAP_S, Condition
from gaitid.workers.vision.stages import stage_for

_FROZEN_S, _FROZEN_STREAM_S = 4.0, 15.0  # a codec repeats a still picture exactly until its next key frame
_STARTING_S = 14.0  # a stream's first key frame may be ten seconds away
_OVERLOADED_SHARE = 0.1  # of its frames, dropped
_REMEMBERED_S = 60.0  # a passing trouble stays in the health state this long


class CameraFeed:
    def __init__(self, name: str, settings: CameraSettings, state_dir: Path) -> None:
        self.name, self.settings = name, settings
        self.is_shed = False
        self.on_results: Callable[[list[CameraMessage]], None] | None = None
        self.recent_frames = self.recent_drops = 0
        self._dropped = self._walkers = self._repeats = self._spared = 0
        self._latest: Input | None = None
        self._lost_because = ""
        self._started_s, self._came_s = time.monotonic(), -math.inf
        self._size, self._resized = "", ("", -math.inf)
        self._landmarks_path: Path | None = None
        if calibration := settings.rig or settings.floor:
            # Tied to the calibration's bytes, so that only a new one forgives a camera that has moved.
            digest = hashlib.sha256(
                Path(calibration).read_bytes() if Path(calibration).is_file() else b""
            ).hexdigest()
            self._landmarks_path = state_dir / f"{name}-{digest[:16]}.npy"
        path = self._landmarks_path
        self.stage = stage_for(name, settings, np.load(path) if path and path.exists() else None)

    @property
    def wanted_interval_s(self) -> float:
        return math.inf if self.is_shed else self.stage.wanted_interval_s

    def readmit(self) -> None:
        """Its camera may take a while to open again."""
        self.is_shed, self._latest, self._started_s = False, None, time.monotonic()

    def take(self, message: Input) -> list[CameraMessage]:
        previous, self._latest = self._latest, message
        is_running = previous is not None and not isinstance(previous, SourceEnd)
        self._lost_because = (message.cause or self._lost_because) if isinstance(message, SourceEnd) else ""
        if not isinstance(message, SourceEnd):
            self._came_s = time.monotonic()
            self.recent_frames += 1
            self._spared += message.spared if isinstance(message, Frame) else 0
            if previous and not isinstance(previous, SourceEnd):
                self.recent_drops += max(message.seq - previous.seq - 1, 0)
            if self.is_shed:
                self.recent_drops += 1
                self._walkers = 0
                return (
                    self.stage.process(SourceEnd(self.name, message.time_s, final=False))
                    if self.stage.is_running
                    else []
                )
        elif not (is_running or message.final):
            self._latest = previous or message
            return []
        results = self.stage.process(message)
        if results and self.on_results:
            self.on_results(results)
        for result in results:
            self._walkers = len(result.positions) if isinstance(result, TimeMark) else self._walkers
        return results

    def report(self, elapsed_s: float) -> list[CameraMessage]:
        """Its health, after the end of its tracks if it has fallen silent."""
        messages = []
        if (
            self._latest
            and time.monotonic() - self._came_s > MAX_FRAME_GAP_S
            and not self.settings.is_lossless
        ):
            messages, self._walkers = self.take(SourceEnd(self.name, self._latest.time_s, final=False)), 0
        condition = self.stage.condition()
        repeats = condition.repeats
        fps = round((self.recent_frames + self._spared - (repeats - self._repeats)) / elapsed_s, 1)
        self._dropped += self.recent_drops
        health = CameraHealth(
            self.name, time.time(), *self._state(condition), fps, self._walkers, self._dropped
        )
        self.recent_frames, self.recent_drops, self._spared, self._repeats = 0, 0, 0, repeats
        self._keep_landmarks(condition.landmarks)
        return [*messages, health]

    def _state(self, condition: Condition) -> tuple[CameraState, str]:
        now_s, latest = time.monotonic(), self._latest
        if isinstance(latest, SourceEnd) and latest.final:
            return "finished", ""
        if self.is_shed:
            return "overloaded", "set aside, so that the other cameras keep up"
        if now_s - self._came_s > MAX_FRAME_GAP_S:
            is_starting = latest is None and not self._lost_because and now_s - self._started_s < _STARTING_S
            return ("starting", "") if is_starting else ("no frames", self._lost_because)
        if self.recent_drops > _OVERLOADED_SHARE * self.recent_frames:
            return "overloaded", "dropping frames"
        if condition.size_px is None:
            return "ok", ""
        size = "{}x{}".format(*condition.size_px)
        if self._size not in ("", size):
            self._resized = f"from {self._size} to {size}; check its masks", now_s
        self._size = size
        if condition.fault:
            return "unusable", condition.fault
        if condition.is_saturated:
            return "saturated", ""
        if condition.unchanged_s > (_FROZEN_STREAM_S if is_stream(self.settings.source) else _FROZEN_S):
            return "frozen", ""
        if condition.has_moved:
            return (
                "moved",
                "recalibrate it" if self._landmarks_path else "check its view and masks, then restart",
            )
        return ("resized", self._resized[0]) if now_s - self._resized[1] < _REMEMBERED_S else ("ok", "")

    def _keep_landmarks(self, landmarks: np.ndarray | None) -> None:
        path = self._landmarks_path
        if path and landmarks is not None and not path.exists():
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    np.save(file, landmarks)
            except OSError as error:
                self._landmarks_path = None
                loop.report(
                    "cannot save a camera's landmarks", "warning", camera=self.name, cause=error.strerror
                )
