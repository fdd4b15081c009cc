"""Which processes a config needs, and the links between them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from service.config import Config
from workers.bus.security import SUBSCRIBERS, Link, is_file
from workers.common.errors import InputError
from workers.store.files import beside

Role = Literal["identification", "vision", "live", "replay", "console"]
_REPLAYS_PER_PROCESS = 16


class Job(Struct):
    """All that one worker process is told."""

    name: str
    role: Role
    cameras: list[str]
    config: Config
    runtime_dir: str
    shares: dict[str, int]  # each camera's vision worker

    def private(self, name: str) -> Link:
        return private_link(Path(self.runtime_dir), name)

    def frames(self, camera: str) -> Link:
        hosts, share = self.config.hosts, self.shares[camera]
        return (
            Link(hosts.vision[share], self.config.keys, "vision", "capture")
            if hosts
            else self.private(f"frames-{share}")
        )

    def features(self) -> Link:
        hosts = self.config.hosts
        return (
            Link(hosts.identification, self.config.keys, "identification", "vision")
            if hosts
            else self.private("features")
        )


def private_link(runtime_dir: Path, name: str) -> Link:
    return Link(f"ipc://{runtime_dir}/{name}")


class EventLinks(NamedTuple):
    events: Link
    catch_up: Link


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


def plan_jobs(config: Config, runtime_dir: Path, only: Sequence[str] = ()) -> list[Job]:
    cameras = config.cameras
    count = min(len(cameras), len(config.hosts.vision) if config.hosts else len(os.sched_getaffinity(0)))
    shares = {name: index % count for index, name in enumerate(cameras)}

    def job(name: str, role: Role, names: list[str]) -> Job:
        return Job(name, role, names, config, str(runtime_dir), shares)

    jobs = [job("identification", "identification", list(cameras))]
    jobs += [
        job(f"vision-{share + 1}", "vision", [n for n in cameras if shares[n] == share])
        for share in range(count)
    ]
    jobs += [job(f"capture-{name}", "live", [name]) for name, camera in cameras.items() if camera.is_live]
    # Apart, because a lossless replay waits for its reader and would hold up the others.
    replays: dict[str, list[str]] = {}
    zones = list(dict.fromkeys(camera.zone for camera in cameras.values()))
    for name, camera in cameras.items():
        if not camera.is_live:
            # Decoding many videos takes more than one core. A zone stays together, to share one start time.
            share = f"-{zones.index(camera.zone) % count + 1}" if len(cameras) > _REPLAYS_PER_PROCESS else ""
            replays.setdefault("replay-fast" if camera.is_lossless else f"replay{share}", []).append(name)
    jobs += [job(name, "replay", names) for name, names in replays.items()]
    jobs += [job("console", "console", list(cameras))] if config.console_port else []
    if only and not config.hosts:
        raise InputError(
            "--only needs a hosts section in the config, so that the workers can find each other"
        )
    groups = {"live": "capture", "replay": "capture", "console": "identification"}
    for word in only:
        if not any(word in (each.name, groups.get(each.role, each.role)) for each in jobs):
            raise InputError(
                f"no worker {word!r}; there are capture, vision, {', '.join(each.name for each in jobs)}"
            )
    return [each for each in jobs if not only or {each.name, groups.get(each.role, each.role)} & set(only)]
