"""Which processes a config needs, and the endpoints between them."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from service.config import Config

Role = Literal["identification", "vision", "live", "replay"]


class Job(Struct):
    """All that one worker process is told."""

    name: str
    role: Role
    cameras: list[str]
    config: Config
    frames_endpoints: dict[str, str]  # by camera
    features_endpoint: str
    requests_endpoint: str


def requests_endpoint(runtime_dir: Path) -> str:
    return f"ipc://{runtime_dir}/requests"


def plan_jobs(config: Config, runtime_dir: Path) -> list[Job]:
    cameras = config.cameras
    count = min(len(cameras), len(os.sched_getaffinity(0)))
    shares = [list(cameras)[index::count] for index in range(count)]
    frames = {
        name: f"ipc://{runtime_dir}/frames-{index}" for index, share in enumerate(shares) for name in share
    }

    def job(name: str, role: Role, names: list[str]) -> Job:
        return Job(
            name, role, names, config, frames, f"ipc://{runtime_dir}/features", requests_endpoint(runtime_dir)
        )

    jobs = [job("identification", "identification", list(cameras))]
    jobs += [job(f"vision-{index + 1}", "vision", share) for index, share in enumerate(shares)]
    jobs += [job(f"capture-{name}", "live", [name]) for name, camera in cameras.items() if camera.is_live]
    # Apart, because a lossless replay waits for its reader and would hold up the others.
    for name, lossless in (("replay", False), ("replay-fast", True)):
        if names := [
            n for n, camera in cameras.items() if not camera.is_live and camera.is_lossless == lossless
        ]:
            jobs.append(job(name, "replay", names))
    return jobs
