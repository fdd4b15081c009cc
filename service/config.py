"""The whole config, composed of each stage's settings."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct, field, to_builtins
from msgspec.structs import asdict

from gaitid.workers.bus.security import is_file, is_loopback
from gaitid.workers.capture.settings import MAX_FPS, CameraSettings, Kind, Label
from gaitid.workers.common import strict_yaml
from gaitid.workers.common.durations import Duration, seconds_of
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.settings import (
    RECORDER_FIELDS,
    Endpoint,
    EventSettings,
    ReviewSettings,
    RuleSettings,
    ZoneSettings,
)
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.outputs.settings import MqttSettings, WebhookSettings

DEFAULT_PATH = Path("config.yaml")
_NUMBER = "{n}"
_STATE_FOLDER = Path("/var/lib/gaitid")

WebAddress = Annotated[
    str,
    Meta(
        pattern=r"(?i)^https?://\S{1,2000}\Z", description="an address that starts with http:// or https://"
    ),
]


class LogSettings(Struct, kw_only=True):
    format: Literal["text", "json"] = "text"
    file: str | None = None
    max_mb: Annotated[float, Meta(gt=0, le=10_000)] = 20
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 14


class Hosts(Struct, kw_only=True):
    identification: Endpoint
    vision: Annotated[list[Endpoint], Meta(min_length=1)]
    vision_count: Annotated[int, Meta(ge=1, le=1000)] | None = None
    bind: (
        Annotated[str, Meta(pattern=r"^[\d.]+\Z|^\[[\w:]+\]\Z", description="an address, as in 0.0.0.0")]
        | None
    ) = None

    def __post_init__(self) -> None:
        if (self.vision_count is None) == any(_NUMBER in each for each in self.vision):
            raise ValueError(f"vision_count goes with {_NUMBER} in the vision endpoint, which counts from 0")

    @property
    def vision_endpoints(self) -> list[str]:
        numbers = range(self.vision_count or 1)
        return list(
            dict.fromkeys(each.replace(_NUMBER, str(number)) for each in self.vision for number in numbers)
        )

    def listening_for(self, endpoint: str) -> str:
        """Where the worker that others reach at this endpoint listens. ZeroMQ cannot listen on a DNS name."""
        if not endpoint.startswith("tcp://"):
            return endpoint
        host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
        is_name = re.search("[a-z]", host, re.IGNORECASE) and not host.startswith("[")
        return f"tcp://{self.bind or ('0.0.0.0' if is_name else host)}:{port}"


class BackupSettings(Struct, kw_only=True):
    folder: Annotated[str, Meta(min_length=1)]
    every: Duration = "24h"
    keep: Annotated[int, Meta(ge=1, le=10_000)] = 7

    def __post_init__(self) -> None:
        if seconds_of(self.every) < 1:
            raise ValueError("every must be a second or more")


class Config(Struct, kw_only=True):
    store: str = "gaitid.db"
    erasure_grace: Duration = "24h"
    cameras: dict[Label, CameraSettings] = {}
    zones: dict[Label, ZoneSettings] = {}
    alerts: Annotated[dict[Label, RuleSettings], Meta(max_length=256)] = {}
    matching: MatchSettings = field(default_factory=MatchSettings)
    events: EventSettings = field(default_factory=EventSettings)
    review: ReviewSettings = field(default_factory=ReviewSettings)
    log: LogSettings = field(default_factory=LogSettings)
    mqtt: MqttSettings | None = None
    webhooks: Annotated[list[WebhookSettings], Meta(max_length=32)] = []
    backups: BackupSettings | None = None
    metrics_port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    console_port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    console_url: WebAddress | None = None  # as others reach it
    recorder_url: WebAddress | None = None
    keys: str | None = None
    hosts: Hosts | None = None

    def __post_init__(self) -> None:
        names = [each.name for each in self.webhooks if each.name]
        if len(set(names)) < len(names):
            raise ValueError("webhooks: two have the same name")
        for number, webhook in enumerate(self.webhooks):
            for place, zone in enumerate(webhook.zones):
                self._require_zone(zone, "webhooks", number, "zones", place)
        for name, settings in self.zones.items():
            self._require_zone(name, "zones", name)
            for zone in settings.leads_to:
                self._require_zone(zone, "zones", name, "leads_to", zone)
        for name, rule in self.alerts.items():
            self._check_rule(name, rule)
        if re.search("[{}]", re.sub(f"{{({'|'.join(RECORDER_FIELDS)})}}", "", self.recorder_url or "")):
            raise ValueError(f"recorder_url takes only these in braces: {', '.join(RECORDER_FIELDS)}")
        hosts = []
        if self.hosts:
            hosts = [self.hosts.identification, *self.hosts.vision_endpoints]
            hosts += map(self.hosts.listening_for, list(hosts))
        for section, endpoints in (
            ("events", [self.events.endpoint, self.events.catch_up]),
            ("hosts", hosts),
        ):
            for endpoint in filter(None, endpoints):
                if not (self.keys or is_file(endpoint) or is_loopback(endpoint)):
                    who = "any user of this host" if endpoint.startswith("ipc") else "other hosts"
                    raise ValueError(
                        f"{section}: {who} could reach {endpoint}, so it needs keys; see `gaitid keys`"
                    )

    def _check_rule(self, name: str, rule: RuleSettings) -> None:
        for place, zone in enumerate(rule.zones):
            self._require_zone(zone, "alerts", name, "zones", place)
        for zone in rule.zones or [""]:
            cameras = [each for each in self.cameras.values() if zone in ("", each.zone)]
            known = sorted({direction for each in cameras for direction in each.directions})
            if cameras and rule.direction not in (None, *known):
                whose = f"no camera in {zone}" if zone else "no camera"
                others = f"there is {', '.join(known)}" if known else "give a camera `directions`"
                cause = f"{whose} has the direction {rule.direction}; {others}"
                raise strict_yaml.BadSetting(cause, "alerts", name, "direction")

    def _require_zone(self, zone: str, *place: str | int) -> None:
        """A misspelt zone would select nothing, and nobody would notice."""
        known = sorted({camera.zone for camera in self.cameras.values()})
        if known and zone not in known:
            cause = f"no camera is in the zone {zone}; the zones are {', '.join(known)}"
            raise strict_yaml.BadSetting(cause, *place)

    def recording_settings(self, camera: str | None, **given: Any) -> dict[str, Any]:
        """For a recording that was made at this camera, with what else was given."""
        if camera is not None and camera not in self.cameras:
            raise InputError(f"no camera {camera[:64]!r} in the config")
        stated = {
            key: os.fspath(value) if isinstance(value, os.PathLike) else value
            for key, value in given.items()
            if value is not None and value is not False
        }
        if stated.get("rotate", 0) not in (0, 90, 180, 270):
            raise InputError("rotate takes 90, 180 or 270")
        if stated.get("kind", "thermal") not in get_args(Kind):
            raise InputError(f"kind takes {', '.join(get_args(Kind))}")
        if not 1 <= stated.get("fps", 1) <= MAX_FPS:
            raise InputError(f"the frame rate must be between 1 and {MAX_FPS}, not {stated['fps']:g}")
        settings = (asdict(self.cameras[camera]) if camera else {}) | stated
        # A site with one camera has one kind of recording.
        source = camera or (next(iter(self.cameras)) if len(self.cameras) == 1 else None)
        return settings | {"scene": self.cameras[source].scene or source} if source else settings

    @property
    def store_path(self) -> Path:
        return Path(self.store)


def load_config(path: Path | None) -> Config:
    """The named file, else ./config.yaml, else the defaults. Paths in a file are relative to its folder."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    config = strict_yaml.load(path, Config)

    config.store = _written_at(path, config.store)
    config.matching.model = config.matching.model and _beside(path, config.matching.model)
    config.keys = config.keys and _beside(path, config.keys)
    config.log.file = config.log.file and _written_at(path, config.log.file)
    if config.backups:
        config.backups.folder = _written_at(path, config.backups.folder)
    for output in (config.mqtt, *config.webhooks):
        if output and output.certificate:
            output.certificate = _beside(path, output.certificate)
    events = config.events
    events.endpoint, events.catch_up = (
        _endpoint_beside(path, each) for each in (events.endpoint, events.catch_up)
    )
    for camera in config.cameras.values():
        files = camera.rig, camera.floor, camera.outline_network
        camera.rig, camera.floor, camera.outline_network = (file and _beside(path, file) for file in files)
        camera.certificate = camera.certificate and _beside(path, camera.certificate)
        if not camera.is_live:
            camera.source = _beside(path, camera.source)
            camera.right_source = camera.right_source and _beside(path, camera.right_source)
    return config


def changed_keys(old: Config, new: Config) -> list[str]:
    """As in cameras.door.zone. Their values are left out, as some are secrets."""
    return list(_differences(to_builtins(old), to_builtins(new), []))


def _differences(old: object, new: object, place: list[str]) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), [*place, key])
    elif old != new:
        yield ".".join(place)


def _beside(config_path: Path, relative: str) -> str:
    return str(config_path.absolute().parent / Path(relative).expanduser())


def _written_at(config_path: Path, relative: str) -> str:
    """A service cannot write under /etc, so what a config there would put beside itself goes to its state folder."""
    beside = _beside(config_path, relative)
    is_read_only = config_path.absolute().is_relative_to("/etc") and not os.path.exists(beside)
    return str(_STATE_FOLDER / Path(relative).expanduser()) if is_read_only else beside


def _endpoint_beside(config_path: Path, endpoint: str | None) -> str | None:
    if endpoint and is_file(endpoint):
        return "ipc://" + _beside(config_path, endpoint.removeprefix("ipc://"))
    return endpoint
