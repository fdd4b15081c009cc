"""Recordings as the messages that their camera would have sent."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from workers.bus.messages import Frame, HeadPoint, Input, SourceEnd
from workers.capture.pairs import Stamped, halves, paired
from workers.capture.recordings import exact_time, open_recording
from workers.capture.settings import CameraSettings
from workers.capture.thermal import picture_in
from workers.capture.trajectories import read_trajectory
from workers.common.errors import InputError

_LOOP_PAUSE_S = 1 / 32


def replay(name: str, settings: CameraSettings, start_s: float) -> Iterator[Input]:
    seq = itertools.count()
    start_s += exact_time(settings.start_s - (settings.delay_s or 0))
    while True:
        time_s = start_s
        for message in _once(name, settings):
            message.time_s = time_s = start_s + exact_time(message.time_s)
            message.seq = next(seq)
            yield message
        yield SourceEnd(name, time_s, final=not settings.loop)
        if not settings.loop:
            return
        start_s = time_s + _LOOP_PAUSE_S


def check_readable(cameras: dict[str, CameraSettings]) -> None:
    """Fail now on a recording that cannot even be begun."""
    for name, settings in cameras.items():
        if not settings.is_live:
            next(_once(name, settings), None)


def _once(name: str, settings: CameraSettings) -> Iterator[Frame | HeadPoint]:
    if settings.kind == "trajectory":
        for time_s, x, y, z in read_trajectory(Path(settings.source)):
            yield HeadPoint(name, float(time_s), 0, (float(x), float(y), float(z)))
    elif settings.right_source:
        sources = (Path(settings.source), Path(settings.right_source))
        yield from _from_two(name, sources[:: -1 if settings.swap else 1], settings.fps)
    else:
        for time_s, pixels in open_recording(Path(settings.source), settings.fps).frames:
            pixels = np.ascontiguousarray(picture_in(pixels, settings))
            if settings.kind == "stereo":
                pixels = halves(pixels)[::-1].copy() if settings.swap else halves(pixels)
            yield Frame(name, time_s, 0, pixels)


def _from_two(name: str, sources: tuple[Path, ...], fps: float | None) -> Iterator[Frame]:
    left, right = (open_recording(path, fps) for path in sources)
    ends_s = [0.0, 0.0]

    def side(index: int, frames: Iterator[Stamped], offset_s: float) -> Iterator[Stamped]:
        for time_s, pixels in frames:
            ends_s[index] = time_s + offset_s
            yield ends_s[index], pixels

    sides = side(0, left.frames, 0.0), side(1, right.frames, right.numbered_from_s - left.numbered_from_s)
    for time_s, pixels, skew_s in paired(*sides, 1 / left.fps):
        yield Frame(name, time_s, 0, pixels, skew_s)
    if not sources[0].is_dir() and abs(ends_s[0] - ends_s[1]) > 0.6 / left.fps:
        raise InputError(
            f"{sources[0]} and {sources[1]} differ in length, and nothing in them says which frames were lost"
        )
