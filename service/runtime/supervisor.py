"""The service's life: starting its workers in order, logging for them, applying a changed config, and stopping."""

import contextlib
import math
import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import structlog
from msgspec.structs import replace

from gaitid.service.config import Config, changed_keys
from gaitid.service.runtime.control import Control
from gaitid.service.runtime.layout import Job, plan_jobs
from gaitid.service.runtime.log_names import change_name_in_logs
from gaitid.service.runtime.logs import expire_logs, set_up_logs
from gaitid.service.runtime.processes import WorkerProcesses
from gaitid.service.runtime.restoring import tidy_if_restored
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.files import try_lock
from gaitid.workers.store.writer import create_if_new

# Readers first, so that a replay's first frames are not dropped while kernels compile, nor its first events missed.
_START_ORDER = (("identification", "vision"), ("outputs",), ("live", "replay", "console", "backups"))
_STOP_ORDER = (
    ("check", "live", "replay", "console", "backups"),
    ("vision",),
    ("identification",),
    ("outputs",),
)
_TIDY_INTERVAL_S = 600.0

log = structlog.get_logger()


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
            channel.sendto(
                state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address
            )


def run_service(config_path: Path, read_config: Callable[[], Config], only: Sequence[str] = ()) -> bool:
    """Until TERM or Ctrl-C, or until every camera is a recording that has finished. False if one failed."""
    config = read_config()
    set_up_logs(config.log)
    # Owner-only, which guards the sockets. systemd's folder, unlike its private /tmp, is visible to commands.
    with tempfile.TemporaryDirectory(
        prefix="gaitid-", dir=os.environ.get("RUNTIME_DIRECTORY")
    ) as runtime_dir:
        return _Supervisor(config, config_path, read_config, Path(runtime_dir), only).run()


