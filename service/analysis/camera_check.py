"""Opens a camera and measures what it really sends."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from gaitid.service.analysis.placement import TrialWalk
from gaitid.service.analysis.turns import TurnTrial
from gaitid.workers.bus.messages import Fault, Frame, Input, SourceEnd
from gaitid.workers.capture.devices import modes_at
from gaitid.workers.capture.live import live_frames
from gaitid.workers.capture.replay import replay
from gaitid.workers.capture.settings import CameraSettings, is_stream, redacted
from gaitid.workers.common.errors import CameraLost, InputError
from gaitid.workers.vision.stage import Condition
from gaitid.workers.vision.stages import stage_for
from gaitid.workers.vision.warm_up import warm_up

_SETTLING_S = 0.5  # a live camera's first frames waited in buffers, and come in a rush


def check_camera(name: str, settings: CameraSettings, seconds: float, with_advice: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"camera": name} | dict.fromkeys(("size", "bits", "fps", "new_fps", "problem"))
    remarks: list[str] = []
    first_s, last, count, condition, trial = 0.0, None, 0, Condition(), None
    turns, flickers = None, 0
    try:
        stage = stage_for(name, settings)
        if with_advice and settings.kind != "trajectory":
            trial = TrialWalk(stage, settings.kind == "stereo")
            turns = TurnTrial(settings) if settings.kind == "thermal" else None
        if settings.is_live:
            warm_up([settings.kind])
        if settings.is_live and not is_stream(settings.source):
            record["modes"] = list(map(str, modes_at(settings.source, settings)))
        for message in _inputs(name, settings, seconds, remarks):
            for result in stage.process(message):
                record["problem"] = result.cause or None if isinstance(result, Fault) else record["problem"]
                if trial:
                    trial.hear(result)
            if turns:
                turns.process(message)
            if isinstance(message, Frame):
                first_s, count = (first_s, count + 1) if last else (message.time_s, 0)
                last, condition = message, stage.condition()
                flickers += condition.is_flickering
    except InputError as error:
        record["problem"] = (
            f"{redacted(settings.source)} {error}" if isinstance(error, CameraLost) else str(error)
        )
    if last and last.time_s > first_s:
        new, span_s = count - condition.repeats, last.time_s - first_s
        record |= {"size": "{}x{}".format(*last.size_px), "bits": 8 * last.pixels.itemsize}
        record |= {"fps": round(count / span_s, 1), "new_fps": round(new / span_s, 1)}
        if settings.kind != "silhouettes" and not record["problem"]:
            blank = "the picture is blank or saturated"
            record["problem"] = blank if condition.is_saturated else None if new else "frozen"
    elif settings.kind != "trajectory":
        record["problem"] = record["problem"] or f"too few frames in {seconds:g} s to measure anything"
    if 2 * flickers > count:
        remarks.append(
            "flickers with the mains; that is corrected, but the camera's anti-flicker setting does it better"
        )
    record |= {"remarks": remarks} if remarks else {}
    if turns and (turn_deg := turns.rotation_deg()) is not None:
        return record | {"advice": [f"not upright: set rotate: {turn_deg}, and check again"]}
    return record | ({"advice": trial.advice(record["new_fps"])} if trial and record["fps"] else {})


def _inputs(name: str, settings: CameraSettings, seconds: float, remarks: list[str]) -> Iterator[Input]:
    if settings.is_live:
        with closing(live_frames(name, settings)) as frames:
            start_s = next(frames).time_s + _SETTLING_S
            for frame in frames:
                if frame.time_s > start_s + seconds:
                    break
                if frame.time_s > start_s:
                    yield frame
    else:
        for message in replay(name, settings, 0.0, remarks.append):
            if message.time_s > settings.start_s + seconds or isinstance(message, SourceEnd):
                break
            yield message
    yield SourceEnd(name, 0.0)
