"""What travels along the data path. Times are capture times in seconds."""

from typing import Literal

import numpy as np
from msgspec import Struct

from gaitid.workers.common.boxes import Box


class Message(Struct, tag=True):
    """Anything that a socket can carry."""


class CameraMessage(Message):
    camera: str
    time_s: float


class Frame(CameraMessage):
    seq: int  # a jump means that frames were dropped
    pixels: np.ndarray  # (H, W), or (2, H, W) for a rig's left and right; uint8 or uint16
    skew_s: float = 0.0  # how much later the right picture was taken
    source_px: tuple[int, int] | None = None  # the camera's own width and height, if it was scaled from those
    spared: int = 0  # new pictures since the last frame that vision had asked not to be sent

    @property
    def is_pair(self) -> bool:
        return self.pixels.ndim == 3

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height of each picture as the camera sent it. Masks and calibrations are in those pixels."""
        return self.source_px or (self.pixels.shape[-1], self.pixels.shape[-2])


class HeadPoint(CameraMessage):
    """A row of a trajectory file, which takes the place of a rig's frame."""

    seq: int
    position_m: tuple[float, float, float]


class SourceEnd(CameraMessage):
    """No more frames follow, or the next ones do not continue these."""

    final: bool = True
    cause: str = ""  # why a live camera was lost


class Pace(Message):
    """From vision back to capture: how far apart the frames that it needs of this camera are."""

    interval_s: float  # infinite while the camera is set aside


class TrackStart(CameraMessage):
    track: int
    snapshot: bytes | None = None  # as a cycle's, for a walker who may never give one


class Position(Struct):
    track: int
    box: Box
    alone: bool  # seen just now, not merged with anyone, and not refused as no person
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
    quality: float = 1.0  # how sure its outlines are, times how much of them showed
    scene: str = ""  # whose statistics it is scored by, and adds to: a camera, and the size of its pictures
    # A JPEG of the walker, only with review.snapshots; never stored with a walk.
    snapshot: bytes | None = None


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


class Interruption(CameraMessage):
    """A track shows clearly again after it was hidden, merged or cut off, so it may now be somebody else."""

    track: int
    since_s: float  # when it last showed clearly before


class TrackEnd(CameraMessage):
    track: int
    reason: str  # why the track gave no features; empty if it gave some


Input = Frame | HeadPoint | SourceEnd
Observation = (
    TrackStart | TimeMark | Cycle | Stride | Interruption | TrackEnd | SourceEnd | Fault | CameraHealth
)


UNNAMED_CAMERA = "recordings"  # of footage for which none was given
PAIR_SEPARATOR = "|"  # no camera has it in its name


def scene_of(camera: str, size_px: tuple[int, int]) -> str:
    return "{} {}x{}".format(camera, *size_px)


def camera_of(scene: str) -> str:
    return scene.rpartition(" ")[0]


def cameras_in(name: str) -> list[str]:
    """Of a scene, of a camera, or of a pair of either."""
    return [camera_of(each) or each for each in name.split(PAIR_SEPARATOR)[::2]]


def pair_name(first: str, between: object, second: str) -> str:
    """Under which two cameras' joint statistics are kept."""
    return PAIR_SEPARATOR.join((first, str(between), second))


def is_pair(name: str) -> bool:
    return PAIR_SEPARATOR in name


def is_known(scene: str) -> bool:
    """Whether it says which camera it is. Walks from before store format 3 have none."""
    return camera_of(scene) not in ("", UNNAMED_CAMERA)


def view_topic(camera: str) -> bytes:
    """Of the console's pictures. It is ended, as a subscription is a prefix."""
    return camera.encode() + b"\0"
