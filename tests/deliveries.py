"""A store and its outputs in the test's own process, without the cost of cameras."""

import time
from pathlib import Path

import pytest

from gaitid.workers.bus import loop
from gaitid.workers.outputs import delivery
from gaitid.workers.outputs.delivery import DeliveryThread
from gaitid.workers.outputs.mqtt import Mqtt
from gaitid.workers.outputs.settings import MqttSettings, WebhookSettings
from gaitid.workers.outputs.webhook import Webhook
from gaitid.workers.store.writer import Writer, create_if_new
from tests.events import an_event

STORE = Path("gaitid.db")
HEALTH = {
    "state": "ok",
    "problems": {},
    "notices": {},
    "people": 1,
    "cameras": {
        "door": {"zone": "hall", "state": "ok", "walkers": 0},
        "loft": {"zone": "attic", "state": "ok", "walkers": 0},
    },
}
_IDLE_S = 0.02  # nothing here wakes a thread when there is news


class Outputs:
    def __init__(self):
        create_if_new(STORE)
        self.store, self._threads = Writer(STORE), []
        self._patch = pytest.MonkeyPatch()

    def __enter__(self):
        self._patch.setattr(delivery, "_IDLE_S", _IDLE_S)
        return self

    def __exit__(self, *_):
        self.stop()
        self.store.close()
        self._patch.undo()

    def to_mqtt(self, url, **settings):
        return self._start(Mqtt(MqttSettings(url=url, **settings), STORE))

    def to_webhook(self, url, **settings):
        return self._start(Webhook(WebhookSettings(url=url, **settings), number=1, twins=0))

    def stop(self):
        loop.stopping.set()
        for thread in self._threads:
            thread.join()
        loop.stopping.clear()

    def enrol(self, name):
        with self.store.transaction() as tables:
            return tables.people.add(name)

    def swap_current(self, expiring, renewed):
        """One person expires, a moment ago, just as another is renewed. Their number stays the same."""
        with self.store.transaction() as tables:
            tables.people.set_expiry(expiring, time.time())
            tables.people.set_expiry(renewed, None)

    def walk(self, *zones, person=None):
        """Journals one walk in each of these zones, and returns the last."""
        events = [an_event(person, zone=zone) for zone in zones]
        self.store.record(events)
        return events[-1]

    def _start(self, destination):
        self._threads.append(DeliveryThread(STORE, destination, lambda: HEALTH))
        self._threads[-1].start()
        return self._threads[-1]
