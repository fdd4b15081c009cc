"""Which stage serves which kind of camera."""

from pathlib import Path
from typing import Any

from workers import strict_yaml
from workers.capture.settings import CameraSettings
from workers.head.rig import load_rig
from workers.head.stage import HeadStage
from workers.head.trajectory_stage import TrajectoryStage
from workers.scene.floor import FloorMap
from workers.scene.stage import VisionStage
from workers.silhouette.stage import SilhouetteStage


def stage_for(name: str, settings: CameraSettings) -> VisionStage[Any] | TrajectoryStage:
    if settings.kind == "trajectory":
        return TrajectoryStage(name)
    if settings.kind == "stereo":
        return HeadStage(name, settings.ignore, load_rig(Path(settings.rig or "")))
    floor = strict_yaml.load(Path(settings.floor), FloorMap) if settings.floor else None
    return SilhouetteStage(name, settings.ignore, settings.kind == "silhouettes", floor)
