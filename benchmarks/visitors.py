"""Decision latency through `gaitid run`, with many visitors in memory: `python -m benchmarks.visitors [COUNT]`.

Filming thousands of people would take hours, so their cycles are sent to the service as a vision worker would send
them. All are of the scene and view of the cameras that are timed, which is the worst case.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from msgspec.structs import replace

from benchmarks.load import ENROLLED, copies
from benchmarks.site import CAMERA, RunningSite, enrolled_traffic, grow_gallery
from benchmarks.speed import thermal_frames
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.messages import TrackEnd, TrackStart, scene_of
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import QUEUE_FEATURES, Outbox

_CROWD, _SCENE = "crowd", "hall"
_CAMERAS, _TIMED_S, _SETTLE_S = 8, 120.0, 10.0
_SIDE_VIEW_DEG, _PASS_S, _CYCLES = 90, 3.0, 2


def features_link(site: RunningSite) -> Link:
    paths = {each.laddr for process in site.processes() for each in process.net_connections("unix")}
    return Link(f"ipc://{next(each for each in paths if each.endswith('/features'))}")


def crowd_ends(site: RunningSite) -> list[dict]:
    return [each for each in site.events if each["zone"] == _CROWD and each["phase"] == "end"]


def send_crowd(site: RunningSite, count: int) -> None:
    """Different people, who passed in the last hours, until so many are visitors."""
    outbox, rng = Outbox(features_link(site), QUEUE_FEATURES), np.random.default_rng(0)
    look, scene = Look.random(rng), scene_of(_SCENE, CAMERA.size_px)
    start_s, sent = time.time() - 3 * count * _PASS_S, 0
    while (missing := count - len({each["visitor"] for each in crowd_ends(site)})) > 0:
        for track in range(sent, sent + missing):
            person = usual_person(rng)
            outbox.send(TrackStart(_CROWD, start_s, track))
            for number in range(1, _CYCLES + 1):
                cycle, time_s = cycle_of(person, _SIDE_VIEW_DEG, look, rng), start_s + number
                outbox.send(
                    replace(cycle, camera=_CROWD, scene=scene, track=track, time_s=time_s, spectrum=None)
                )
            start_s += _PASS_S
            outbox.send(TrackEnd(_CROWD, start_s, track, ""))
        sent += missing
        while len(crowd_ends(site)) < sent:
            time.sleep(0.1)
    outbox.socket.close()


def report(site: RunningSite, label: str) -> None:
    time.sleep(_SETTLE_S)
    from_s = time.time()
    time.sleep(_TIMED_S)
    latencies_ms = site.latencies_ms(from_s)
    (worker,) = (each for each in site.log("worker ready") if each["worker"] == "identification")
    print(
        f"{label}: latency median, p99 and worst {np.percentile(latencies_ms, [50, 99, 100]).round(1)} ms",
        f"of {len(latencies_ms)}; identification holds {psutil.Process(worker['pid']).memory_info().rss / 1e6:.0f} MB",
        flush=True,
    )


def main(folder: Path, count: int) -> None:
    sources = [enrolled_traffic(folder, 12), folder / "strangers.npy"]
    np.save(sources[1], strangers := thermal_frames(CAMERA.size_px, 1, 8, duration_s=60))
    np.save(folder / "empty.npy", strangers[:30])
    grow_gallery(folder / "gaitid.db", ENROLLED)
    cameras = {
        name: own | {"source": sources[place % len(sources)]}
        for place, (name, own) in enumerate(copies(_CAMERAS, scene=_SCENE).items())
    }
    cameras[_CROWD] = {"source": folder / "empty.npy", "zone": _CROWD, "scene": _SCENE}
    with RunningSite(folder, cameras) as site:
        report(site, "before the crowd")
        send_crowd(site, count)
        report(site, f"with {count} more visitors")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2000)
