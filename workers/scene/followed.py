"""What a vision stage keeps about one track: its analyst, and whether and how it counts as a walker."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from workers.bus.messages import CameraMessage
from workers.scene.scene import View
from workers.scene.tracker import Track

MIN_HEIGHT_PX = 32
CUT = "cut by the border"
_LEAVING_S = 0.81
_BRIEF_S = 0.27  # nobody can take a walker's place in less
_PARTIAL_SHARE = 0.65  # of its usual area
_AREA_TIME_S = 0.7
_CONFIRM_S = 0.31
_CONFIRM_TRAVEL = 0.2  # body heights


class Analyst(Protocol):
    """Makes one track's features."""

    objection: str  # why it has made none

    def look(self, view: View, track: Track) -> Sequence[CameraMessage]: ...
    def flush(self) -> Sequence[CameraMessage]: ...


A = TypeVar("A", bound=Analyst)


@dataclass(slots=True)
class Followed(Generic[A]):
    analyst: A
    first_centre: tuple[float, float]
    upright_since_s: float | None = None
    cut_since_s: float | None = None
    announced: bool = False
    has_features: bool = False
    is_remainder: bool = False  # of a walker who left; only features announce it
    frames: Counter[str] = field(default_factory=Counter)  # by what spoilt them; "" for usable ones
    clear_s: float | None = None  # when it last showed clearly
    is_obscured: bool = False
    usual_area_px: float = 0.0

    def interrupted_since_s(self, area_px: int, time_s: float) -> float | None:
        """When it last showed clearly, if it does so again only now. An area of zero is not clear at all."""
        since_s, was_obscured = self.clear_s, self.is_obscured
        is_whole = _PARTIAL_SHARE * self.usual_area_px < area_px
        if area_px:
            share = 1.0 if since_s is None else min((time_s - since_s) / _AREA_TIME_S, 1.0)
            if is_whole or share == 1:
                self.usual_area_px += share * (area_px - self.usual_area_px)
        self.is_obscured = not is_whole
        if self.is_obscured:
            return None
        self.clear_s = time_s
        return since_s if was_obscured and since_s is not None and time_s - since_s > _BRIEF_S else None

    def has_left(self, spoilt: str, time_s: float) -> bool:
        """Whether a walker has by now been at the border for so long that what shows may be somebody else."""
        self.cut_since_s = (self.cut_since_s or time_s) if spoilt == CUT else None
        return self.has_features and time_s - (self.cut_since_s or time_s) > _LEAVING_S

    def moves_upright(self, track: Track, view: View) -> bool:
        """Whether it has kept a person's proportions and gone somewhere."""
        (left, top, right, bottom), time_s = track.box, view.frame.time_s
        if track.blob is None or left <= 0 or right >= view.picture.shape[1]:
            return False  # anything looks slim as it slides into the picture
        height, min_aspect = bottom - top, 0.7 if track.is_group else 1.15
        is_slim = height >= min_aspect * (right - left) and track.blob.area_px >= 0.06 * height * height
        if height < 0.6 * MIN_HEIGHT_PX or not is_slim:
            self.upright_since_s = None
            return False
        if self.upright_since_s is None:
            self.upright_since_s = time_s
        (x, y), reach_px = self.first_centre, _CONFIRM_TRAVEL * height
        return time_s - self.upright_since_s > _CONFIRM_S and (
            abs((left + right) / 2 - x) > reach_px or abs((top + bottom) / 2 - y) > reach_px
        )

    def why_no_features(self) -> str:
        reason = self.analyst.objection
        return (reason == "too short" and self.frames and self.frames.most_common(1)[0][0]) or reason
