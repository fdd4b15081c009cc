"""From what a source sends to the frame that vision takes: the picture alone, in square pixels, and not too large."""

import math

import cv2
import numpy as np

from workers.bus.messages import Frame
from workers.bus.validation import MAX_SIDE_PX, MIN_SIDE_PX
from workers.capture.pairs import halves
from workers.capture.settings import CameraSettings
from workers.capture.thermal import picture_in
from workers.common.errors import InputError

MAX_PIXELS = 1280 * 800  # a walker who matters is still far taller than an outline's 96 px
_SQUARE_ENOUGH = 0.02


def frame_of(
    name: str, time_s: float, sent: np.ndarray, settings: CameraSettings, stated_aspect: float
) -> Frame:
    """Of one camera, or of a rig that sends its pictures side by side."""
    pixels = picture_in(sent, settings)
    if settings.kind == "stereo":  # its calibration is for the pixels as they are
        return pair_of(name, time_s, halves(pixels), 0.0, settings)
    (height, width), aspect = pixels.shape, settings.pixel_aspect or stated_aspect
    square_width = width * (aspect if abs(aspect - 1) > _SQUARE_ENOUGH else 1)
    shrink = math.ceil(
        max(math.sqrt(square_width * height / MAX_PIXELS), square_width / MAX_SIDE_PX, height / MAX_SIDE_PX)
    )
    size_px = round(square_width / shrink), round(height / shrink)
    if min(size_px) < MIN_SIDE_PX:
        raise InputError(f"pictures of {width}x{height} are too narrow or too small")
    if size_px == (width, height):
        return Frame(name, time_s, 0, np.ascontiguousarray(pixels))
    method = cv2.INTER_AREA if size_px[0] < width else cv2.INTER_CUBIC
    return Frame(
        name, time_s, 0, cv2.resize(pixels, size_px, interpolation=method), source_px=(width, height)
    )


def pair_of(name: str, time_s: float, pair: np.ndarray, skew_s: float, settings: CameraSettings) -> Frame:
    if max(pair.shape) > MAX_SIDE_PX:
        raise InputError(f"a rig's pictures may be {MAX_SIDE_PX} px on a side at most")
    return (
        Frame(name, time_s + skew_s, 0, pair[::-1].copy(), -skew_s)
        if settings.swap
        else Frame(name, time_s, 0, pair, skew_s)
    )