class _Supervisor:
    def __init__(
        self,
        config: Config,
        config_path: Path,
        read_config: Callable[[], Config],
        runtime_dir: Path,
        only: Sequence[str],
    ) -> None:
        self._config, self._config_path = config, str(config_path.absolute())
        self._read_config = read_config
        self._runtime_dir = runtime_dir
        self._only = only
        self._processes, self._control = WorkerProcesses(self._hear), Control(runtime_dir)
        self._locks: dict[str, IO[str]] = {}
        self._awaited: set[str] = set()  # if one of these cannot start, the config is at fault
        self._refusal: str | None = None
        self._finished: set[str] = set()
        self._is_stopping = self._has_failed = self._wants_reload = False
        self._trusted_s: float | None = None
        self._pinged_s = self._tidied_s = -math.inf

    def run(self) -> bool:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_is_stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_wants_reload", True))
        try:
            self._apply(plan_jobs(self._config, self._runtime_dir, self._only))
            notify("READY=1")
            log.info("service ready", cameras=len(self._config.cameras))
            while not (self._is_stopping or self._finished >= self._config.cameras.keys()):
                self._watch()
                self._control.serve(self._answer)
                if self._wants_reload:
                    self._wants_reload = False
                    self._answer("reload")
        finally:
            self._processes.replaces = False
            notify("STOPPING=1")
            self._stop(list(self._processes.jobs.values()))
        log.info("service stopped")
        return not self._has_failed

    def _answer(self, word: str) -> dict[str, Any]:
        if word != "reload":
            children = self._processes.children
            pids = {name: child.process.pid for name, child in children.items() if child.ready}
            return {"workers": [{"worker": name, "pid": pids.get(name)} for name in self._processes.jobs]}
        try:
            changes = self._reload()
        except InputError as error:
            log.error("config refused", cause=str(error))
            return {"refused": str(error)}
        lists = {what: ",".join(names) for what, names in changes.items() if names}
        log.info("config reloaded", file=self._config_path, **lists)
        return {"file": self._config_path} | changes

    def _reload(self) -> dict[str, list[str]]:
        old, config, earlier = self._config, self._read_config(), list(self._processes.jobs.values())
        if config.store_path.resolve() != old.store_path.resolve():
            raise InputError("another store needs a restart")
        jobs = plan_jobs(config, self._runtime_dir, self._only, earlier)
        cameras = [name for name, camera in config.cameras.items() if camera != old.cameras.get(name)]
        self._try_files(jobs, cameras)
        finished, self._finished = self._finished, self._finished - set(cameras)
        try:
            set_up_logs(config.log)
            changes = self._apply(jobs)
        except InputError:
            set_up_logs(old.log)
            self._apply(earlier)
            self._finished |= finished - set(cameras)
            raise
        self._config = config
        cameras += old.cameras.keys() - config.cameras.keys()
        return changes | {"cameras": cameras, "changed": changed_keys(old, config)}

    def _try_files(self, jobs: list[Job], cameras: list[str]) -> None:
        touched = [
            job.role
            for job in jobs
            if self._must_start(job) or (job.role in ("vision", "replay") and set(job.cameras) & set(cameras))
        ]
        if touched:
            preflight = replace(jobs[0], name="check", role="check", cameras=cameras, tries=touched)
            try:
                self._assign([preflight])
            finally:
                self._stop([preflight])

    def _apply(self, jobs: list[Job]) -> dict[str, list[str]]:
        """Workers take over what they can while they run, so that cameras which have not changed lose nothing."""
        self._lock(jobs)
        started = [job.name for job in jobs if self._must_start(job)]
        stopped = [name for name in self._processes.jobs if name not in {job.name for job in jobs}]
        self._stop([job for name, job in self._processes.jobs.items() if name in started + stopped])
        for roles in _START_ORDER:
            self._assign([job for job in jobs if job.role in roles])
        return {"started": started, "stopped": stopped}

    def _must_start(self, job: Job) -> bool:
        return (
            job.name not in self._processes.jobs
            or job.fixed_part() != self._processes.jobs[job.name].fixed_part()
        )

    def _lock(self, jobs: list[Job]) -> None:
        store_path, holds_store = jobs[0].config.store_path, jobs[0].role == "identification"
        names = [f"{job.name}.lock" for job in jobs if job.config.hosts]
        for name in ["lock", *names] if holds_store else names:
            lock = self._locks.get(name) or try_lock(store_path, str(self._runtime_dir), name)
            if lock is None:
                raise InputError(f"{store_path}: another gaitid is already running on this store")
            self._locks[name] = lock
        if holds_store and not self._processes.jobs:
            create_if_new(store_path)  # never by a worker, which may be a replacement for one that had it
            tidy_if_restored(jobs[0].config)

    def _assign(self, jobs: list[Job]) -> None:
        """Returns once they are all at work."""
        self._awaited, self._refusal = {job.name for job in jobs}, None
        for job in () if self._is_stopping else jobs:
            self._processes.assign(job)
        while not (self._is_stopping or self._refusal) and any(
            map(self._processes.is_starting, self._awaited)
        ):
            self._watch()
        self._awaited = set()
        if self._refusal:
            raise InputError(self._refusal)

    def _stop(self, jobs: list[Job]) -> None:
        for roles in _STOP_ORDER:
            self._processes.stop([job.name for job in jobs if job.role in roles])

    def _watch(self) -> None:
        self._processes.watch()
        now_s = time.monotonic()
        if now_s - self._pinged_s > 1:  # from this loop, so that systemd's watchdog guards it too
            self._pinged_s = now_s
            notify("WATCHDOG=1")
        if now_s - self._tidied_s > _TIDY_INTERVAL_S:
            self._tidied_s = now_s
            # Logs that hold names are aged by the store's clock, which cannot step.
            expire_logs(self._config.log, self._trusted_s if "lock" in self._locks else time.time())

    def _hear(self, job: Job, report: dict[str, Any]) -> None:
        event, level = report.pop("event"), report.pop("level")
        if event == "cannot start" and job.name in self._awaited:
            self._refusal = report["cause"]
        elif event == "trusted time":
            self._trusted_s = report["time_s"]
        elif event == "name changed":
            self._change_name(report["name"], report["new_name"])
        elif self._processes.replaces or event != "cannot start":
            getattr(log, level)(event, **report)
        if event == "recording finished":
            self._finished.add(report["camera"])
        self._has_failed |= event == "recording failed"

    def _change_name(self, name: str, new_name: str | None) -> None:
        try:
            change_name_in_logs(self._config.log.file, name, new_name)
        except InputError as error:
            log.error("cannot rewrite the log files", cause=str(error))
