"""A small picture of each walker, for a site that has chosen to keep them for review."""

import cv2
import numpy as np

from gaitid.workers.bus.messages import CameraMessage, Cycle, Frame, TimeMark, TrackStart
from gaitid.workers.common.display import displayable
from gaitid.workers.vision.segmentation.picture import shrink_of

_MARGIN = 0.1  # of the walker's height
_MAX_HEIGHT_PX = 240


def add_snapshots(frame: Frame, results: list[CameraMessage]) -> None:
    """To the cycles and the starts among one frame's results."""
    boxes = {
        each.track: each.box for mark in results if isinstance(mark, TimeMark) for each in mark.positions
    }
    for result in results:
        if isinstance(result, Cycle | TrackStart) and result.track in boxes:
            box = shrink_of(frame) * np.array(boxes[result.track], float)
            margin_px = _MARGIN * (box[3] - box[1])
            left, top, right, bottom = (box + margin_px * np.array([-2, -1, 2, 1])).clip(0).astype(int)
            crop = displayable(frame.pixels)[top:bottom, left:right]
            if crop.size:
                scale = min(1, _MAX_HEIGHT_PX / len(crop))
                crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                result.snapshot = cv2.imencode(".jpg", crop)[1].tobytes()
