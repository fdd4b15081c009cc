"""How a camera is described in the config."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

Label = Annotated[str, Meta(pattern=r"^\w[\w-]{0,63}\Z", description="up to 64 letters, digits, - and _")]
Coordinate = Annotated[float, Meta(ge=-10_000, le=10_000)]
Outline = Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=3, max_length=256)]
Kind = Literal["thermal", "silhouettes"]


class CameraSettings(Struct, kw_only=True):
    source: Annotated[str, Meta(min_length=1)]
    zone: Label = "default"
    kind: Kind = "thermal"
    bits: Literal[8, 16] = 8
    fps: Annotated[float, Meta(ge=1, le=1000)] | None = None
    replay: Literal["realtime", "fast"] = "realtime"
    loop: bool = False
    ignore: list[Outline] = []

    @property
    def is_live(self) -> bool:
        return is_stream(self.source) or self.source.startswith("/dev/v") or self.source.isdecimal()

    @property
    def is_lossless(self) -> bool:
        return self.replay == "fast" and not self.is_live


def is_stream(source: str) -> bool:
    return re.match(r"(rtsps?|https?)://", source, re.IGNORECASE) is not None


def redacted(text: str) -> str:
    """Without the credentials or query of any URL in it: cameras take passwords in both."""
    return re.sub(r"(://\S*?)[?;&]\S*", r"\1?***", re.sub(r"://.*@", "://***@", text))
