"""Which processes a config needs, and the links between them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from gaitid.service.config import Config
from gaitid.workers.bus.security import SUBSCRIBERS, EventLinks, Link, is_file
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.durations import seconds_of
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.settings import AlertSettings, Settings
from gaitid.workers.store.files import beside

Role = Literal["identification", "vision", "live", "replay", "console", "outputs", "backups", "check"]
_REPLAYS_PER_PROCESS = 16


class Job(Struct):
    """All that one worker process is told."""

    name: str
    role: Role
    cameras: list[str]
    config: Config
    runtime_dir: str
    shares: dict[str, int]  # each camera's vision worker
    share: int = 0  # a vision worker's own
    tries: list[Role] = []  # a check's: the roles whose settings have changed

    @property
    def group(self) -> str:
        """As `--only` names it."""
        return {"live": "capture", "replay": "capture", "vision": "vision"}.get(self.role, "identification")

    @property
    def camera_settings(self) -> dict[str, CameraSettings]:
        return {name: self.config.cameras[name] for name in self.cameras}

    def private(self, name: str) -> Link:
        return private_link(Path(self.runtime_dir), name)

    def frames(self, share: int) -> Link:
        if not (hosts := self.config.hosts):
            return self.private(f"frames-{share}")
        endpoint = hosts.vision_endpoints[share]
        return Link(endpoint, self.config.keys, "vision", "capture", hosts.listening_for(endpoint))

    def features(self) -> Link:
        if not (hosts := self.config.hosts):
            return self.private("features")
        endpoint = hosts.identification
        return Link(endpoint, self.config.keys, "identification", "vision", hosts.listening_for(endpoint))

    def frames_of_cameras(self) -> dict[str, Link]:
        return {name: self.frames(self.shares[name]) for name in self.cameras}

    def fixed_part(self) -> object:
        """What this worker cannot take over while it runs. If that changes, it is restarted."""
        config = self.config
        match self.role:
            case "identification":
                sockets = self.features(), config.keys, config.metrics_port
                return sockets, config.matching, config.events, config.erasure_grace
            case "vision":
                return self.frames(self.share), self.features()
            case "live":
                return self.camera_settings, self.frames_of_cameras()
            case "outputs":
                return config.mqtt, config.webhooks
            case "backups":
                return config.backups
            case "console":
                return config.console_port, config.matching
        return None


def private_link(runtime_dir: Path, name: str) -> Link:
    return Link(f"ipc://{runtime_dir}/{name}")


def private_event_links(config: Config) -> EventLinks:
    """Beside the store, for the service's own user and group. These are always there."""
    endpoint = f"ipc://{beside(config.store_path, 'events')}"
    return EventLinks(Link(endpoint), Link(f"{endpoint}-catch-up"))


def named_event_links(config: Config, client: str = SUBSCRIBERS) -> EventLinks:
    """Those that the config asks for, or else the private ones. History goes on TCP only with keys, or if named."""
    private, endpoint, catch_up = private_event_links(config), config.events.endpoint, config.events.catch_up
    if endpoint and not catch_up:
        address, _, port = endpoint.rpartition(":")
        if endpoint.startswith("ipc://"):
            catch_up = f"{endpoint}-catch-up"
        elif config.keys:
            catch_up = f"{address}:{int(port) + 1}"

    def link(named: str | None, default: Link) -> Link:
        if named is None or is_file(named):
            return Link(named) if named else default
        return Link(named, config.keys, "identification", client)

    return EventLinks(link(endpoint, private.events), link(catch_up, private.catch_up))


def links_for(config: Config, key: str = "") -> EventLinks:
    """For a subscriber. With no key, the private sockets stand in for any that need one."""
    named, private = named_event_links(config, f"subscribers/{key}"), private_event_links(config)
    if key or not (named.events.keys or named.catch_up.keys):
        return named
    if not config.store_path.exists():
        raise InputError("these events need a key; make one with `gaitid keys add NAME`, and give --key NAME")
    return private


def plan_jobs(
    config: Config, runtime_dir: Path, only: Sequence[str] = (), earlier: Sequence[Job] = ()
) -> list[Job]:
    """Cameras stay with the vision workers that they had in the `earlier` plan."""
    cameras = config.cameras
    if not cameras:
        raise InputError("no cameras; name a config that has some with -c FILE")
    count = len(config.hosts.vision_endpoints) if config.hosts else len(os.sched_getaffinity(0))
    shares = _dealt(list(cameras), count, earlier[0].shares if earlier and not config.hosts else {})

    def job(name: str, role: Role, names: list[str], share: int = 0) -> Job:
        return Job(name, role, names, config, str(runtime_dir), shares, share)

    jobs = [job("identification", "identification", list(cameras))]
    # On several hosts each named worker runs even with no camera, as its host expects it to.
    for share in range(count) if config.hosts else sorted(set(shares.values())):
        jobs.append(job(f"vision-{share + 1}", "vision", [n for n in cameras if shares[n] == share], share))
    jobs += [job(f"capture-{name}", "live", [name]) for name, camera in cameras.items() if camera.is_live]
    jobs += [job(name, "replay", names) for name, names in _replays(config, count, only).items()]
    jobs += [job(role, role, list(cameras)) for role in companions_of(config)]
    if only and not config.hosts:
        raise InputError(
            "--only needs a hosts section in the config, so that the workers can find each other"
        )
    for word in only:
        if not any(word in (each.name, each.group) for each in jobs):
            raise InputError(
                f"no worker {word!r}; there are capture, vision, {', '.join(each.name for each in jobs)}"
            )
    return [each for each in jobs if not only or {each.name, each.group} & set(only)]


def identification_settings(config: Config) -> Settings:
    reporters: list[str] = [role for role in companions_of(config) if role != "console"]
    sections = config.cameras, config.matching, config.events, config.review
    own_url = f"http://127.0.0.1:{config.console_port}" if config.console_port else None
    alerts = AlertSettings(config.alerts, config.console_url or own_url, config.recorder_url)
    return Settings(
        config.store_path, *sections, seconds_of(config.erasure_grace), reporters, config.zones, alerts
    )


def companions_of(config: Config) -> list[Role]:
    """The workers that run beside identification, where the store is."""
    wanted: dict[Role, object] = {
        "outputs": config.mqtt or config.webhooks,
        "backups": config.backups,
        "console": config.console_port,
    }
    return [role for role, settings in wanted.items() if settings]


def _dealt(cameras: list[str], count: int, earlier: dict[str, int]) -> dict[str, int]:
    """Each new camera goes to the worker that has fewest."""
    shares = {name: earlier[name] for name in cameras if name in earlier}
    for name in cameras:
        shares.setdefault(name, min(range(count), key=list(shares.values()).count))
    return shares


def _replays(config: Config, count: int, only: Sequence[str]) -> dict[str, list[str]]:
    """Lossless replays are apart, because each waits for its reader and would hold up the others."""
    replays: dict[str, list[str]] = {}
    zones = list(dict.fromkeys(camera.zone for camera in config.cameras.values()))
    for name, camera in config.cameras.items():
        if f"capture-{name}" in only and not camera.is_live:  # a recording that stands in for that camera
            replays[f"capture-{name}"] = [name]
        elif not camera.is_live:
            # Decoding many videos takes more than one core. A zone stays together, to share one start time.
            is_many = len(config.cameras) > _REPLAYS_PER_PROCESS
            share = f"-{zones.index(camera.zone) % count + 1}" if is_many else ""
            replays.setdefault("replay-fast" if camera.is_lossless else f"replay{share}", []).append(name)
    return replays
