"""One camera inside a vision worker: its stage, its frame counts and its health."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from workers.bus import loop
from workers.bus.messages import CameraHealth, CameraMessage, CameraState, Frame, Input, SourceEnd, TimeMark
from workers.capture.settings import CameraSettings, is_stream
from workers.scene.stage import MAX_FRAME_GAP_S, VisionStage
from workers.stages import stage_for

_FROZEN_S, _FROZEN_STREAM_S = 4.0, 15.0  # a codec repeats a still picture exactly until its next key frame
_STARTING_S = 6.0
_REMEMBERED_S = 60.0  # a passing trouble stays in the health state this long


class CameraFeed:
    def __init__(self, name: str, settings: CameraSettings, state_dir: Path) -> None:
        self.name, self.settings = name, settings
        self.stage = stage_for(name, settings)
        self.is_shed = False
        self.on_results: Callable[[list[CameraMessage]], None] | None = None
        self.recent_frames = self.recent_drops = 0
        self._dropped = self._walkers = self._repeats = 0
        self._latest: Input | None = None
        self._started_s, self._came_s = time.monotonic(), -math.inf
        self._size, self._resized = "", ("", -math.inf)
        self._reference_path: Path | None = None
        if (calibration := settings.rig or settings.floor) and isinstance(self.stage, VisionStage):
            # Tied to the calibration's bytes, so that only a new one forgives a camera that has moved.
            digest = hashlib.sha256(Path(calibration).read_bytes()).hexdigest()[:16]
            self._reference_path = state_dir / f"{name}-{digest}.npy"
            if self._reference_path.exists():
                self.stage.anchor.reference = np.load(self._reference_path)

    def take(self, message: Input) -> list[CameraMessage]:
        previous, self._latest = self._latest, message
        is_running = previous is not None and not isinstance(previous, SourceEnd)
        if not isinstance(message, SourceEnd):
            self._came_s = time.monotonic()
            self.recent_frames += 1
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
        repeats = self.stage.sight.repeats if isinstance(self.stage, VisionStage) else 0
        fps = round((self.recent_frames - (repeats - self._repeats)) / elapsed_s, 1)
        self._dropped += self.recent_drops
        health = CameraHealth(self.name, time.time(), *self._state(), fps, self._walkers, self._dropped)
        self.recent_frames, self.recent_drops, self._repeats = 0, 0, repeats
        self._keep_reference()
        return [*messages, health]

    def _state(self) -> tuple[CameraState, str]:
        now_s, stage, latest = time.monotonic(), self.stage, self._latest
        if isinstance(latest, SourceEnd) and latest.final:
            return "finished", ""
        if now_s - self._came_s > MAX_FRAME_GAP_S:
            return "starting" if latest is None and now_s - self._started_s < _STARTING_S else "no frames", ""
        if self.is_shed or self.recent_drops > 0.1 * self.recent_frames:
            return (
                "overloaded",
                "set aside, so that the other cameras keep up" if self.is_shed else "dropping frames",
            )
        if not isinstance(stage, VisionStage) or not isinstance(latest, Frame):
            return "ok", ""
        size = "{}x{}".format(*latest.size_px)
        if self._size not in ("", size):
            self._resized = f"from {self._size} to {size}; check its masks", now_s
        self._size = size
        if stage.fault:
            return "unusable", stage.fault
        if stage.sight.is_saturated:
            return "saturated", ""
        if stage.sight.unchanged_s > (_FROZEN_STREAM_S if is_stream(self.settings.source) else _FROZEN_S):
            return "frozen", ""
        if stage.has_moved:
            return (
                "moved",
                "recalibrate it" if self._reference_path else "check its view and masks, then restart",
            )
        return ("resized", self._resized[0]) if now_s - self._resized[1] < _REMEMBERED_S else ("ok", "")

    def _keep_reference(self) -> None:
        path = self._reference_path
        if (
            path
            and isinstance(self.stage, VisionStage)
            and self.stage.anchor.reference is not None
            and not path.exists()
        ):
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                np.save(draft := path.with_suffix(".part.npy"), self.stage.anchor.reference)
                draft.replace(path)
            except OSError as error:
                self._reference_path = None
                loop.report(
                    "cannot save a camera's reference", "warning", camera=self.name, cause=error.strerror
                )
