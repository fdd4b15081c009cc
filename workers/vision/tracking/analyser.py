"""What tracking hands on, and what each way of making gait features from it offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from workers.bus.messages import Cycle, Frame, Stride
from workers.vision.segmentation.outlines import Outline
from workers.vision.tracking.tracker import Guidance, Track


@dataclass(slots=True)
class TrackedFrame:
    """Tracks change with the next frame, so use this before asking for another."""

    frame: Frame
    picture: np.ndarray  # the one image that the boxes refer to
    background: np.ndarray | None
    outlines: list[Outline] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    walkers: dict[int, str] = field(
        default_factory=dict
    )  # by track: why this frame of it was not used, or ""

    def foreground(self) -> np.ndarray:
        mask = np.zeros(self.picture.shape, np.uint8)
        for outline in self.outlines:
            outline.paint(mask)
        return mask


class Finding(NamedTuple):
    """What one frame showed of one track."""

    features: Sequence[Cycle | Stride] = ()
    spoilt: str = ""  # why the frame could give none
    is_clear: bool = False  # there is no doubt of whom it shows
    is_walker: bool = False  # it has a person's shape, and has gone somewhere


class Analyst(Protocol):
    """Makes one track's features."""

    @property
    def objection(self) -> str:
        """Why it has made none."""

    def look(self, seen: TrackedFrame, track: Track) -> Finding: ...

    def floor_position_m(self, track: Track) -> tuple[float, float] | None: ...

    def flush(self) -> Sequence[Cycle | Stride]: ...


class Analyser(Protocol):
    """For one camera."""

    calibrated_size_px: tuple[int, int] | None
    fault: str  # what the operator must mend

    def analyst_of(self, track: Track) -> Analyst: ...

    def forget(self, number: int) -> None: ...

    def survey(self, seen: TrackedFrame) -> Guidance | None:
        """Called once each track's analyst has looked at the frame."""
