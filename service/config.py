"""The whole config, composed of each stage's settings."""

import ipaddress
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from workers import strict_yaml
from workers.capture.settings import CameraSettings, Label
from workers.identification.settings import EventSettings, MatchSettings

DEFAULT_PATH = Path("config.yaml")


class LogSettings(Struct, kw_only=True):
    format: Literal["text", "json"] = "text"
    file: str | None = None


class Config(Struct, kw_only=True):
    store: str = "gaitid.db"
    cameras: dict[Label, CameraSettings] = {}
    matching: MatchSettings = field(default_factory=MatchSettings)
    events: EventSettings = field(default_factory=EventSettings)
    log: LogSettings = field(default_factory=LogSettings)

    def __post_init__(self) -> None:
        if not is_private(self.events.endpoint):
            raise ValueError(
                "events: the endpoint must be ipc or on 127.0.0.1; other hosts could read the names"
            )

    @property
    def store_path(self) -> Path:
        return Path(self.store)


def is_private(endpoint: str) -> bool:
    """Whether only this machine can reach it."""
    scheme, _, address = endpoint.partition("://")
    try:
        return scheme == "ipc" or ipaddress.ip_address(address.rpartition(":")[0]).is_loopback
    except ValueError:
        return False


def load_config(path: Path | None) -> Config:
    """The named file, else ./config.yaml, else the defaults. Paths in a file are relative to its folder."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    config = strict_yaml.load(path, Config)

    config.store = _beside(path, config.store)
    config.matching.model = config.matching.model and _beside(path, config.matching.model)
    config.log.file = config.log.file and _beside(path, config.log.file)
    for camera in config.cameras.values():
        camera.rig, camera.floor = (file and _beside(path, file) for file in (camera.rig, camera.floor))
        if not camera.is_live:
            camera.source = _beside(path, camera.source)
            camera.right_source = camera.right_source and _beside(path, camera.right_source)
    return config


def _beside(config_path: Path, relative: str) -> str:
    return str(config_path.absolute().parent / Path(relative).expanduser())
