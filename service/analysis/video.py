"""Writing video files."""

from pathlib import Path

import cv2
import numpy as np

from gaitid.workers.common.errors import InputError

_CODECS = {".mp4": "mp4v", ".avi": "MJPG", ".mkv": "FFV1"}  # only the last is lossless, and takes 16 bits


class VideoFile:
    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"{path}: a video's name must end in {', '.join(_CODECS)}")
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None

    def __enter__(self) -> VideoFile:
        return self

    def write(self, frame: np.ndarray) -> None:
        if self._writer is None:
            depth = cv2.CV_16U if frame.dtype == np.uint16 else cv2.CV_8U
            options = [cv2.VIDEOWRITER_PROP_DEPTH, depth, cv2.VIDEOWRITER_PROP_IS_COLOR, int(frame.ndim == 3)]
            fourcc = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            size = (frame.shape[1], frame.shape[0])
            self._writer = cv2.VideoWriter(
                str(self._path.absolute()), cv2.CAP_FFMPEG, fourcc, self._fps, size, options
            )
            if not self._writer.isOpened():
                raise InputError(f"{self._path}: cannot be written")
        self._writer.write(frame)

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.release()
