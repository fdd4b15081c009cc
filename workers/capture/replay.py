"""Recordings as the messages that their camera would have sent."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from gaitid.workers.bus.messages import Frame, HeadPoint, Input, SourceEnd
from gaitid.workers.capture.framing import frame_of, pair_of
from gaitid.workers.capture.pairs import Stamped, paired
from gaitid.workers.capture.recordings import Recording, Remark, exact_time, open_recording
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.capture.trajectories import read_trajectory
from gaitid.workers.common.errors import InputError

_LOOP_PAUSE_S = 1 / 32


def replay(
    name: str, settings: CameraSettings, start_s: float, remark: Remark = lambda _: None
) -> Iterator[Input]:
    seq = itertools.count()
    start_s += exact_time(settings.start_s - (settings.delay_s or 0))
    while True:
        time_s = start_s
        for message in _once(name, settings, remark):
            message.time_s = time_s = start_s + exact_time(message.time_s)
            message.seq = next(seq)
            yield message
        yield SourceEnd(name, time_s, final=not settings.loop)
        if not settings.loop:
            return
        start_s, remark = time_s + _LOOP_PAUSE_S, lambda _: None


def replay_opened(name: str, recording: Recording, settings: CameraSettings) -> Iterator[Input]:
    """Once, at its own times."""
    time_s = 0.0
    for seq, frame in enumerate(_frames_of(name, recording, settings)):
        frame.seq, time_s = seq, frame.time_s
        yield frame
    yield SourceEnd(name, time_s, final=True)


def check_readable(cameras: dict[str, CameraSettings]) -> None:
    """Fail now on a recording that cannot even be begun."""
    for name, settings in cameras.items():
        if not settings.is_live:
            next(replay(name, settings, 0.0))


def _once(name: str, settings: CameraSettings, remark: Remark) -> Iterator[Frame | HeadPoint]:
    if settings.kind == "trajectory":
        for time_s, x, y, z in read_trajectory(Path(settings.source)):
            yield HeadPoint(name, float(time_s), 0, (float(x), float(y), float(z)))
    elif settings.right_source:
        yield from _from_two(name, settings, remark)
    else:
        yield from _frames_of(name, open_recording(Path(settings.source), settings.fps, remark), settings)


def _frames_of(name: str, recording: Recording, settings: CameraSettings) -> Iterator[Frame]:
    for time_s, pixels in recording.frames:
        yield frame_of(name, time_s, pixels, settings, recording.pixel_aspect)


def _from_two(name: str, settings: CameraSettings, remark: Remark) -> Iterator[Frame]:
    sources = Path(settings.source), Path(settings.right_source or "")
    left, right = (open_recording(path, settings.fps, remark) for path in sources)
    ends_s = [0.0, 0.0]

    def side(index: int, frames: Iterator[Stamped], offset_s: float) -> Iterator[Stamped]:
        for time_s, pixels in frames:
            ends_s[index] = time_s + offset_s
            yield ends_s[index], pixels

    sides = side(0, left.frames, 0.0), side(1, right.frames, right.numbered_from_s - left.numbered_from_s)
    for time_s, pixels, skew_s in paired(*sides, 1 / left.fps):
        yield pair_of(name, time_s, pixels, skew_s, settings)
    if not sources[0].is_dir() and abs(ends_s[0] - ends_s[1]) > 0.6 / left.fps:
        raise InputError(
            f"{sources[0]} and {sources[1]} differ in length, and nothing in them says which frames were lost"
        )
