"""The real service in its own processes, with a plain pyzmq subscriber."""

import json
import os
import subprocess
import time

import msgpack
import pytest
import yaml
import zmq

from benchmarks.common import GAITID, gaitid, records
from gaitid.workers.bus.socket_files import reachable

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def names(*options):
    return [person["person"] for person in records("people", "list", *options)]


def wait_for(condition, timeout_s=90):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return result


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


class Service:
    def __init__(self, folder, cameras, sections, **options):
        config = {"cameras": cameras, **sections}
        self.endpoint = sections.get("events", {}).get("endpoint", f"ipc://{folder}/gaitid.db.events")
        (folder / "config.yaml").write_text(
            yaml.safe_dump(json.loads(json.dumps(config, default=str)), sort_keys=False)
        )
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.reconnect_ivl = 10
        self.socket.connect(reachable(self.endpoint))
        self.socket.subscribe("identity.")
        self._events = []
        self.log_path = folder / "service.log"
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen([*GAITID, "run", "--json"], cwd=folder, stderr=log, **options)

    def log(self, event):
        lines = self.log_path.read_text().split("\n")[:-1]
        assert all(line.startswith("{") for line in lines), lines
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def ready(self):
        wait_for(lambda: self.log("service ready"))
        return self

    def pid(self, worker):
        return [entry["pid"] for entry in self.log("worker ready") if entry["worker"] == worker][-1]

    def events(self, **wanted):
        while self.socket.poll(0):
            self._events.append(msgpack.unpackb(self.socket.recv_multipart()[1]))
        return [event for event in self._events if wanted.items() <= event.items()]

    def health(self):
        return json.loads(gaitid("status", "--json", cwd=self.log_path.parent).stdout)

    def finished(self):
        assert self.process.wait(120) == 0, self.log_path.read_text()
        self.socket.poll(100)
        return self

    def close(self):
        self.process.terminate()
        self.process.wait(30)
        self.socket.close(0)
