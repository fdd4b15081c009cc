"""A video file's or a stream's pictures, through PyAV, at their true depth, shape and times."""

import re
from collections.abc import Iterator
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer

from gaitid.workers.capture.grey import Greyer
from gaitid.workers.capture.stamps import StampChooser
from gaitid.workers.common.errors import InputError

MAX_SOURCE_SIDE_PX = 8192
_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
_UNTIMED_FORMATS = {"mpjpeg"}  # FFmpeg makes up their times, without marking them so
_INDEXED_FORMATS = {"mov", "matroska"}  # MP4 is the first. Their times rise throughout
_LEAST_CLOCK_RATE_HZ = 1000  # where no frame rate is stated, FFmpeg gives that of the stamps' clock
_FULL_RANGE = av.video.reformatter.ColorRange.JPEG
# Video's levels are 16 to 235.
_STRETCHED = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_PALETTE_WIDTH_PX = 160


class Decoder:
    def __init__(self, container: InputContainer) -> None:
        # FFmpeg plays any text file as terminal art.
        if not container.streams.video or container.format.name == "tty":
            container.close()
            raise InputError("holds no video, or is truncated")
        self.container = container
        self.stream = cast(av.VideoStream, container.streams.best("video") or container.streams.video[0])
        self._codec = self.stream.codec_context
        if self._codec is None:
            raise InputError("is in a codec that cannot be decoded")
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(MAX_SOURCE_SIDE_PX**2)}
        is_bare = container.format.flags & _NO_TIMESTAMPS
        self.has_times = not (is_bare or container.format.name in _UNTIMED_FORMATS)
        self.damaged = 0  # frames that were lost, or are patched up
        self._greyer: Greyer | None = None
        self._is_turned = False
        self._stamps = StampChooser(container.format.name)

    @property
    def stated_fps(self) -> float | None:
        """A bare stream may state it among its pictures, so ask after the first."""
        rate = (
            self.has_times and (self.stream.guessed_rate or self.stream.average_rate)
        ) or self._codec.framerate
        return float(rate) if rate and rate < _LEAST_CLOCK_RATE_HZ else None

    @property
    def start_s(self) -> float:
        return float((self.stream.start_time or 0) * (self.stream.time_base or 0))

    @property
    def has_index(self) -> bool:
        return self.container.format.name.split(",")[0] in _INDEXED_FORMATS

    def seek(self, time_s: float) -> None:
        """To the key frame before so long after its start."""
        self.container.seek(round((self.start_s + time_s) * av.time_base))

    @property
    def stated_length_s(self) -> float:
        """Of the picture alone: the sound may last longer. Zero if it is not stated."""
        stream, tag = self.stream, self.stream.metadata.get("DURATION")
        if tag and re.fullmatch(r"\d+:\d+:[\d.]+", tag):  # Matroska's, which is when the picture ends
            hours, minutes, seconds = map(float, tag.split(":"))
            return 3600 * hours + 60 * minutes + seconds - self.start_s
        ticks = stream.frames if self.container.format.name == "avi" else stream.duration
        return float((ticks or 0) * (stream.time_base or 0))

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height, in the upright picture."""
        aspect = float(self.stream.sample_aspect_ratio or self._codec.sample_aspect_ratio or 1)
        return 1 / aspect if self._is_turned else aspect

    def pictures(self) -> Iterator[tuple[float | None, np.ndarray]]:
        """Each one's time, where it has one, and its grey pixels. Raises av.FFmpegError if no more can be read."""
        for packet in self.container.demux(self.stream):
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError:
                self.damaged += 1
                continue
            self.damaged += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
            for frame in frames:
                turns = round(frame.rotation / 90) % 4
                self._is_turned, pixels = turns % 2 == 1, self._grey(frame)
                yield self._stamp_s(frame), np.rot90(pixels, turns) if turns else pixels

    def _stamp_s(self, frame: av.VideoFrame) -> float | None:
        ticks, tick_s = self._stamps.choose(frame.pts, frame.dts), self.stream.time_base
        return float(ticks * tick_s) if self.has_times and ticks is not None and tick_s else None

    def _grey(self, frame: av.VideoFrame) -> np.ndarray:
        if self._greyer is None:
            small = frame.reformat(_PALETTE_WIDTH_PX, _PALETTE_WIDTH_PX, "bgr24", interpolation="POINT")
            self._greyer = Greyer(small.to_ndarray())
        form = frame.format
        bits = form.components[0].bits
        if self._greyer.palette or (bits <= 8 and (form.is_rgb or form.has_palette)):
            return self._greyer.grey(frame.to_ndarray(format="bgr24"))
        has_luma_plane = not form.is_rgb and (form.is_planar or len(form.components) == 1)
        if not has_luma_plane or form.is_big_endian or not 8 <= bits <= 16:
            return frame.to_ndarray(format="gray" if bits <= 8 else "gray16le")
        plane = frame.planes[0]
        rows: np.ndarray = np.frombuffer(memoryview(plane), np.uint8 if bits == 8 else np.uint16).reshape(
            frame.height, -1
        )
        if bits == 8 and len(form.components) > 1 and frame.color_range != _FULL_RANGE:
            return cv2.LUT(rows[:, : frame.width], _STRETCHED)
        return rows[:, : frame.width].copy()
