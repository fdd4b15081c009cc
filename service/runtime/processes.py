"""The worker processes: starts and stops them, passes on their reports, and replaces those that die or hang."""

import selectors
import signal
import time
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import structlog

from gaitid.service.runtime.child import Child
from gaitid.service.runtime.layout import Job

HUNG_AFTER_S = 8.0
MAX_RESTART_DELAY_S = 10.0
STOP_TIMEOUT_S = 3.0
_FIRST_DELAY_S, _MAX_DOUBLINGS = 0.1, 20
_QUICK_FAILURE_S = 30.0
_POLL_S = 0.1

log = structlog.get_logger()


def restart_delay_s(quick_failures: int) -> float:
    """None after a kill or a long run, and doubling while a worker keeps failing by itself."""
    return min(_FIRST_DELAY_S * (2.0 ** min(quick_failures, _MAX_DOUBLINGS) - 1), MAX_RESTART_DELAY_S)


class WorkerProcesses:
    def __init__(self, hear: Callable[[Job, dict[str, Any]], None]) -> None:
        self.jobs: dict[str, Job] = {}  # those that should be running
        self.children: dict[str, Child] = {}
        self.replaces = True
        self._hear = hear
        self._restarts_s: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._selector = selectors.DefaultSelector()

    def assign(self, job: Job) -> None:
        """To the worker of that name, or else to a new one."""
        self.jobs[job.name] = job
        if job.name in self.children and self.children[job.name].has_given_up:
            self._bury(self.children[job.name])
        self._restarts_s.pop(job.name, None)
        if job.name in self.children:
            self.children[job.name].assign(job)
            return
        child = self.children[job.name] = Child(job)
        self._selector.register(child, selectors.EVENT_READ, child)

    def is_starting(self, name: str) -> bool:
        return name in self.children and not self.children[name].ready

    def stop(self, names: Collection[str]) -> None:
        def remaining() -> list[Child]:
            return [child for name, child in self.children.items() if name in names]

        for name in names:
            self.jobs.pop(name, None)
            self._restarts_s.pop(name, None)
        for child in remaining():
            child.process.terminate() if child.ready else child.process.kill()
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        while remaining() and time.monotonic() < deadline_s:
            self.watch()
        for child in remaining():
            self._bury(child)

    def watch(self) -> None:
        for key, _ in self._selector.select(_POLL_S):
            reports = key.data.read()
            if reports is None:
                self._bury(key.data)
            for report in reports or []:
                self._take(key.data, report)
        now_s = time.monotonic()
        for child in list(self.children.values()):
            if now_s - child.heard_s > HUNG_AFTER_S:
                log.error("worker hung", worker=child.job.name)
                self._bury(child)
        for name, due_s in list(self._restarts_s.items()):
            if now_s > due_s and self.replaces:
                self.assign(self.jobs[name])

    def _take(self, child: Child, report: dict[str, Any]) -> None:
        if report["event"] in ("ready", "adopted"):
            child.ready = True
        child.has_given_up |= report["event"] == "cannot start"
        if report["event"] == "ready" and child.job.role != "check":
            log.info("worker ready", worker=child.job.name, pid=child.process.pid)
        elif report["event"] not in ("ready", "adopted", "beat"):
            self._hear(child.job, report)

    def _bury(self, child: Child) -> None:
        name = child.job.name
        self._selector.unregister(child)
        del self.children[name]
        status = child.reap()
        if name in self.jobs and self.replaces:
            if not child.has_given_up:
                log.error("worker died", worker=name, status=status)
            is_quick = time.monotonic() - child.started_s < _QUICK_FAILURE_S and status != -signal.SIGKILL
            self._failures[name] = self._failures[name] + 1 if is_quick else 0
            self._restarts_s[name] = time.monotonic() + restart_delay_s(self._failures[name])
