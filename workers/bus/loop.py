"""The one worker loop, and a worker's line to its supervisor: JSON on stdout, and stdin as a lifeline."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import msgspec

TICK_S = 0.25
_ORPHAN_GRACE_S = 3.0

stopping, is_supervised = threading.Event(), threading.Event()
_last_beat_s = 0.0
_orders: deque[Callable[[], None]] = deque()


class Worker:
    def step(self) -> None:
        """Do some work, waiting for it no longer than about a tick."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called between steps, about every `TICK_S`."""

    def close(self) -> None:
        """Finish what is open."""


def report(event: str, level: str = "info", **fields: Any) -> None:
    """To the supervisor. A command that runs a worker's code has none, and keeps its output for itself."""
    if not is_supervised.is_set():
        return
    try:
        os.write(sys.stdout.fileno(), msgspec.json.encode({"event": event, "level": level, **fields}) + b"\n")
    except BrokenPipeError:
        stopping.set()


def beat() -> None:
    """Show the supervisor that this worker is not hung. Long waits call it too."""
    global _last_beat_s
    if time.monotonic() - _last_beat_s > 2 * TICK_S:
        _last_beat_s = time.monotonic()
        report("beat")


@contextmanager
def beating() -> Iterator[None]:
    """For start-up, which may compile for a minute. A stopped process still falls silent."""
    done = threading.Event()

    def keep_beating() -> None:
        while not done.wait(TICK_S):
            beat()

    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Patience:
    """Beats for a worker that waits inside a library, but only for so long, so that a true hang still shows."""

    def __init__(self) -> None:
        self._until_s = 0.0
        threading.Thread(target=self._keep_beating, daemon=True).start()

    def allow(self, wait_s: float) -> None:
        self._until_s = time.monotonic() + wait_s

    def _keep_beating(self) -> None:
        while not stopping.wait(1.0):
            if time.monotonic() < self._until_s:
                beat()


def follow_supervisor(orders: BinaryIO, prepare: Callable[[bytes], Callable[[], None]]) -> None:
    """Each line is made ready in a thread, while the work goes on, and then carried out between two steps."""

    def read_until_end_of_input() -> None:
        for line in orders:
            _orders.append(prepare(line))
        stopping.set()
        time.sleep(_ORPHAN_GRACE_S)
        os._exit(1)

    is_supervised.set()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    threading.Thread(target=read_until_end_of_input, daemon=True).start()


def run(worker: Worker) -> None:
    report("ready")
    ticked_s = time.monotonic()
    while not stopping.is_set():
        worker.step()
        if time.monotonic() - ticked_s >= TICK_S:
            ticked_s = time.monotonic()
            beat()
            worker.tick()
            while _orders:
                _orders.popleft()()
    worker.close()
