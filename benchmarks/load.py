"""The running service under load: `python -m benchmarks.load CASE [SECONDS]`."""

import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import records
from benchmarks.site import RunningSite, enrolled_traffic
from benchmarks.speed import LEAD_IN_S, stereo_frames, thermal_frames
from service.lab.demo import free_port
from service.lab.simulation.sensors import StereoSensor
from service.lab.simulation.site import RIG_CAMERA
from workers.common import strict_yaml

_SETTLE_S = 5.0


def copies(count: int, **settings: Any) -> dict[str, Any]:
    """Each begins a little later, as real cameras are not in step."""
    return {
        f"c{n}": {"zone": f"z{n}", "loop": True, "start_s": round(4.01 * n / count, 4), **settings}
        for n in range(count)
    }


def rig(folder: Path, walkers: int) -> dict[str, Any]:
    np.save(folder / "stereo.npy", stereo_frames(walkers, 18 if walkers else 12)[60 * LEAD_IN_S :])
    strict_yaml.save(folder / "rig.yaml", StereoSensor(RIG_CAMERA).rig())
    return {"source": folder / "stereo.npy", "rig": folder / "rig.yaml", "fps": 60}


def measure(
    name: str, folder: Path, cameras: dict[str, Any], duration_s: float, settle_s: float = _SETTLE_S
) -> None:
    with RunningSite(folder, cameras) as site:
        time.sleep(settle_s)
        from_s, cores = time.time(), site.cores_used(duration_s)
        memory_mb, health = site.memory_mb(), site.health
        events = [event for event in site.events if event["time"] > from_s]
    updates = [event for event in events if event["phase"] == "update"]
    latencies_ms = [1000 * (event["heard"] - event["time"]) for event in updates] or [np.nan]
    starts_s = {event["track"]: event["time"] for event in events if event["phase"] == "new"}
    naming_s = [
        e["heard"] - starts_s[e["track"]] for e in updates if e["person"] and e["track"] in starts_s
    ] or [np.nan]
    print(
        f"{name}, {duration_s:g} s: {cores:.3f} cores, {memory_mb:.0f} MB, ready in {site.start_s:.1f} s,",
        f"{sum(camera['dropped'] for camera in health['cameras'].values())} frames dropped,",
        f"cameras {dict(Counter(camera['state'] for camera in health['cameras'].values()))},",
        f"latency median, p99 and worst {np.percentile(latencies_ms, [50, 99, 100]).round(1)} ms of {len(updates)},",
        f"named {np.median(naming_s):.2f} s after `new`,",
        f"ends {dict(Counter(e['verdict'] for e in events if e['phase'] == 'end'))}",
        flush=True,
    )


def console(folder: Path, duration_s: float) -> None:
    with RunningSite(folder, copies(1, source=enrolled_traffic(folder, 8)), console_port=free_port()) as site:
        base, token = records("console", cwd=folder)[0]["url"].split("?")
        time.sleep(3)
        unwatched, before_s, started_s = site.cores_used(duration_s), site.cpu_s(), time.monotonic()
        for tick in range(int(duration_s / 0.16)):  # as the page asks
            for path in ["view/c0", *["live"] * (tick % 3 == 0), *["gallery"] * (tick % 30 == 0)]:
                urllib.request.urlopen(f"{base}api/{path}?{token}").read()
            time.sleep(0.16)
        watched = (site.cpu_s() - before_s) / (time.monotonic() - started_s)
        print(f"console: {unwatched:.3f} cores unwatched, {watched:.3f} watched")


def run(case: str, folder: Path, duration_s: float) -> None:
    if case == "console":
        console(folder, duration_s)
    elif case == "rigs":
        measure("8 rigs", folder, copies(8, **rig(folder, 1)), duration_s)
    elif case == "idle":
        np.save(folder / "empty.npy", thermal_frames((320, 240), 0, 8))
        measure(
            "idle",
            folder,
            copies(1, source=folder / "empty.npy") | {"rig": rig(folder, 0) | {"loop": True}},
            duration_s,
        )
    else:
        source, count = enrolled_traffic(folder, 12), int(case.removesuffix("-h264"))
        if case.endswith("-h264"):
            raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "320x240", "-r", "30", "-i", "-"]
            encode = [
                "ffmpeg",
                "-v",
                "error",
                *raw,
                "-c:v",
                "libx264",
                "-pix_fmt",
                "yuv420p",
                folder / "traffic.mp4",
            ]
            subprocess.run(encode, input=np.load(source).tobytes(), check=True)
            source = folder / "traffic.mp4"
        measure(
            f"{case} thermal",
            folder,
            copies(count, source=source),
            duration_s,
            _SETTLE_S * (1 + 2 * (count > 64)),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.argv[1], Path(scratch), float(sys.argv[2]) if len(sys.argv) > 2 else 300)
