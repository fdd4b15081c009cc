"""The walks in a recording, as programs and reports use them."""

from functools import cached_property
from pathlib import Path

import numpy as np

from gaitid.service.analysis.offline import Analysis, Pass
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.model import Description, Model, Summary, summary_of
from gaitid.workers.vision.head.strides import joined
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from gaitid.workers.vision.silhouette.volume import unpack

_SAME_FRAME_DIGITS = 4


class RecordedWalk:
    """One track's pass before one sensor. It holds up to ten cycles, or strides, from all along it."""

    def __init__(self, found: Pass, analysis: Analysis, model: Model) -> None:
        self.recording: Path = analysis.path
        self.track, self.start_s, self.end_s = found.track, found.start_s, found.end_s
        self.sensor, self.strides = found.walk.sensor, found.walk.stride_count
        self.features, self.snapshot, self.model = found.walk, found.snapshot, model
        self.is_from_video = analysis.cameras[found.walk.camera].kind != "silhouettes"

    def __repr__(self) -> str:
        span = f"{self.start_s:.1f} to {self.end_s:.1f} s"
        return f"<Walk in {self.recording}, track {self.track}, {span}, {self.sensor}>"

    @property
    def times_s(self) -> np.ndarray:
        """(frames,) float64: of each silhouette."""
        return self._frames[0]

    @property
    def silhouettes(self) -> np.ndarray:
        """(frames, 64, 44) uint8, of 0 and 1: scaled to one height, and centred on the trunk."""
        return unpack(self._frames[1])

    @property
    def spectrum(self) -> np.ndarray:
        """(cycles, 5, 64, 44) complex64: harmonics 0 to 4 of each pixel, over one stride."""
        return np.array([spectrum_of(each.source) for each in self.cycles if each.source])

    @property
    def embedding(self) -> np.ndarray:
        """(dimensions,) float32, of unit length."""
        return self.summary.embedding

    @property
    def view_deg(self) -> float:
        """0 toward the camera, 90 to its left, 180 away and 270 to its right."""
        return self.summary.view_deg

    @property
    def period_s(self) -> float:
        """Of a stride, which is two steps."""
        return self.summary.period_s

    @property
    def trajectory(self) -> np.ndarray:
        """(samples, 4) float64: the head's t, x, y and z, in seconds and metres. Empty for silhouettes."""
        return joined(self.features.strides) if self.features.strides else np.empty((0, 4))

    @cached_property
    def cycles(self) -> list[Description]:
        if not self.features.cycles:
            raise InputError(f"{self.recording}: this walk is a head's path, and has no silhouettes")
        return self.model.describe(self.features.cycles)

    @cached_property
    def summary(self) -> Summary:
        return summary_of(self.cycles)

    @cached_property
    def _frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Cycles overlap, so most frames are in two."""
        sources = [each.source for each in self.cycles if each.source]
        times_s = np.concatenate([each.time_s + each.offsets_s for each in sources])
        _, firsts = np.unique(times_s.round(_SAME_FRAME_DIGITS), return_index=True)
        return times_s[firsts], np.concatenate([each.silhouettes for each in sources])[firsts]


def walks_of_one(
    analysis: Analysis, model: Model, track: int | None, with_snapshots: bool
) -> list[RecordedWalk]:
    """The silhouettes of somebody who walks alone, or else of this track. There is at least one walk."""
    passes = analysis.passes_of_one(track, with_snapshots)
    if not passes:
        raise InputError(analysis.why_nothing())
    if not (walks := [RecordedWalk(each, analysis, model) for each in passes if each.walk.cycles]):
        raise InputError(f"{analysis.path}: shows only a head's path, and this needs silhouettes")
    return walks
