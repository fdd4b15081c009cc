"""Starts the workers, logs what they report, replaces those that die or hang, and stops them in order."""

import math
import os
import selectors
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import structlog

from service.config import Config
from service.runtime.child import Child
from service.runtime.layout import Job, plan_jobs
from service.runtime.log_names import change_name_in_logs
from service.runtime.logs import expire_logs
from service.runtime.systemd import notify
from workers.common.errors import InputError
from workers.store.files import try_lock
from workers.store.writer import create_if_new

HUNG_AFTER_S = 8.0
MAX_RESTART_DELAY_S = 10.0
STOP_TIMEOUT_S = 3.0
_FIRST_DELAY_S, _MAX_DOUBLINGS = 0.1, 20
_QUICK_FAILURE_S = 30.0
_TIDY_INTERVAL_S = 600.0

log = structlog.get_logger()


def run_service(config: Config, only: Sequence[str] = ()) -> bool:
    """Until TERM or Ctrl-C, or until every camera is a recording that has finished. False if one failed."""
    if not config.cameras:
        raise InputError("no cameras; name a config that has some with -c FILE")
    # Owner-only, which guards the sockets. systemd's folder, unlike its private /tmp, is visible to commands.
    parent = os.environ.get("RUNTIME_DIRECTORY")
    with tempfile.TemporaryDirectory(prefix="gaitid-", dir=parent) as runtime_dir, ExitStack() as locks:
        jobs = plan_jobs(config, Path(runtime_dir), only)
        holds_store = jobs[0].role == "identification"
        names = [f"{job.name}.lock" for job in jobs if config.hosts]
        for name in ["lock", *names] if holds_store else names:
            lock = try_lock(config.store_path, runtime_dir, name)
            if lock is None:
                raise InputError(f"{config.store}: another gaitid is already running on this store")
            locks.enter_context(lock)
        if holds_store:
            create_if_new(
                config.store_path
            )  # never by a worker, which may be a replacement for one that had it
        return _Supervisor(config, jobs).run()


def restart_delay_s(quick_failures: int) -> float:
    """None after a kill or a long run, and doubling while a worker keeps failing by itself."""
    return min(_FIRST_DELAY_S * (2.0 ** min(quick_failures, _MAX_DOUBLINGS) - 1), MAX_RESTART_DELAY_S)


class _Supervisor:
    def __init__(self, config: Config, jobs: list[Job]) -> None:
        self._config, self._jobs = config, jobs
        self._children: dict[str, Child] = {}
        self._restarts: dict[str, tuple[float, Job]] = {}
        self._failures: Counter[str] = Counter()
        self._selector = selectors.DefaultSelector()
        self._unfinished = set(config.cameras)
        self._started = self._stopping = self._failed = False
        self._trusted_s: float | None = None
        self._pinged_s = self._tidied_s = -math.inf

    def run(self) -> bool:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        try:
            # Readers first, so that a replay's first frames are not dropped while kernels compile.
            self._start_all("identification", "vision")
            self._start_all("live", "replay", "console")
            self._started = True
            notify("READY=1")
            log.info("service ready", cameras=len(self._unfinished))
            while self._unfinished and not self._stopping:
                self._watch()
        finally:
            self._stopping = True
            notify("STOPPING=1")
            for roles in (("live", "replay", "console"), ("vision",), ("identification",)):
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
        for key, _ in self._selector.select(0.1):
            reports = key.data.read()
            if reports is None:
                self._bury(key.data)
            for report in reports or []:
                self._hear(key.data, report)
        now_s = time.monotonic()
        if now_s - self._pinged_s > 1:  # from this loop, so that systemd's watchdog guards it too
            self._pinged_s = now_s
            notify("WATCHDOG=1")
            for child in list(self._children.values()):
                if now_s - child.heard_s > HUNG_AFTER_S:
                    log.error("worker hung", worker=child.job.name)
                    self._bury(child)
        if now_s - self._tidied_s > _TIDY_INTERVAL_S:
            self._tidied_s = now_s
            # Logs that hold names are aged by the store's clock, which cannot step.
            expire_logs(
                self._config.log, self._trusted_s if self._jobs[0].role == "identification" else time.time()
            )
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
        elif event == "trusted time":
            self._trusted_s = report["time_s"]
        elif event == "name changed":
            self._change_name(report["name"], report["new_name"])
        elif event != "beat":
            getattr(log, level)(event, **report)
        if event == "recording finished":
            self._unfinished.discard(report["camera"])
        self._failed |= event == "recording failed"

    def _change_name(self, name: str, new_name: str | None) -> None:
        try:
            change_name_in_logs(self._config.log.file, name, new_name)
        except InputError as error:
            log.error("cannot rewrite the log files", cause=str(error))

    def _bury(self, child: Child) -> None:
        self._selector.unregister(child)
        del self._children[child.job.name]
        status = child.reap()
        if not self._stopping:
            log.error("worker died", worker=child.job.name, status=status)
            name, has_run_s = child.job.name, time.monotonic() - child.started_s
            is_quick = has_run_s < _QUICK_FAILURE_S and status != -signal.SIGKILL
            self._failures[name] = self._failures[name] + 1 if is_quick else 0
            self._restarts[name] = time.monotonic() + restart_delay_s(self._failures[name]), child.job
