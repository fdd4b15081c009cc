"""Which steps serve which kind of camera."""

from pathlib import Path

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common import strict_yaml
from gaitid.workers.vision.chain import CameraChain, Steps
from gaitid.workers.vision.faults import FaultMonitor
from gaitid.workers.vision.head.analyser import RigAnalyser
from gaitid.workers.vision.head.rig import load_rig
from gaitid.workers.vision.movement import CAMERA_TOLERANCE, RIG_TOLERANCE, MovementMonitor
from gaitid.workers.vision.segmentation.learned import (
    OUTLINE_INTERVAL_S,
    RIG_OUTLINE_INTERVAL_S,
    LearnedSegmenter,
)
from gaitid.workers.vision.segmentation.outliner import DEFAULT_NETWORK, load_network
from gaitid.workers.vision.segmentation.ready_made import ReadyMadeSegmenter
from gaitid.workers.vision.segmentation.segmenter import Segmenter, WatchedArea
from gaitid.workers.vision.segmentation.subtraction import SubtractionSegmenter
from gaitid.workers.vision.silhouette.analyser import SilhouetteAnalyser
from gaitid.workers.vision.silhouette.floor import FloorMap
from gaitid.workers.vision.stage import Stage
from gaitid.workers.vision.tracking.analyser import CameraAnalyser
from gaitid.workers.vision.trajectory_stage import TrajectoryStage


def stage_for(name: str, settings: CameraSettings, landmarks: np.ndarray | None = None) -> Stage:
    """`landmarks` are from the condition of this camera's last stage."""
    if settings.kind == "trajectory":
        return TrajectoryStage(name)

    network = None
    if settings.outlines and settings.kind != "silhouettes":
        network = load_network(Path(settings.outline_network or DEFAULT_NETWORK))

    def new_segmenter(first: Frame) -> Segmenter:
        area = WatchedArea(first, settings.ignore)
        if network:
            return LearnedSegmenter(
                area, network, RIG_OUTLINE_INTERVAL_S if first.is_pair else OUTLINE_INTERVAL_S
            )
        return ReadyMadeSegmenter(area) if settings.kind == "silhouettes" else SubtractionSegmenter(area)

    analyser: CameraAnalyser
    if settings.kind == "stereo":
        analyser, tolerance = RigAnalyser(name, load_rig(Path(settings.rig or ""))), RIG_TOLERANCE
    else:
        floor = strict_yaml.load(Path(settings.floor), FloorMap) if settings.floor else None
        analyser, tolerance = SilhouetteAnalyser(name, floor), CAMERA_TOLERANCE
    faults = FaultMonitor(settings.kind, analyser.calibrated_size_px)
    return CameraChain(
        name, Steps(faults, MovementMonitor(tolerance, landmarks), new_segmenter, analyser), settings
    )
