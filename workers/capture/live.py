"""V4L2 devices and RTSP or HTTP streams."""

from collections.abc import Iterator

import cv2
import numpy as np

from workers.capture.clock import CaptureClock
from workers.capture.pairs import Stamped, halves, paired
from workers.capture.recordings import DEFAULT_FPS, to_grey
from workers.capture.settings import CameraSettings, is_stream
from workers.capture.thermal import picture_in
from workers.common.errors import InputError

TIMEOUT_MS = 3500


class CameraLost(Exception):
    pass


class LiveSource:
    """One camera, or a rig's two."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._videos = [
            _open(source, settings) for source in (settings.source, settings.right_source) if source
        ]
        # Devices stamp frames by one kernel clock, which is what makes their skew measurable.
        self._shared_clock = None if is_stream(settings.source) else CaptureClock()
        sides = list(map(self._frames, self._videos))
        if len(sides) == 2:
            fps = settings.fps or self._videos[0].get(cv2.CAP_PROP_FPS)
            self._shots = paired(sides[0], sides[1], 1 / (fps if fps > 0 else DEFAULT_FPS))
        else:
            self._shots = (
                (t, halves(pixels) if settings.kind == "stereo" else pixels, 0.0) for t, pixels in sides[0]
            )

    def read(self) -> tuple[float, np.ndarray, float]:
        """Capture time, pixels and skew."""
        try:
            time_s, pixels, skew_s = next(self._shots)
        except InputError as error:
            raise CameraLost(str(error)) from error
        time_s = self._shared_clock.time_of(time_s) if self._shared_clock else time_s
        if self._settings.swap:
            time_s, pixels, skew_s = time_s + skew_s, pixels[::-1], -skew_s
        return time_s - (self._settings.delay_s or 0), pixels, skew_s

    def close(self) -> None:
        for video in self._videos:
            video.release()

    def _frames(self, video: cv2.VideoCapture) -> Iterator[Stamped]:
        clock = CaptureClock()
        while (read := video.read())[0]:
            stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Two channels are unconverted YUYV.
            pixels = read[1] if read[1].shape[2:] == (2,) else to_grey(read[1])
            yield (
                stamp_s if self._shared_clock else clock.time_of(stamp_s),
                picture_in(pixels, self._settings),
            )
        raise CameraLost("stopped sending frames")


def _open(source: str, settings: CameraSettings) -> cv2.VideoCapture:
    if is_stream(source):
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
        video = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])
    else:
        video = cv2.VideoCapture(f"/dev/video{source}" if source.isdecimal() else source, cv2.CAP_V4L2)
        if settings.is_stacked:
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        elif settings.bits == 16 or settings.preset:
            # In this order; otherwise frames arrive as 8-bit colour.
            video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"Y16 "))
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if settings.fps:
            video.set(cv2.CAP_PROP_FPS, settings.fps)
    if not video.isOpened():
        raise CameraLost("cannot be opened")
    return video
