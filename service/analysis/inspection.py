"""What the pipeline saw in a recording: each track's fate, pictures and masks."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.service.analysis.offline import Analysis
from gaitid.service.analysis.overlay import draw_view
from gaitid.service.analysis.video import VideoFile
from gaitid.workers.bus.messages import Cycle, Stride, TrackEnd, TrackStart
from gaitid.workers.bus.requests import strides_in
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.features import features_of
from gaitid.workers.vision.head.strides import joined
from gaitid.workers.vision.tracking.analyser import TrackedFrame


def inspect_recording(
    analysis: Analysis, video: Path | None, masks: Path | None, trajectories: Path | None
) -> list[dict[str, Any]]:
    name, stage = next(iter(analysis.stages.items()))
    with ExitStack() as outputs:
        if video or masks:
            if len(analysis.stages) > 1 or analysis.cameras[name].kind == "trajectory":
                raise InputError(f"{analysis.path}: --video and --masks need one camera's pictures")
            if video:
                settings = analysis.cameras[name]
                file = outputs.enter_context(
                    VideoFile(video, open_recording(Path(settings.source), settings.fps).fps)
                )
                stage.watchers.append(lambda view: file.write(draw_view(view, settings.ignore)))
            if masks:
                stage.is_thorough = True
                stage.watchers.append(outputs.enter_context(_MaskFile(masks)).write)
        return _tracks(analysis, trajectories)


def _tracks(analysis: Analysis, trajectories: Path | None) -> list[dict[str, Any]]:
    starts_s: dict[tuple[str, int], float] = {}
    periods_s: dict[tuple[str, int], list[float]] = defaultdict(list)
    strides: dict[tuple[str, int], list[Stride]] = defaultdict(list)
    tracks = []
    for message in analysis.messages():
        match message:
            case TrackStart(camera=camera, track=track):
                starts_s[camera, track] = message.time_s
            case Cycle(camera=camera, track=track):
                periods_s[camera, track].append(message.period_s)
            case Stride(camera=camera, track=track):
                strides[camera, track].append(message)
            case TrackEnd(camera=camera, track=track):
                periods, own = periods_s.pop((camera, track), []), strides.pop((camera, track), [])
                head = features_of(joined(own)) if own else None
                if own and trajectories:
                    _write_trajectory(trajectories / f"{Path(camera).stem}-track-{track}.csv", own)
                measures = {
                    "start_s": starts_s.pop((camera, track)),
                    "end_s": message.time_s,
                    "period_s": 1 / head.cadence_hz if head else np.median(periods) if periods else None,
                    "height_m": head and head.height_m,
                    "stride_m": head and head.stride_m,
                }
                tracks.append(
                    {
                        "camera": camera,
                        "track": track,
                        "cycles": len(periods),
                        "strides": strides_in(len(periods), len(own)),
                    }
                    | {key: value and round(float(value), 3) for key, value in measures.items()}
                    | {"reason": message.reason or None}
                )
    return tracks


def _write_trajectory(path: Path, strides: list[Stride]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.concatenate([stride.samples + np.array([stride.time_s, 0, 0, 0]) for stride in strides])
    np.savetxt(path, samples, "%.5f", ",", header="t,x,y,z", comments="")


class _MaskFile:
    """An .npz whose `frames` are 0 or 255. The header needs their count, so they wait on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._shape: tuple[int, ...] = (0,)

    def __enter__(self) -> _MaskFile:
        self._waiting = tempfile.TemporaryFile(dir=self._path.absolute().parent)
        return self

    def write(self, view: TrackedFrame) -> None:
        mask = 255 * view.foreground()
        self._shape = (self._shape[0] + 1, *mask.shape)
        self._waiting.write(mask.tobytes())

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._waiting:
            if error_type is None:
                self._waiting.seek(0)
                with (
                    zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
                    archive.open("frames.npy", "w", force_zip64=True) as member,
                ):
                    header = {"descr": "|u1", "fortran_order": False, "shape": self._shape}
                    np.lib.format.write_array_header_1_0(member, header)
                    shutil.copyfileobj(self._waiting, member)
