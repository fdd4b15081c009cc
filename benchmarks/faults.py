"""Drills on the real processes: `python -m benchmarks.faults kills|soak|disk`."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import gaitid, records
from benchmarks.load import copies
from benchmarks.site import CAMERA, RunningSite, enrolled_traffic
from benchmarks.speed import thermal_frames
from gaitid.service.lab.demo import free_port
from tests.receivers import Mosquitto


def kills(folder: Path, count: int = 100) -> None:
    """Every 25th blow is a SIGSTOP, on top of the kills. People are enrolled all the while."""
    rng, acknowledged, is_over = random.Random(0), list[str](), threading.Event()
    with RunningSite(folder, copies(8, source=enrolled_traffic(folder, 12))) as site:

        def enrol() -> None:
            for number in range(10**6):
                t = np.arange(120) / 30
                rows = np.c_[
                    t, 1.2 * t, 0.02 * np.sin(5.6 * t), 1.5 + number / 500 + 0.015 * np.cos(11.2 * t)
                ]
                np.savetxt(folder / "head.csv", rows, delimiter=",", header="t,x,y,z", comments="")
                if gaitid("enroll", f"p{number}", "head.csv", cwd=folder).returncode == 0:
                    acknowledged.append(f"p{number}")
                if is_over.wait(12):
                    return

        (enroller := threading.Thread(target=enrol)).start()
        recoveries_s: dict[signal.Signals, list[float]] = {signal.SIGKILL: [], signal.SIGSTOP: []}
        while len(recoveries_s[signal.SIGKILL]) < count:
            blow = signal.SIGSTOP if sum(map(len, recoveries_s.values())) % 25 == 12 else signal.SIGKILL
            ready = site.log("worker ready")
            name, pid = rng.choice(sorted({entry["worker"]: entry["pid"] for entry in ready}.items()))
            # Only an event that the struck worker had a part in, from a frame taken after the blow, counts.
            zones = {f"z{n}" for n in range(8) if not name.startswith("vision") or n % 2 == int(name[-1]) - 1}
            struck_s, heard = time.time(), len(site.events)
            os.kill(pid, blow)
            while len(site.log("worker ready")) == len(ready):
                time.sleep(0.1)
            while not any(
                e.get("zone") in zones and e["phase"] != "end" and e["time"] > struck_s
                for e in site.events[heard:]
            ):
                time.sleep(0.02)
            recoveries_s[blow].append(time.time() - struck_s)
        is_over.set()
        enroller.join()
    seqs, stored = (
        [event["seq"] for event in site.events],
        {each["person"] for each in records("people", "list", cwd=folder)},
    )
    phases = [event["phase"] for event in records("events", cwd=folder)]
    for blow, seconds in recoveries_s.items():
        print(
            f"{len(seconds)} x {blow.name}: events again after {np.median(seconds):.1f} s, worst {max(seconds):.1f} s"
        )
    print(
        f"{len(seqs)} events, {int((np.diff(seqs) != 1).sum())} gaps or repeats,",
        f"{phases.count('new') - phases.count('end')} unended;",
        f"{len(set(acknowledged) - stored)} of {len(acknowledged)} acknowledged enrolments lost;",
        "integrity",
        *sqlite3.connect(folder / "gaitid.db").execute("PRAGMA integrity_check").fetchone(),
    )


def soak(folder: Path, hours: int = 24) -> None:
    """Two Lepton-sized cameras flat out. Each pass of the recording is a camera lost and found again."""
    source = enrolled_traffic(folder, 12, replace(CAMERA, size_px=(160, 120), focal_px=190), fps=9)
    np.save(folder / "strangers.npy", thermal_frames((160, 120), 1, 8, duration_s=90)[::3])
    cameras, samples = copies(2, source=source, fps=9, replay="fast"), []
    cameras["c1"] |= {"source": folder / "strangers.npy", "fps": 10}
    with (
        Mosquitto(folder=folder) as broker,
        RunningSite(
            folder,
            cameras,
            review={"keep": "24h", "max_mb": 20},
            mqtt={"url": f"mqtt://127.0.0.1:{broker.port}", "home_assistant": True},
            webhooks=[{"url": f"http://127.0.0.1:{free_port()}"}],  # which is down throughout
            backups={"folder": "backups", "every": "30s", "keep": 2},
        ) as site,
    ):
        started_s = time.time()
        while len(samples) < hours:
            time.sleep(0.2)
            if site.events and len(cameras) * (site.events[-1]["time"] - started_s) > 3600 * (
                len(samples) + 1
            ):
                samples.append(
                    (round(site.memory_mb()), sum(process.num_fds() for process in site.processes()))
                )
        print(
            f"{len(site.events)} events, {len(site.log('worker died'))} deaths; MB and open files each hour:",
            *samples,
            site.health["outputs"],
            {name: camera["learnt"] for name, camera in site.health["cameras"].items()},
        )


def disk(folder: Path) -> None:
    """Fills a small file system under the store. It needs root, to mount one."""
    source, small = enrolled_traffic(folder, 4), folder / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", small], check=True)
    try:
        with RunningSite(folder, copies(4, source=source), store=small / "gaitid.db") as site:
            subprocess.run(["dd", "if=/dev/zero", f"of={small}/filler", "bs=4k"], capture_output=True)
            time.sleep(8)
            print("full:", site.health["problems"], site.health["waiting"], "events waiting")
            (small / "filler").unlink()
            time.sleep(3)
            gaps = int((np.diff([event["seq"] for event in site.events]) != 1).sum())
            print(
                "freed:",
                site.health["problems"],
                site.health["waiting"],
                f"waiting, {len(site.events)} heard, {gaps} gaps",
            )
    finally:
        subprocess.run(["umount", small], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"kills": kills, "soak": soak, "disk": disk}[sys.argv[1]](Path(scratch))
