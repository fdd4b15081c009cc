"""The config's sections for identification."""

from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from gaitid.workers.capture.settings import CameraSettings, Label
from gaitid.workers.common.durations import Duration, seconds_of
from gaitid.workers.matching.settings import MatchSettings

MAX_TRANSIT_S = 600

Endpoint = Annotated[
    str, Meta(pattern=r"^(ipc://.+|tcp://\S+:\d{1,5})\Z", description="tcp://HOST:PORT or ipc://PATH")
]


class EventSettings(Struct, kw_only=True):
    endpoint: Endpoint | None = None  # as well as the private socket beside the store
    catch_up: Endpoint | None = None
    candidates: bool = False
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 30


class ReviewSettings(Struct, kw_only=True):
    keep: Duration | None = None
    max_mb: Annotated[float, Meta(ge=0.01, le=2000)] = 200
    snapshots: bool = False

    def __post_init__(self) -> None:
        if self.snapshots and not self.keep:
            raise ValueError("snapshots needs keep, as in `keep: 24h`")


class ZoneSettings(Struct, kw_only=True):
    overlap: bool = False  # its cameras see the same floor
    leads_to: dict[Label, Duration] = {}  # and the longest that it takes to get there

    def __post_init__(self) -> None:
        if any(seconds_of(each) > MAX_TRANSIT_S for each in self.leads_to.values()):
            raise ValueError(f"leads_to: a way may take {MAX_TRANSIT_S // 60} minutes at most")


class Settings(NamedTuple):
    """All that the identification worker is told."""

    store_path: Path
    cameras: dict[str, CameraSettings]
    matching: MatchSettings
    events: EventSettings
    review: ReviewSettings
    erasure_grace_s: float
    reporters: list[str]  # the workers beside it, whose silence is a problem
    zones: dict[str, ZoneSettings]
