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

import cv2
import numpy as np

from benchmarks.common import gaitid, records
from benchmarks.load import copies
from benchmarks.site import CAMERA, RunningSite, enrolled_traffic
from gaitid.service.lab.demo import free_port
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path as Route
from gaitid.service.lab.simulation.people import Person, random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.workers.common.durations import DAY_S
from tests.receivers import Mosquitto

SOAK_FPS, SOAK_GAP_S = 9, 900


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


def sparse_recording(path: Path, people: list[Person], seed: int) -> Path:
    """Each passes in turn, with no frames for minutes between, so that a week of capture time goes by in minutes."""
    rng, sensor = (
        np.random.default_rng(seed),
        ThermalSensor(replace(CAMERA, size_px=(160, 120), focal_px=190)),
    )
    path.mkdir()
    for number, person in enumerate(people):
        walk = Pass.along(Route((-3.4, 0), 0, 6.8), "", person.on_another_walk(rng), 2, rng)
        for index, (frame, _) in enumerate(film(sensor, [walk], SOAK_FPS)):
            cv2.imwrite(str(path / f"{1.8e9 + number * SOAK_GAP_S + index / SOAK_FPS:.3f}.png"), frame)
    return path


def soak(folder: Path, days: int = 7) -> None:
    """Two Lepton-sized cameras in linked zones. Ten of the forty people who keep passing both are enrolled."""
    rng = np.random.default_rng(10_000_002)
    people, cameras, samples = [random_person(rng) for _ in range(40)], {}, []
    for number, person in enumerate(people[:10]):
        walks = sparse_recording(folder / f"p{number}", [person] * 2, number)
        records("enroll", f"p{number}", walks, "--same-person", cwd=folder)
    for number, zone in enumerate(("hall", "exit")):
        source = sparse_recording(folder / zone, people, 100 + number)
        cameras[zone] = {
            "source": source,
            "zone": zone,
            "replay": "fast",
            "loop": True,
            "start_s": 15 * number,
        }
    with (
        Mosquitto(folder=folder) as broker,
        RunningSite(
            folder,
            cameras,
            zones={"hall": {"leads_to": {"exit": "30s"}}},
            alerts={"stranger": {"verdicts": ["unknown"]}, "leaving": {"zones": ["exit"], "cooldown": "1m"}},
            review={"keep": "24h", "max_mb": 20},
            mqtt={"url": f"mqtt://127.0.0.1:{broker.port}", "home_assistant": True},
            webhooks=[{"url": f"http://127.0.0.1:{free_port()}"}],  # which is down throughout
            backups={"folder": "backups", "every": "30s", "keep": 2},
        ) as site,
    ):
        started_s = time.time()
        while len(samples) < days:
            time.sleep(0.2)
            if site.events and site.events[-1]["time"] - started_s > DAY_S * (len(samples) + 1):
                samples.append(
                    (round(site.memory_mb()), sum(process.num_fds() for process in site.processes()))
                )
        print(
            f"{len(site.events)} messages, {len(site.log('alert raised'))} alerts,",
            f"{len({each.get('visitor') for each in site.events})} visitors,",
            f"{len(site.log('worker died'))} deaths; MB and open files each day:",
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
