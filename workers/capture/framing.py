"""From what a source sends to the frame that vision takes: the picture alone, in square pixels, and not too large."""

import math

import cv2
import numpy as np
from msgspec.structs import replace

from gaitid.workers.bus.messages import Frame
from gaitid.workers.bus.validation import MAX_SIDE_PX, MIN_SIDE_PX
from gaitid.workers.capture.pairs import halves
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.errors import InputError

MAX_PIXELS = 1280 * 800  # a walker who matters is still far taller than an outline's 96 px
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_SQUARE_ENOUGH = 0.02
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
        frame = Frame(name, time_s, 0, np.ascontiguousarray(pixels))
    else:
        method = cv2.INTER_AREA if size_px[0] < width else cv2.INTER_CUBIC
        frame = Frame(
            name, time_s, 0, cv2.resize(pixels, size_px, interpolation=method), source_px=(width, height)
        )
    return turned(frame, settings.rotate, settings.mirror) if settings.rotate or settings.mirror else frame


def turned(frame: Frame, clockwise_deg: int, is_mirrored: bool = False) -> Frame:
    """A single camera's. It is mirrored last, from left to right."""
    pixels, source_px = (
        cv2.rotate(frame.pixels, _TURNS[clockwise_deg]) if clockwise_deg else frame.pixels,
        frame.source_px,
    )
    if source_px and clockwise_deg % 180:
        source_px = source_px[1], source_px[0]
    return replace(frame, pixels=cv2.flip(pixels, 1) if is_mirrored else pixels, source_px=source_px)


def pair_of(name: str, time_s: float, pair: np.ndarray, skew_s: float, settings: CameraSettings) -> Frame:
    if max(pair.shape) > MAX_SIDE_PX:
        raise InputError(f"a rig's pictures may be {MAX_SIDE_PX} px on a side at most")
    return (
        Frame(name, time_s + skew_s, 0, pair[::-1].copy(), -skew_s)
        if settings.swap
        else Frame(name, time_s, 0, pair, skew_s)
    )
