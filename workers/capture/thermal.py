"""Takes the picture out of what a thermal camera really sends."""

import numpy as np

from workers.capture.settings import CameraSettings

# Frames of these heights carry so many rows that are not picture: Lepton 2, Lepton 3, and the two Bosons.
_TELEMETRY_ROWS = {63: 3, 122: 2, 258: 2, 514: 2}
_BARE_HEIGHTS_PX = (60, 120, 256, 512)
_USUAL_TELEMETRY_ROWS = 2
HT301_HEIGHTS_PX, _HT301_ROWS = (184, 196, 292, 516), 4


def picture_in(frame: np.ndarray, settings: CameraSettings) -> np.ndarray:
    if settings.is_stacked and frame.shape[0] > frame.shape[1]:
        half = len(frame) // 2
        frame = frame[half:] if frame.dtype == np.uint16 else frame[:half]
    elif settings.preset == "ht301" and len(frame) in HT301_HEIGHTS_PX:
        frame = frame[:-_HT301_ROWS]
    elif settings.telemetry or settings.preset in ("boson", "lepton"):
        is_stated = settings.telemetry and len(frame) not in _BARE_HEIGHTS_PX
        rows = _TELEMETRY_ROWS.get(len(frame), _USUAL_TELEMETRY_ROWS if is_stated else 0)
        frame = frame[rows:] if settings.telemetry == "top" else frame[: len(frame) - rows]
    return ~frame if settings.black_hot else frame
