"""What tracking hands on, and what each way of making gait features from it offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from gaitid.workers.bus.messages import Cycle, Frame, Stride
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.tracking.jumps import Jump
from gaitid.workers.vision.tracking.track import Track

Features = Sequence[Cycle | Stride]


@dataclass(slots=True)
class TrackedFrame:
    """Tracks change with the next frame, so use this before asking for another."""

    frame: Frame
    picture: np.ndarray  # the one image that the boxes refer to
    background: np.ndarray | None
    outlines: list[Outline]
    tracks: list[Track]
    is_fresh: bool = True  # or else this frame was not segmented, and the outlines are an earlier one's
    # By track: why this frame of it was not used, or "".
    walkers: dict[int, str] = field(default_factory=dict)
    # Those that a rig follows, in its left frame.
    heads_px: list[tuple[float, float]] = field(default_factory=list)

    def foreground(self) -> np.ndarray:
        """In a frame that was not segmented, each outline is moved on with its track."""
        mask, shifts_px = np.zeros(self.picture.shape, np.uint8), {}
        for track in self.tracks:
            shifts_px[track.outline] = tuple(map(round, track.shift_px(self.frame.time_s)))
        for outline in self.outlines:
            own = np.zeros_like(mask)
            outline.paint(own)
            across, down = shifts_px.get(outline, (0, 0))
            moving = np.array([[1.0, 0, across], [0, 1, down]])
            mask[cv2.warpAffine(own, moving, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0] = 1
        return mask


class Finding(NamedTuple):
    """What one frame showed of one track."""

    features: Features = ()
    spoilt: str = ""  # why the frame could give none
    is_clear: bool = False  # there is no doubt of whom it shows
    is_walker: bool = False  # it has gone far enough to be announced
    jump: Jump | None = None  # after which it may be somebody else; the features are from before it


class TrackAnalyser(Protocol):
    """Makes one track's features."""

    @property
    def objection(self) -> str:
        """Why it has made none."""

    def look(self, seen: TrackedFrame, track: Track) -> Finding: ...

    def floor_position_m(self, track: Track) -> tuple[float, float] | None: ...

    def flush(self) -> Features: ...


class CameraAnalyser(Protocol):
    """For one camera."""

    calibrated_size_px: tuple[int, int] | None
    # A rig follows heads in frames so far apart, even those that are not segmented.
    head_interval_s: float | None

    @property
    def fault(self) -> str:
        """What the operator must mend."""

    def survey(self, seen: TrackedFrame) -> None:
        """Called before the track analysers look at a frame."""

    def new_track_analyser(self, track: Track) -> TrackAnalyser: ...
