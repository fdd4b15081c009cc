"""How a camera is described in the config."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_FPS = 1000
Label = Annotated[str, Meta(pattern=r"^\w[\w-]{0,63}\Z", description="up to 64 letters, digits, - and _")]
Coordinate = Annotated[float, Meta(ge=-10_000, le=10_000)]
Outline = Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=3, max_length=256)]
Size = Annotated[
    str, Meta(pattern=r"^[1-9]\d{1,3} ?[xX] ?[1-9]\d{1,3}\Z", description="width and height, as in 2560x720")
]
FourCc = Annotated[
    str, Meta(pattern=r"^\w{3,5} ?\Z", description="a format that `gaitid check` lists, as in MJPG")
]
Kind = Literal["thermal", "silhouettes", "stereo", "trajectory"]
Way = Literal["left", "right", "toward", "away"]
Sensor = Literal["silhouette", "head"]


class CameraSettings(Struct, kw_only=True):
    source: Annotated[str, Meta(min_length=1)]
    zone: Label = "default"
    kind: Kind = "thermal"
    preset: Literal["boson", "lepton", "infiray", "topdon", "ht301"] | None = None
    size: Size | None = None
    format: FourCc | None = None
    pixel_aspect: Annotated[float, Meta(ge=0.2, le=5)] | None = None
    certificate: str | None = None
    bits: Literal[8, 16] = 8
    telemetry: Literal["top", "bottom"] | None = None
    black_hot: bool = False
    rotate: Literal[0, 90, 180, 270] = 0  # clockwise
    mirror: bool = False
    fps: Annotated[float, Meta(ge=1, le=MAX_FPS)] | None = None
    replay: Literal["realtime", "fast"] = "realtime"
    loop: bool = False
    start_s: Annotated[float, Meta(ge=0, le=86_400)] = 0.0
    delay_s: Annotated[float, Meta(ge=0, le=5)] | None = None
    area: Outline | None = None
    ignore: list[Outline] = []
    directions: dict[Label, Way] = {}  # names for the ways in which walkers go in its picture
    outlines: bool = True
    outline_network: str | None = None
    scene: Label | None = None  # under which its passers-by are pooled; default: its name
    floor: str | None = None
    rig: str | None = None
    right_source: str | None = None
    swap: bool = False

    def __post_init__(self) -> None:
        if self.kind == "thermal" and self.source.lower().endswith(".csv"):
            self.kind = "trajectory"
        elif self.kind == "thermal" and self.rig:
            self.kind = "stereo"
        if self.kind == "stereo" and not self.rig:
            raise ValueError("kind stereo needs a rig file; `gaitid calibrate` makes one")
        if self.kind != "stereo" and (self.right_source or self.swap):
            raise ValueError(f"{'swap' if self.swap else 'right_source'} is only for kind stereo")
        if self.kind == "trajectory" and self.is_live:
            raise ValueError("kind trajectory is only for CSV files")
        if len(set(self.directions.values())) < len(self.directions):
            raise ValueError("directions: two names are for the same way")
        if self.pixel_aspect and self.kind == "stereo":
            raise ValueError("pixel_aspect is not for a rig, whose calibration holds it")
        if (self.rotate or self.mirror) and self.sensor == "head":
            raise ValueError(
                "rotate and mirror are only for a single camera; a rig's calibration holds its pose"
            )
        if self.right_source and is_live(self.right_source) != self.is_live:
            raise ValueError("right_source and source must both be live, or both be recordings")

    @property
    def is_stacked(self) -> bool:
        """The camera sends a picture for people above its raw counts."""
        return self.preset in ("infiray", "topdon")

    @property
    def sensor(self) -> Sensor:
        return "head" if self.kind in ("stereo", "trajectory") else "silhouette"

    @property
    def is_live(self) -> bool:
        return is_live(self.source)

    @property
    def is_lossless(self) -> bool:
        return self.replay == "fast" and not self.is_live


def is_live(source: str) -> bool:
    return is_stream(source) or source.startswith("/dev/v") or source.isdecimal()


def is_stream(source: str) -> bool:
    return re.match(r"(rtsps?|https?)://", source, re.IGNORECASE) is not None


def redacted(text: str) -> str:
    """Without the credentials or query of any URL in it: cameras take passwords in both."""
    return re.sub(r"(://\S*?)[?;&]\S*", r"\1?***", re.sub(r"://.*@", "://***@", text))
