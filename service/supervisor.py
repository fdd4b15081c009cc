"""Starts the workers, logs what they report, replaces those that die, and stops them in order."""

import selectors
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from service.child import Child
from service.config import Config
from service.layout import Job, plan_jobs, requests_endpoint
from workers.errors import InputError
from workers.identification.store import try_lock

RESTART_DELAY_S = 1.0
STOP_TIMEOUT_S = 4.0

log = structlog.get_logger()


def run_service(config: Config, on_ready: Callable[[], None] = lambda: None) -> bool:
    """Until TERM or Ctrl-C, or until every camera is a recording that has finished. False if one failed."""
    if not config.cameras:
        raise InputError("no cameras; name a config that has some with -c FILE")
    with tempfile.TemporaryDirectory(prefix="gaitid-") as runtime_dir:  # owner-only, which guards the sockets
        lock = try_lock(config.store_path, requests_endpoint(Path(runtime_dir)))
        if lock is None:
            raise InputError(f"{config.store}: another gaitid is using this store")
        with lock:
            return _Supervisor(config, plan_jobs(config, Path(runtime_dir))).run(on_ready)


class _Supervisor:
    def __init__(self, config: Config, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._children: dict[str, Child] = {}
        self._restarts: dict[str, tuple[float, Job]] = {}
        self._selector = selectors.DefaultSelector()
        self._unfinished = set(config.cameras)
        self._started = self._stopping = self._failed = False

    def run(self, on_ready: Callable[[], None]) -> bool:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        try:
            # Readers first, so that a replay's first frames are not dropped while kernels compile.
            self._start_all("identification", "vision")
            on_ready()
            self._start_all("live", "replay")
            self._started = True
            log.info("service ready", cameras=len(self._unfinished))
            while self._unfinished and not self._stopping:
                self._watch()
        finally:
            self._stopping = True
            for roles in (("live", "replay"), ("vision",), ("identification",)):
                self._stop_all(*roles)
        log.info("service stopped")
        return not self._failed

    def _start_all(self, *roles: str) -> None:
        for job in self._jobs:
            if job.role in roles and not self._stopping:
                self._start(job)
        while not self._stopping and not all(child.ready for child in self._children.values()):
            self._watch()

    def _start(self, job: Job) -> None:
        child = self._children[job.name] = Child(job)
        self._selector.register(child, selectors.EVENT_READ, child)

    def _stop_all(self, *roles: str) -> None:
        def remaining() -> list[Child]:
            return [child for child in self._children.values() if child.job.role in roles]

        for child in remaining():
            child.process.terminate() if child.ready else child.process.kill()
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        while remaining() and time.monotonic() < deadline_s:
            self._watch()
        for child in remaining():
            self._bury(child)

    def _watch(self) -> None:
        for key, _ in self._selector.select(0.25):
            reports = key.data.read()
            if reports is None:
                self._bury(key.data)
            for report in reports or []:
                self._hear(key.data, report)
        for name, (due_s, job) in list(self._restarts.items()):
            if time.monotonic() > due_s and not self._stopping:
                del self._restarts[name]
                self._start(job)

    def _hear(self, child: Child, report: dict[str, Any]) -> None:
        event, level = report.pop("event"), report.pop("level")
        if event == "ready":
            child.ready = True
            log.info("worker ready", worker=child.job.name, pid=child.process.pid)
        elif event == "cannot start" and not self._started and not self._stopping:
            raise InputError(report["cause"])
        elif event != "beat":
            getattr(log, level)(event, **report)
        if event == "recording finished":
            self._unfinished.discard(report["camera"])
        self._failed |= event == "recording failed"

    def _bury(self, child: Child) -> None:
        self._selector.unregister(child)
        del self._children[child.job.name]
        status = child.reap()
        if not self._stopping:
            log.error("worker died", worker=child.job.name, status=status)
            self._restarts[child.job.name] = time.monotonic() + RESTART_DELAY_S, child.job
