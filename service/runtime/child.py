"""One supervised worker process."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import msgspec

from gaitid.service.runtime.layout import Job
from gaitid.workers.capture.settings import redacted

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Or glibc hands each frame's memory back to the kernel, which must then clear it again for the next.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}


class Child:
    def __init__(self, job: Job) -> None:
        self.started_s = self.heard_s = time.monotonic()
        self.has_given_up = False  # it has said why it cannot start
        self._unfinished = b""
        # -P keeps the working folder off the import path. Its own session keeps Ctrl-C for the supervisor.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gaitid.service.worker_process", job.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | _ONE_THREAD | _KEEP_HEAP,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._lifeline, self._output = self.process.stdin, self.process.stdout
        self.assign(job)

    def assign(self, job: Job) -> None:
        """It is ready again once it has taken the job over."""
        self.job, self.ready = job, False
        with contextlib.suppress(BrokenPipeError):  # killed already; its silence will show it
            os.write(self._lifeline.fileno(), msgspec.json.encode(job) + b"\n")

    def fileno(self) -> int:
        return self._output.fileno()

    def read(self) -> list[dict[str, Any]] | None:
        """What the worker has reported, or None once it has gone."""
        data = os.read(self.fileno(), 1 << 16)
        if not data:
            return None
        self.heard_s = time.monotonic()
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        return list(_reports(lines))

    def reap(self) -> int:
        self.process.kill()
        self._output.close()
        self._lifeline.close()
        return self.process.wait()


def _reports(lines: list[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        try:
            yield msgspec.json.decode(line, type=dict[str, Any])
        except msgspec.DecodeError:  # a traceback, or a library's own words
            yield {
                "event": "worker output",
                "level": "warning",
                "text": redacted(line.decode(errors="replace")),
            }
