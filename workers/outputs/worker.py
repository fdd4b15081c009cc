"""The outputs worker. It hears of news as any subscriber does, and wakes a delivery thread for each destination."""

import math
import time
from pathlib import Path
from typing import Any

import msgpack
import zmq

from gaitid.workers.bus import loop
from gaitid.workers.bus.endpoints import open_socket
from gaitid.workers.bus.reporter import Reporter
from gaitid.workers.bus.security import Link
from gaitid.workers.outputs.delivery import DeliveryThread
from gaitid.workers.outputs.destination import Destination
from gaitid.workers.outputs.mqtt import Mqtt
from gaitid.workers.outputs.settings import MqttSettings, WebhookSettings
from gaitid.workers.outputs.webhook import Webhook

_SILENT_S = 5.0
_LAST_DELIVERIES_S = 2.0  # what is left then goes out after the next start


def destinations_of(
    store_path: Path, mqtt: MqttSettings | None, webhooks: list[WebhookSettings]
) -> list[Destination]:
    destinations: list[Destination] = [Mqtt(mqtt, store_path)] if mqtt else []
    for place, settings in enumerate(webhooks):
        twins = sum(each.url == settings.url for each in webhooks[:place])
        destinations.append(Webhook(settings, place + 1, twins))
    return destinations


class OutputsWorker(loop.Worker):
    def __init__(
        self, store_path: Path, destinations: list[Destination], events: Link, requests: Link
    ) -> None:
        self._socket = open_socket(zmq.SUB, events, bind=False)
        self._socket.linger = 0
        self._socket.subscribe("")
        self._heartbeat: tuple[dict[str, Any], float] = {}, -math.inf  # and when it came
        self._threads = [DeliveryThread(store_path, each, self._health) for each in destinations]
        self._reporter = Reporter("outputs", requests)
        for thread in self._threads:
            thread.start()

    def step(self) -> None:
        if self._socket.poll(int(1000 * loop.TICK_S)):
            topic, body = self._socket.recv_multipart()
            if topic == b"health":
                self._heartbeat = msgpack.unpackb(body), time.monotonic()
            for thread in self._threads:
                thread.news.set()

    def tick(self) -> None:
        if not (all(each.is_alive() for each in self._threads) or loop.stopping.is_set()):
            raise RuntimeError("a delivery thread has failed")  # the supervisor starts this worker again
        self._reporter.places = {each.name: each.seq for each in self._threads}
        self._reporter.problems = {each.name: each.problem for each in self._threads if each.problem}

    def close(self) -> None:
        deadline_s = time.monotonic() + _LAST_DELIVERIES_S
        for thread in self._threads:
            thread.news.set()
        for thread in self._threads:
            thread.join(max(deadline_s - time.monotonic(), 0))
        self._reporter.close()

    def _health(self) -> dict[str, Any] | None:
        health, came_s = self._heartbeat
        return health if time.monotonic() - came_s < _SILENT_S else None
