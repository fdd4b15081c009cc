"""Advice on where a camera stands, from watching one trial walk."""

from collections import defaultdict

import numpy as np

from workers.bus.messages import CameraMessage, Cycle, Stride
from workers.vision.stage import Stage
from workers.vision.tracking.analyser import TrackedFrame

MIN_HEIGHT_PX = 60
MIN_STRIDES = 2.0
MIN_CAMERA_FPS, MIN_RIG_FPS = 8.0, 25.0
_STEEP_FILL = 0.3  # area over height squared; a level view gives about 0.2, and looking down shortens people


class TrialWalk:
    def __init__(self, stage: Stage, is_rig: bool) -> None:
        self._is_rig = is_rig
        self._min_fps = MIN_RIG_FPS if is_rig else MIN_CAMERA_FPS
        self._looks: dict[int, list[tuple[int, bool, bool, float]]] = defaultdict(list)
        self._strides: dict[int, float] = defaultdict(float)
        stage.watchers.append(self._look)

    def hear(self, message: CameraMessage) -> None:
        if isinstance(message, Cycle | Stride):
            # Cycles overlap by half, so only the first is a whole new stride.
            self._strides[message.track] += (
                0.5 if isinstance(message, Cycle) and self._strides[message.track] else 1
            )

    def advice(self, new_fps: float) -> list[str]:
        advice = []
        if new_fps < self._min_fps:
            advice.append(
                f"frame rate too low ({new_fps:g} a second): set the camera to {self._min_fps:g} or more"
            )
        looks = max(self._looks.values(), key=lambda own: sum(look[0] for look in own), default=[])
        if len(looks) < 5:
            return [
                *advice,
                "nobody seen: walk through the picture during the check, outside any ignore-mask",
            ]
        height_px, feet_cut, head_cut, fill = np.median(looks, axis=0)
        if head_cut:
            advice.append("head cut off: tilt the camera up, or move it back")
        if not self._is_rig:
            if feet_cut:
                advice.append("feet cut off: tilt the camera down, or move it back")
            if height_px < MIN_HEIGHT_PX:
                advice.append(
                    f"too small ({height_px:.0f} px of {MIN_HEIGHT_PX}): move the camera closer, or use a longer lens"
                )
            if fill > _STEEP_FILL and not (feet_cut or head_cut):
                advice.append(
                    "camera too steep: mount it lower or further off, to look down by 30 degrees at most"
                )
        strides = max(self._strides.values(), default=0)
        if strides < MIN_STRIDES and (strides or not advice):
            advice.append(
                f"too few strides in view ({strides:g} of {MIN_STRIDES:g}): cover 4 m of the path or more"
            )
        return advice

    def _look(self, view: TrackedFrame) -> None:
        height, width = view.picture.shape
        for track in view.tracks:
            left, top, right, bottom = track.box
            if track.outline and track.has_moved and left > 0 and right < width:
                fill = track.outline.area_px / (bottom - top) ** 2
                self._looks[track.number].append((bottom - top, bottom >= height, top <= 0, fill))
