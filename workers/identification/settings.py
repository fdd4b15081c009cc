"""The config's sections for identification."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from gaitid.workers.bus.events import Verdict
from gaitid.workers.capture.settings import CameraSettings, Label
from gaitid.workers.common.durations import Duration, Hours, minutes_of, seconds_of
from gaitid.workers.matching.settings import MatchSettings

MAX_TRANSIT_S = 600
RECORDER_FIELDS = ("camera", "zone", "time", "start", "end", "iso")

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


class RuleSettings(Struct, kw_only=True):
    people: list[str] = []  # by name or external id
    groups: list[Label] = []
    except_groups: list[Label] = []
    verdicts: list[Verdict] = []
    zones: list[Label] = []
    direction: Label | None = None
    hours: Hours | None = None
    cooldown: Duration = "10m"

    def __post_init__(self) -> None:
        if (self.people or self.groups) and self.verdicts and "identified" not in self.verdicts:
            raise ValueError("verdicts must hold identified, or no person or group could ever fit")
        if self.hours and len(set(minutes_of(self.hours))) == 1:
            raise ValueError("hours end when they begin; leave them out for the whole day")

    def cameras_among(self, cameras: Mapping[str, CameraSettings]) -> list[str]:
        """Those that can make it fire."""
        return [
            name
            for name, each in cameras.items()
            if (not self.zones or each.zone in self.zones)
            and (not self.direction or self.direction in each.directions)
        ]


class AlertSettings(NamedTuple):
    rules: Mapping[str, RuleSettings] = {}
    console_url: str | None = None
    recorder_url: str | None = None  # with RECORDER_FIELDS in braces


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
    alerts: AlertSettings = AlertSettings()
