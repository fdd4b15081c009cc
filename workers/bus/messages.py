"""What travels along the data path. Times are capture times in seconds."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct

Box = tuple[int, int, int, int]  # left, top, right, bottom in pixels; right and bottom are exclusive
Verdict = Literal["identified", "unknown", "insufficient"]
Phase = Literal["new", "update", "end"]


class Message(Struct, tag=True):
    """Anything that a socket can carry."""


class CameraMessage(Message):
    camera: str
    time_s: float


class Frame(CameraMessage):
    seq: int  # a jump means that frames were dropped
    pixels: np.ndarray  # (H, W), or (2, H, W) for a rig's left and right; uint8 or uint16
    skew_s: float = 0.0  # how much later the right picture was taken

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height, of each picture."""
        return self.pixels.shape[-1], self.pixels.shape[-2]


class HeadPoint(CameraMessage):
    """A row of a trajectory file, which takes the place of a rig's frame."""

    seq: int
    position_m: tuple[float, float, float]


class SourceEnd(CameraMessage):
    """No more frames follow, or the next ones do not continue these."""

    final: bool = True


class TrackStart(CameraMessage):
    track: int


class Position(Struct):
    track: int
    box: Box
    alone: bool  # seen just now, and not merged with anyone
    floor_m: tuple[float, float] | None = None  # where the camera is calibrated to the floor


class TimeMark(CameraMessage):
    """The camera has been processed up to this time, and its walkers are here."""

    positions: list[Position]


class Cycle(CameraMessage):
    """One stride of one walker, ending at `time_s`."""

    track: int
    period_s: float
    silhouettes: np.ndarray  # (N, 44) uint64: one word per column, bit 0 is the top row
    offsets_s: np.ndarray  # (N,) float64: each silhouette's time minus `time_s`
    travel: tuple[float, float]  # per stride: body heights to the right, and the log of growth in height
    spectrum: np.ndarray | None = None  # (5, 64, 44) complex64; follows from the rest, so never stored


class Stride(CameraMessage):
    """The next piece of a walker's head trajectory, ending at `time_s`."""

    track: int
    samples: np.ndarray  # (N, 4) float64: time minus `time_s`, then x, y and z in metres


class Fault(CameraMessage):
    """The camera's frames cannot be used, for a reason that the operator must mend."""

    cause: str  # empty once it is mended


CameraState = Literal[
    "starting",
    "ok",
    "finished",
    "no frames",
    "frozen",
    "saturated",
    "overloaded",
    "moved",
    "resized",
    "unusable",
]


class CameraHealth(CameraMessage):
    state: CameraState
    detail: str = ""
    fps: float = 0.0  # repeats aside
    walkers: int = 0
    dropped: int = 0  # since its vision worker started


class TrackEnd(CameraMessage):
    track: int
    reason: str  # why the track would be of no use, if it gave no features


Input = Frame | HeadPoint | SourceEnd
Observation = TrackStart | TimeMark | Cycle | Stride | TrackEnd | SourceEnd | Fault | CameraHealth


class Candidate(Struct):
    person: str
    score: float


class IdentityEvent(Struct, kw_only=True):
    """The public event; docs/events.md describes the fields."""

    schema: int = 1
    epoch: str = ""
    seq: int = 0
    prev: int = 0
    time: float
    zone: str
    track: str
    cameras: list[str]
    phase: Phase
    verdict: Verdict
    person: str | None
    person_id: str | None = None
    named: list[str]
    score: float | None
    candidates: list[Candidate]
    evidence: dict[str, dict[str, Any]]
    reason: str | None


class GalleryNotice(Struct, kw_only=True):
    schema: int = 1
    epoch: str = ""
    seq: int = 0
    prev: int = 0
    time: float
    change: Literal["removed", "renamed"]
    person_id: str
    person: str | None  # published, but never journalled


Published = IdentityEvent | GalleryNotice


def view_topic(camera: str) -> bytes:
    """Of the console's pictures. It is ended, as a subscription is a prefix."""
    return camera.encode() + b"\0"
