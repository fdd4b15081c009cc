"""A running service for the benchmarks, with a subscriber that keeps what it hears."""

import json
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.common import GAITID, records
from gaitid.service.config import load_config
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path as Route
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.service.runtime.layout import links_for
from gaitid.workers.bus.subscriber import NEW_EPOCH, Subscriber
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import EncoderTemplate, encoded
from gaitid.workers.store.database import connect

CAMERA = Camera((320, 240), 380, (0, -7.5, 2.0), tilt_deg=8)
WALKS_EACH = 4


def enrolled_traffic(folder: Path, passes: int, camera: Camera = CAMERA, fps: float = 30) -> Path:
    """Enrols somebody, and returns a raw recording in which they are always in view."""
    rng = np.random.default_rng(10_000_001)
    person, route = random_person(rng), Route((-3.4, 0), 0, 6.8)
    for name, count in (("enrol", 3), ("traffic", passes)):
        walks = [Pass.along(route, "", person, 0, rng)]
        while len(walks) < count:
            walks.append(Pass.along(route, "", person, walks[-1].end_s, rng))
        np.save(
            folder / f"{name}.npy",
            [frame for frame, _ in film(ThermalSensor(camera), walks, fps, walks[-1].end_s)],
        )
    records("enroll", "walker", folder / "enrol.npy", "--fps", fps, cwd=folder)
    return folder / "traffic.npy"


def grow_gallery(store: Path, people: int) -> None:
    """To so many, with people made of random templates, who cost what real ones do to load and to match."""
    rng, templater = np.random.default_rng(0), Templater(MatchSettings())
    size = len(templater.model.prior.whitener)
    with closing(connect(store)) as db, db:
        for number in range(2, people + 1):
            db.execute(
                "INSERT INTO people VALUES (?, ?, ?, ?, 0, NULL, 0, NULL)", (number, *[f"p{number}"] * 3)
            )
            own = rng.normal(size=size)
            for walk in range(WALKS_EACH):
                row = (f"{number}-{walk}", number, f"{number}-{walk}")
                walk_id = db.execute(
                    "INSERT INTO walks VALUES (NULL, ?, ?, '', 0, '', NULL, ?, NULL, 0, 0, '')", row
                ).lastrowid
                embedding = own + 0.4 * rng.normal(size=size)
                rows = np.array([embedding / np.linalg.norm(embedding)], np.float16)
                template = EncoderTemplate(
                    rows, np.array([45.0 * walk], np.float32), np.array([1.1], np.float32)
                )
                db.execute(
                    "INSERT INTO templates VALUES (?, ?, ?)",
                    (walk_id, templater.key, encoded({"encoder": template})),
                )


class RunningSite:
    def __init__(self, folder: Path, cameras: dict[str, Any], **sections: Any) -> None:
        config = {"cameras": cameras, **sections}
        (folder / "config.yaml").write_text(json.dumps(config, default=str))
        self.folder, self.log_path = folder, folder / "service.log"
        self.events: list[dict[str, Any]] = []  # each with when it was heard
        self.health: dict[str, Any] = {}
        self._subscriber = Subscriber(links_for(load_config(folder / "config.yaml")))
        started_s = time.monotonic()
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen([*GAITID, "run", "--json"], cwd=folder, stderr=log)
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        while not self.log("service ready"):
            if self.process.poll() is not None:
                raise RuntimeError(self.log_path.read_text())
            time.sleep(0.02)
        self.start_s = time.monotonic() - started_s

    def __enter__(self) -> RunningSite:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self._listener.join()
        self._subscriber.socket.close()

    def log(self, event: str) -> list[dict[str, Any]]:
        return [
            json.loads(line)
            for line in self.log_path.read_text().split("\n")[:-1]
            if f'"event": "{event}"' in line
        ]

    def processes(self) -> list[psutil.Process]:
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children()]

    def cpu_s(self) -> np.ndarray:
        """Of all its processes, and of those that replay recordings."""
        replaying = {each["pid"] for each in self.log("worker ready") if each["worker"].startswith("replay")}
        spent_s = {process.pid: sum(process.cpu_times()[:2]) for process in self.processes()}
        return np.array([sum(spent_s.values()), sum(spent_s.get(pid, 0) for pid in replaying)])

    def memory_mb(self) -> float:
        return sum(process.memory_full_info().pss for process in self.processes()) / 1e6

    def cores_used(self, duration_s: float) -> np.ndarray:
        before_s = self.cpu_s()
        time.sleep(duration_s)
        return (self.cpu_s() - before_s) / duration_s

    def latencies_ms(self, from_s: float) -> list[float]:
        """From capture to this subscriber, of the decisions since then."""
        updates = (each for each in self.events if each["time"] > from_s and each["phase"] == "update")
        return [1000 * (each["heard"] - each["time"]) for each in updates]

    def _listen(self) -> None:
        while self.process.poll() is None:
            for topic, message in self._subscriber.messages(0.2):
                if topic == "health":
                    self.health = message
                elif topic != NEW_EPOCH:
                    self.events.append(message | {"heard": time.time()})
