"""Which stage serves which kind of camera."""

from pathlib import Path
from typing import Any

import numpy as np

from workers.capture.settings import CameraSettings
from workers.common import strict_yaml
from workers.head.rig import load_rig
from workers.head.stage import HeadStage
from workers.head.trajectory_stage import TrajectoryStage
from workers.scene.floor import FloorMap
from workers.scene.stage import VisionStage
from workers.silhouette.stage import SilhouetteStage


def stage_for(name: str, settings: CameraSettings) -> VisionStage[Any] | TrajectoryStage:
    if settings.kind == "trajectory":
        return TrajectoryStage(name)
    stage: VisionStage[Any]
    if settings.kind == "stereo":
        stage = HeadStage(name, settings.ignore, load_rig(Path(settings.rig or "")))
    else:
        floor = strict_yaml.load(Path(settings.floor), FloorMap) if settings.floor else None
        stage = SilhouetteStage(name, settings.ignore, settings.kind == "silhouettes", floor)
    stage.area = np.array(settings.area, np.float32) if settings.area else None
    return stage
