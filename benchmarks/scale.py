"""Large galleries, journals and videos, through the commands and routes that users call."""

import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import cv2
import msgpack
import numpy as np
import psutil
import zmq
from msgspec.structs import replace

from benchmarks.common import GAITID, records
from benchmarks.load import copies
from benchmarks.site import CAMERA, RunningSite, enrolled_traffic, grow_gallery
from gaitid.service.analysis.offline import Analysis, stored_gallery
from gaitid.service.analysis.video import VideoFile
from gaitid.service.lab.demo import free_port
from gaitid.service.lab.simulation.footage import film
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.workers.bus.events import Alert, IdentityEvent
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Probe
from gaitid.workers.store.writer import Writer


def timed(folder: Path, *arguments: Any) -> str:
    started_s, peak_mb = time.monotonic(), 0.0
    with psutil.Popen([*GAITID, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
            time.sleep(0.005)
    return f"{time.monotonic() - started_s:.2f} s, {peak_mb:.0f} MB" + " FAILED" * (process.returncode > 1)


@contextmanager
def longest_wait(folder: Path) -> Iterator[list[float]]:
    """Gives the seconds that identification takes over each of a stream of questions. An event would wait as long."""
    waits_s, done = [0.0], threading.Event()

    def keep_asking() -> None:
        with zmq.Context.instance().socket(zmq.REQ) as socket:
            socket.connect(f"ipc://{folder}/gaitid.db.events-catch-up")
            while not done.wait(0.01):
                started_s = time.monotonic()
                socket.send(msgpack.packb({}))
                socket.recv()
                waits_s.append(time.monotonic() - started_s)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_asking)
        yield waits_s
        done.set()


def median_ms(action: Any) -> float:
    times_s = []
    for _ in range(100):
        started_s = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * float(np.median(times_s)), 2)


