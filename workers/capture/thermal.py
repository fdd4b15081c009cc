"""Takes the picture out of what a thermal camera really sends."""

import numpy as np

from workers.capture.settings import CameraSettings

_TELEMETRY_ROWS = 2
_SENSOR_HEIGHTS_PX = {"boson": (256, 512), "lepton": (60, 120)}


def picture_in(frame: np.ndarray, settings: CameraSettings) -> np.ndarray:
    if settings.is_stacked and frame.shape[0] > frame.shape[1]:
        if frame.ndim == 3:  # YUYV, left unconverted: the lower half's two bytes are one little-endian count
            frame = frame.view("<u2")[..., 0]
        half = len(frame) // 2
        frame = frame[half:] if frame.dtype == np.uint16 else frame[:half]
    telemetry = settings.telemetry
    if telemetry is None and len(frame) - _TELEMETRY_ROWS in _SENSOR_HEIGHTS_PX.get(
        settings.preset or "", ()
    ):
        telemetry = "bottom"
    if telemetry:
        frame = frame[_TELEMETRY_ROWS:] if telemetry == "top" else frame[:-_TELEMETRY_ROWS]
    return ~frame if settings.black_hot else frame
