"""V4L2 devices and RTSP or HTTP streams."""

import cv2
import numpy as np

from workers.capture.recordings import to_grey
from workers.capture.settings import CameraSettings, is_stream

TIMEOUT_MS = 4000


class CameraLost(Exception):
    pass


class LiveCamera:
    def __init__(self, settings: CameraSettings) -> None:
        source = settings.source
        if is_stream(source):
            timeouts = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                TIMEOUT_MS,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                TIMEOUT_MS,
            ]
            self._video = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])
        else:
            self._video = cv2.VideoCapture(
                f"/dev/video{source}" if source.isdecimal() else source, cv2.CAP_V4L2
            )
            if settings.bits == 16:
                # In this order; otherwise frames arrive as 8-bit colour.
                self._video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"Y16 "))
                self._video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
            if settings.fps:
                self._video.set(cv2.CAP_PROP_FPS, settings.fps)
        if not self._video.isOpened():
            raise CameraLost("cannot be opened")
        self._is_stream = is_stream(source)

    def read(self) -> tuple[float | None, np.ndarray]:
        """The stream's own time in seconds, if it has one, and the pixels."""
        ok, pixels = self._video.read()
        if not ok:
            raise CameraLost("stopped sending frames")
        return self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._is_stream else None, to_grey(pixels)

    def close(self) -> None:
        self._video.release()
