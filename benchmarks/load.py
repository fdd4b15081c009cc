"""The running service under load: `python -m benchmarks.load CASE [SECONDS]`.

A case is rigs, idle, or a number of thermal cameras with a walker in every view. Add -quarter for a walker in a quarter
of them, and -h264 to decode them, as in 64-quarter-h264.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.site import CAMERA, RunningSite, enrolled_traffic, grow_gallery
from benchmarks.speed import LEAD_IN_S, stereo_frames, thermal_frames
from gaitid.service.lab.simulation.footage import film
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA
from gaitid.workers.common import strict_yaml

ENROLLED = 100
_SETTLE_S = 15.0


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


def measure(name: str, folder: Path, cameras: dict[str, Any], duration_s: float) -> None:
    with RunningSite(folder, cameras) as site:
        time.sleep(_SETTLE_S)
        dropped_before = sum(camera["dropped"] for camera in site.health["cameras"].values())
        from_s, (cores, replay_cores) = time.time(), site.cores_used(duration_s)
        memory_mb, health = site.memory_mb(), site.health
        events = [event for event in site.events if event["time"] > from_s]
        latencies_ms = site.latencies_ms(from_s) or [np.nan]
    dropped = sum(camera["dropped"] for camera in health["cameras"].values())
    updates = [event for event in events if event["phase"] == "update"]
    starts_s = {event["track"]: event["time"] for event in events if event["phase"] == "new"}
    naming_s = [
        e["heard"] - starts_s[e["track"]] for e in updates if e["person"] and e["track"] in starts_s
    ] or [np.nan]
    print(
        f"{name}, {duration_s:g} s: {cores:.3f} cores ({replay_cores:.3f} to replay),",
        f"{memory_mb:.0f} MB, ready in {site.start_s:.1f} s,",
        f"{dropped - dropped_before} frames dropped (and {dropped_before} while starting),",
        f"cameras {dict(Counter(camera['state'] for camera in health['cameras'].values()))},",
        f"latency median, p99 and worst {np.percentile(latencies_ms, [50, 99, 100]).round(1)} ms of {len(updates)},",
        f"named {np.median(naming_s):.2f} s after `new`,",
        f"ends {dict(Counter(e['verdict'] for e in events if e['phase'] == 'end'))}",
        flush=True,
    )


def as_h264(source: Path) -> Path:
    raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "320x240", "-r", "30", "-i", "-"]
    command = [
        "ffmpeg",
        "-v",
        "error",
        *raw,
        "-c:v",
        "libx264",
        "-pix_fmt",
        "yuv420p",
        str(source.with_suffix(".mp4")),
    ]
    subprocess.run(command, input=np.load(source).tobytes(), check=True)
    return source.with_suffix(".mp4")


def thermal_cameras(folder: Path, count: int, words: list[str]) -> dict[str, Any]:
    sources = [enrolled_traffic(folder, 12)]
    grow_gallery(folder / "gaitid.db", ENROLLED)
    if "quarter" in words:
        np.save(folder / "empty.npy", [frame for frame, _ in film(ThermalSensor(CAMERA), [], 30, 30)])
        sources += [folder / "empty.npy"] * 3
    if "h264" in words:
        encoded = {each: as_h264(each) for each in set(sources)}
        sources = [encoded[each] for each in sources]
    # In pairs, so that each of two vision workers gets its share of the walkers.
    cameras = copies(count).items()
    return {
        name: own | {"source": sources[place // 2 % len(sources)]}
        for place, (name, own) in enumerate(cameras)
    }


def run(case: str, folder: Path, duration_s: float) -> None:
    if case == "rigs":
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
        count, *words = case.split("-")
        measure(f"{case} thermal", folder, thermal_cameras(folder, int(count), words), duration_s)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.argv[1], Path(scratch), float(sys.argv[2]) if len(sys.argv) > 2 else 300)
