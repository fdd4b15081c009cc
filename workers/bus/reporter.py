"""Tells identification, which publishes health, how a worker beside it is doing."""

import threading

from gaitid.workers.bus import loop
from gaitid.workers.bus.codec import encode
from gaitid.workers.bus.endpoints import exchange
from gaitid.workers.bus.requests import Report
from gaitid.workers.bus.security import Link

_INTERVAL_S = 1.0


class Reporter:
    """Its owner keeps its fields current, and a thread sends them."""

    def __init__(self, worker: str, requests: Link) -> None:
        self.problems: dict[str, str] = {}  # by part
        self.places: dict[str, int] = {}  # by output: the last event that it has taken
        self._worker, self._requests = worker, requests
        self._thread = threading.Thread(target=self._keep_reporting, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._thread.join()

    def _keep_reporting(self) -> None:
        while not loop.stopping.wait(_INTERVAL_S):
            exchange(self._requests, encode(Report(self._worker, self.problems, self.places)), loop.TICK_S)
