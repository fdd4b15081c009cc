"""A V4L2 device, opened in the mode that its settings call for, and checked to be in it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import yaml

from gaitid.workers.capture.framing import HT301_HEIGHTS_PX
from gaitid.workers.capture.grey import Greyer
from gaitid.workers.capture.modes import Mode, modes_of
from gaitid.workers.capture.pairs import Stamped
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.errors import CameraLost

_USUAL_PX = (640, 480)
_USUAL_FPS, _RIG_FPS = 25.0, 60.0  # a mode that reaches this is as good as any
_DECODABLE = (
    "GREY",
    "YUYV",
    "UYVY",
    "YU12",
    "YV12",
    "NV12",
    "NV21",
    "BGR3",
    "RGB3",
    "MJPG",
    "JPEG",
    "Y16 ",
)  # cheapest first
_HT301_RAW_ZOOM = 0x8004
_MODES_SHOWN = 12


class Device:
    pixel_aspect = 1.0

    def __init__(self, source: str, settings: CameraSettings) -> None:
        path, wanted_px = _path_of(source), _wanted_size_px(settings)
        self._mode = mode = _best_of(modes_at(source, settings), wanted_px, settings)
        self._video = video = cv2.VideoCapture(path, cv2.CAP_V4L2)
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*mode.format))
        video.set(cv2.CAP_PROP_FRAME_WIDTH, mode.size_px[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.size_px[1])
        fps = settings.fps or min(mode.fps, _RIG_FPS if settings.kind == "stereo" else 30) or _USUAL_FPS
        video.set(cv2.CAP_PROP_FPS, fps)
        # These cameras send 16-bit counts labelled as YUYV.
        self._is_raw = settings.is_stacked or (
            settings.preset == "ht301" and video.set(cv2.CAP_PROP_ZOOM, _HT301_RAW_ZOOM)
        )
        if self._is_raw or mode.format == "Y16 ":
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if not video.isOpened():
            raise CameraLost("cannot be started; is another program using it?")

    def frames(self) -> Iterator[Stamped]:
        """Stamped by the kernel's clock, which all devices share."""
        greyer, (width, height) = None, self._mode.size_px
        while (read := self._video.read())[0]:
            pixels = read[1]
            if self._is_raw and pixels.nbytes == 2 * width * height:
                pixels = np.frombuffer(pixels.data, "<u2").reshape(height, width)
            if pixels.shape[:2] != (height, width) or (self._mode.format == "Y16 " and pixels.itemsize != 2):
                given = f"{pixels.shape[1]}x{len(pixels)} in {8 * pixels.itemsize} bits"
                raise CameraLost(f"was asked for {self._mode}, but sends {given}")
            greyer = greyer or Greyer(pixels)
            yield self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000, greyer.grey(pixels)
        raise CameraLost(
            "stopped sending frames" if greyer else "sends no frames; is another program using it?"
        )

    def close(self) -> None:
        self._video.release()


def modes_at(source: str, settings: CameraSettings) -> list[Mode]:
    try:
        device = os.open(_path_of(source), os.O_RDWR | os.O_NONBLOCK)
    except FileNotFoundError as error:
        raise CameraLost("is not there; is it plugged in?") from error
    except PermissionError as error:
        raise CameraLost("may not be opened by this user, who needs the group `video`") from error
    except OSError as error:
        raise CameraLost(f"cannot be opened: {error.strerror}") from error
    try:
        return modes_of(device, _wanted_size_px(settings))
    finally:
        os.close(device)


def _path_of(source: str) -> str:
    return f"/dev/video{source}" if source.isdecimal() else source


def _wanted_size_px(settings: CameraSettings) -> tuple[int, int] | None:
    if settings.size:
        width, height = map(int, settings.size.lower().split("x"))
    elif settings.rig:
        width, height = yaml.safe_load(Path(settings.rig).read_bytes())["size_px"]
        width *= 1 if settings.right_source else 2
    else:
        return None
    return width, height


def _best_of(modes: list[Mode], wanted_px: tuple[int, int] | None, settings: CameraSettings) -> Mode:
    if not modes:
        raise CameraLost("offers no video; a camera's second device node often holds only its metadata")
    form = settings.format and settings.format.upper().replace("MJPEG", "MJPG").ljust(4)
    is_disguised = settings.is_stacked or settings.preset == "ht301"
    form = form or ("YUYV" if is_disguised else "Y16 " if settings.bits == 16 or settings.preset else None)
    fitting = [mode for mode in modes if mode.format in _DECODABLE and form in (None, mode.format)]
    fitting = [
        mode for mode in fitting if wanted_px in (None, mode.size_px) and _suits_preset(mode, settings)
    ]
    if not fitting:
        asked = [
            form and form.strip(),
            wanted_px and "{}x{}".format(*wanted_px),
            settings.preset and f"for preset {settings.preset}",
        ]
        hint = "; try preset ht301" if any(mode.size_px[1] in HT301_HEIGHTS_PX for mode in modes) else ""
        offered = ", ".join(map(str, modes[:_MODES_SHOWN]))
        raise CameraLost(
            f"has no mode {' '.join(filter(None, asked)) or 'that can be decoded'}; it offers {offered}{hint}"
        )
    wanted_fps = settings.fps or (_RIG_FPS if settings.kind == "stereo" else _USUAL_FPS)

    def cost(mode: Mode) -> tuple[float, float, int]:
        """Where no size is wanted, it is the nearest to the usual one, in which masks have been drawn."""
        return (
            math.dist(mode.size_px, _USUAL_PX),
            max(wanted_fps - mode.fps, 0),
            _DECODABLE.index(mode.format),
        )

    return min(fitting, key=cost)


def _suits_preset(mode: Mode, settings: CameraSettings) -> bool:
    width, height = mode.size_px
    return height > width if settings.is_stacked else settings.preset != "ht301" or height in HT301_HEIGHTS_PX