def fill_journal(store: Path, walkers: int, people: int) -> None:
    """Three events for each, over the last thirty days. Two in three are named, and a tenth raise an alert."""
    rng, now_s = np.random.default_rng(0), time.time()
    with closing(Writer(store)) as writer:
        for times_s in np.array_split(np.linspace(now_s - 30 * DAY_S, now_s, walkers), walkers // 1000):
            events: list[IdentityEvent | Alert] = []
            for time_s in times_s.tolist():
                names = [f"p{rng.integers(2, people)}"] if rng.random() < 2 / 3 else []
                end = IdentityEvent(
                    time=time_s,
                    zone="z0",
                    track=rng.bytes(8).hex(),
                    cameras=["c0"],
                    phase="end",
                    verdict="identified" if names else "unknown",
                    person=next(iter(names), None),
                    named=names,
                    score=0.5,
                    candidates=[],
                    evidence={"silhouette": {"cycles": 4}},
                    reason=None,
                    visitor=f"{int(time_s // 3600):08x}{rng.integers(walkers // 2000):08x}",
                )
                events += [replace(end, phase="new"), replace(end, phase="update"), end]
                events += [alert_on(end)] * (rng.random() < 0.1)
            writer.record(events)


def alert_on(end: IdentityEvent) -> Alert:
    shared = ("time", "zone", "cameras", "track", "visitor", "direction", "verdict")
    return Alert(
        id=end.track, rule="any", person_id=end.person, **{name: getattr(end, name) for name in shared}
    )


def site_of(people: int, walkers: int, base: Path) -> None:
    folder = Path(shutil.copytree(base, base.with_name(f"site-{people}")))
    grow_gallery(folder / "gaitid.db", people)
    fill_journal(folder / "gaitid.db", walkers, people)
    gallery = stored_gallery(folder / "gaitid.db", Templater(MatchSettings()))
    probe = Probe(gallery.model.describe(Analysis(folder / "traffic.npy", {}).walks()[0].cycles))
    print(f"{people} people, {3 * walkers} events: a decision {median_ms(lambda: gallery.match([probe]))} ms")
    port, token = free_port(), records("tokens", "add", "bench", "--write", cwd=folder)[0]["token"]
    with RunningSite(
        folder,
        copies(4, source=folder / "traffic.npy"),
        console_port=port,
        review={"keep": "1h"},
        alerts={"any": {}},
    ) as site:
        while (
            len(
                tracks := [
                    each["track"] for each in site.events if each.get("phase") == "end" and each["person"]
                ]
            )
            < 2
        ):
            time.sleep(0.1)
        print(f"  ready in {site.start_s:.1f} s, {site.memory_mb():.0f} MB")
        for command in (
            "status",
            "people list",
            "presence",
            "presence --from yesterday --csv",
            "events --from yesterday --csv",
            "events --json",
            "events --camera c3 --last 5",
            "review",
            "accuracy",
            "visitors",
            "visitors --from 30d --json",
            "alerts",
            f"alerts ack {records('alerts', '--from', '1h', cwd=folder)[0]['id']}",
            "people set p4 --groups staff --external-id 4",
            f"teach {tracks[0]} walker",
            f"teach --undo {tracks[0]}",
            "enroll walker traffic.npy --same-person",
            "tokens list",
            "workers",
            "reload",
            "backup copy.db",
            "people rename p3 other",
            "people remove p2",
        ):
            with longest_wait(folder) as waits_s:
                cost = timed(folder, *command.split())
            print(f"  {command}: {cost}; events waited {max(waits_s):.2f} s at most", flush=True)
        time_routes(f"http://127.0.0.1:{port}/api/v1/", token, tracks[1])
        print(
            f"  {sum(each['dropped'] for each in site.health['cameras'].values())} frames dropped meanwhile"
        )


def time_routes(base: str, token: str, track: str) -> None:
    def call(path: str, body: Any = None) -> Any:
        data, started_s = body and json.dumps(body).encode(), time.monotonic()
        answer = json.load(urlopen(Request(base + path, data, {"Authorization": f"Bearer {token}"})))
        print(f"  /{path[:40]}: {1000 * (time.monotonic() - started_s):.0f} ms", flush=True)
        return answer

    for path in (
        "health",
        "cameras",
        "events",
        "events?person=p4",
        "events?camera=none",
        "events?from=29d&to=28d",
    ):
        call(path)
    for path in (
        "accuracy",
        "accuracy",
        "visitors",
        "visitors?from=30d",
        "alerts?state=open",
        "events?search=p4",
        "presence",
        "review",
        "lessons",
        f"walks/{track}",
        "people",
    ):
        call(path)
    person_id = call("people?search=walker")["people"][0]["person_id"]
    for path in (f"people/{person_id}", f"people/{person_id}", f"people/{person_id}/export"):
        call(path)
    call("lessons", {"tracks": [track], "person": "walker"})


def long_video(folder: Path, traffic: Path) -> None:
    """An hour of H.264 with a walker a quarter of the time."""
    empty = [frame for frame, _ in film(ThermalSensor(CAMERA), [], 30, 15)]
    with VideoFile(folder / "piece.mkv", 30) as video:
        for frame in [*np.load(traffic)[:150], *empty[:450]]:
            video.write(frame)
    ffmpeg = ["ffmpeg", "-v", "error"]
    subprocess.run(
        [*ffmpeg, "-i", "piece.mkv", "-vf", "noise=alls=3:allf=t", "-pix_fmt", "yuv420p", "piece.mp4"],
        cwd=folder,
        check=True,
    )
    subprocess.run(
        [*ffmpeg, "-stream_loop", "179", "-i", "piece.mp4", "-c", "copy", "hour.mp4"], cwd=folder, check=True
    )
    started_s = time.monotonic()
    count = sum(1 for _ in open_recording(folder / "hour.mp4").frames)
    print(
        f"decoding {count} frames {time.monotonic() - started_s:.1f} s;",
        f"identify {timed(folder, 'identify', 'hour.mp4')};",
        f"search {timed(folder, 'search', 'piece.mp4', 'hour.mp4', '--report', 'found.html')};",
        end=" ",
    )
    print(f"20 s of it {timed(folder, 'identify', 'piece.mp4')}", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        (start := Path(scratch, "start")).mkdir()
        recording = enrolled_traffic(start, 3)
        for size in ((100, 30_000), (20, 300_000), (1000, 300_000), (10_000, 30_000)):
            site_of(*size, start)
        long_video(start, recording)
