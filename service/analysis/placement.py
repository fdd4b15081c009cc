"""Advice on where a camera stands, from watching one trial walk."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gaitid.workers.bus.messages import CameraMessage, Cycle, Stride, TrackEnd
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.silhouette.analyser import NOT_A_PERSON, OCCLUDED, UNCLEAR
from gaitid.workers.vision.silhouette.cycles import TOO_SLOW
from gaitid.workers.vision.stage import Stage
from gaitid.workers.vision.tracking.analyser import TrackedFrame

MIN_HEIGHT_PX = 60
MIN_STRIDES = 2.0
MIN_CAMERA_FPS, MIN_RIG_FPS = 8.0, 25.0
_MIN_LOOKS = 5
_STEEP_FILL = 0.27  # area over height squared; a level view gives about 0.2, and looking down shortens people
_CURES = {
    OCCLUDED: "hidden: something, or somebody, stands between the camera and the walker",
    UNCLEAR: "unclear outline: the walker is too like what is behind them; change the light or the backdrop",
    NOT_A_PERSON: "not seen as a person: check that the picture is upright, and looks down by 30 degrees at most",
    TOO_SLOW: "too slow: a stride may take three seconds at most",
}
_TWO_ANGLES = (
    "for two cameras on one floor, have one see the path from the side, and the other from about 35 degrees off "
    "head-on. Right from the front names as many, but is joined less often unless both are calibrated to the floor"
)


def advice_on_angles(cameras: Collection[CameraSettings]) -> list[str]:
    """For each zone that has several cameras that are not rigs."""
    counts = Counter(each.zone for each in cameras if each.sensor == "silhouette")
    return [f"{zone}: {_TWO_ANGLES}" for zone, count in counts.items() if count > 1]


class _Look(NamedTuple):
    height_px: float
    are_feet_cut: bool
    is_head_cut: bool
    fill: float
    spoilt: str


class TrialWalk:
    def __init__(self, stage: Stage, is_rig: bool) -> None:
        self._is_rig = is_rig
        self._looks: dict[int, list[_Look]] = defaultdict(list)
        self._strides: dict[int, float] = defaultdict(float)
        self._reasons: dict[int, str] = {}
        stage.watchers.append(self._look)

    def hear(self, message: CameraMessage) -> None:
        if isinstance(message, Stride) or (isinstance(message, Cycle) and not self._is_rig):
            # Cycles overlap by half, so only the first is a whole new stride.
            self._strides[message.track] += (
                0.5 if isinstance(message, Cycle) and self._strides[message.track] else 1
            )
        elif isinstance(message, TrackEnd):
            self._reasons[message.track] = message.reason

    def advice(self, new_fps: float) -> list[str]:
        advice, min_fps = [], MIN_RIG_FPS if self._is_rig else MIN_CAMERA_FPS
        if new_fps < min_fps:
            advice.append(f"frame rate too low ({new_fps:g} a second): set the camera to {min_fps:g} or more")
        track = max(
            self._looks, key=lambda number: sum(look.height_px for look in self._looks[number]), default=0
        )
        if len(self._looks[track]) < _MIN_LOOKS:
            return [
                *advice,
                "nobody seen: walk through the picture during the check, outside any ignore-mask",
            ]
        advice += self._about_the_view(self._looks[track], self._reasons.get(track, ""))
        strides = max(self._strides.values(), default=0)
        if strides < MIN_STRIDES and (strides or not advice):
            advice.append(
                f"too few strides in view ({strides:g} of {MIN_STRIDES:g}): cover 4 m of the path or more"
            )
        return advice

    def _about_the_view(self, looks: list[_Look], reason: str) -> list[str]:
        height_px, are_feet_cut, is_head_cut, fill = np.median([look[:-1] for look in looks], axis=0)
        advice = ["head cut off: tilt the camera up, or move it back"] if is_head_cut else []
        if self._is_rig:
            return advice
        if are_feet_cut:
            advice.append("feet cut off: tilt the camera down, or move it back")
        if height_px < MIN_HEIGHT_PX:
            advice.append(
                f"too small ({height_px:.0f} px of {MIN_HEIGHT_PX}): move closer, or use a longer lens"
            )
        ((usual, _),) = Counter(look.spoilt for look in looks).most_common(1)
        if fill > _STEEP_FILL and not (are_feet_cut or is_head_cut):
            advice.append(
                "camera too steep: mount it lower or further off, to look down by 30 degrees at most"
            )
        elif cure := _CURES.get(usual) or _CURES.get(reason):
            advice.append(cure)
        return advice

    def _look(self, seen: TrackedFrame) -> None:
        height, width = seen.picture.shape
        for track in seen.tracks:
            left, top, right, bottom = track.box
            if seen.is_fresh and track.outline and track.has_moved and left > 0 and right < width:
                fill, spoilt = track.outline.area_px / (bottom - top) ** 2, seen.walkers.get(track.number, "")
                self._looks[track.number].append(
                    _Look(bottom - top, bottom >= height, top <= 0, fill, spoilt)
                )
