"""Opens a camera and measures what it really sends."""

import time
from collections.abc import Iterator
from typing import Any

from service.analysis.placement import TrialWalk
from workers.bus.messages import Fault, Frame, Input, SourceEnd
from workers.capture.live import CameraLost, LiveSource
from workers.capture.replay import replay
from workers.capture.settings import CameraSettings, redacted
from workers.common.errors import InputError
from workers.vision.stage import Condition
from workers.vision.stages import stage_for


def check_camera(name: str, settings: CameraSettings, seconds: float, with_advice: bool) -> dict[str, Any]:
    record: dict[str, Any] = {
        "camera": name,
        "size": None,
        "bits": None,
        "fps": None,
        "new_fps": None,
        "problem": None,
    }
    first_s, last, count, condition = 0.0, None, 0, Condition()
    trial = None
    try:
        stage = stage_for(name, settings)
        trial = (
            TrialWalk(stage, settings.kind == "stereo")
            if with_advice and settings.kind != "trajectory"
            else None
        )
        for message in _inputs(name, settings, seconds):
            for result in stage.process(message):
                record["problem"] = result.cause or None if isinstance(result, Fault) else record["problem"]
                if trial:
                    trial.hear(result)
            if isinstance(message, Frame):
                first_s = first_s if last else message.time_s
                count = count + 1 if last else 0
                last, condition = message, stage.condition()
    except (InputError, CameraLost) as error:
        record["problem"] = redacted(
            f"{settings.source} {error}" if isinstance(error, CameraLost) else str(error)
        )
    if last and last.time_s > first_s:
        new = count - condition.repeats
        record |= {"size": "{}x{}".format(*last.size_px), "bits": 8 * last.pixels.itemsize}
        record |= {
            key: round(frames / (last.time_s - first_s), 1)
            for key, frames in (("fps", count), ("new_fps", new))
        }
        if settings.kind != "silhouettes" and not record["problem"]:
            blank = "the picture is blank or saturated"
            record["problem"] = blank if condition.is_saturated else None if new else "frozen"
    return record | ({"advice": trial.advice(record["new_fps"])} if trial and record["fps"] else {})


def _inputs(name: str, settings: CameraSettings, seconds: float) -> Iterator[Input]:
    if not settings.is_live:
        for message in replay(name, settings, 0.0):
            if message.time_s > settings.start_s + seconds or isinstance(message, SourceEnd):
                break
            yield message
    else:
        source, deadline_s = LiveSource(settings), time.monotonic() + seconds
        try:
            while time.monotonic() < deadline_s:
                time_s, pixels, skew_s = source.read()
                yield Frame(name, time_s, 0, pixels.copy(), skew_s)
        finally:
            source.close()
    yield SourceEnd(name, 0.0)
