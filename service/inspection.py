"""What the pipeline saw in a recording: each track's fate, pictures and masks."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from service.offline import Analysis
from service.overlay import draw_view
from service.video import VideoFile
from workers.bus.messages import Cycle, TrackEnd, TrackStart
from workers.scene.scene import View


def inspect_recording(
    analysis: Analysis, fps: float, video: Path | None, masks: Path | None
) -> list[dict[str, Any]]:
    stage = analysis.stage
    with ExitStack() as outputs:
        sinks: list[Callable[[View], None]] = []
        if video:
            file = outputs.enter_context(VideoFile(video, fps))

            def label(view: View) -> dict[int, tuple[str, bool]]:
                notes = {t.number: stage.spoilt_by(t) for t in view.tracks if stage.is_walker(t)}
                return {
                    number: (f"track {number} {note}".strip(), not note) for number, note in notes.items()
                }

            sinks.append(lambda view: file.write(draw_view(view, label(view), stage.ignore)))
        if masks:
            sinks.append(outputs.enter_context(_MaskFile(masks)).write)
        stage.view_sinks = sinks
        return _tracks(analysis)


def _tracks(analysis: Analysis) -> list[dict[str, Any]]:
    starts_s: dict[int, float] = {}
    periods_s: dict[int, list[float]] = defaultdict(list)
    tracks = []
    for message in analysis.messages():
        match message:
            case TrackStart():
                starts_s[message.track] = message.time_s
            case Cycle():
                periods_s[message.track].append(message.period_s)
            case TrackEnd():
                periods = periods_s.pop(message.track, [])
                tracks.append({
                    "track": message.track,
                    "start_s": round(starts_s.pop(message.track), 2),
                    "end_s": round(message.time_s, 2),
                    "cycles": len(periods),
                    "period_s": round(float(np.median(periods)), 2) if periods else None,
                    "reason": None if periods else message.reason,
                })  # fmt: skip
    return tracks


class _MaskFile:
    """An .npz whose `frames` are 0 or 255. The header needs their count, so they wait on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._shape: tuple[int, ...] = (0,)

    def __enter__(self) -> "_MaskFile":
        self._waiting = tempfile.TemporaryFile(dir=self._path.absolute().parent)
        return self

    def write(self, view: View) -> None:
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
