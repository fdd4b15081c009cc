"""One connection to an MQTT broker. It is driven by its caller's thread, and is never reconnected by itself."""

import select
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from workers.outputs.destination import TIMEOUT_S, Undelivered, cause_of, tls_context
from workers.outputs.settings import MqttSettings

_KEEPALIVE_S = 15
_AT_LEAST_ONCE = 1
_IN_FLIGHT = 20  # paho's own limit
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Publication(NamedTuple):
    topic: str
    payload: str
    is_retained: bool = False


class Broker:
    def __init__(self, settings: MqttSettings, will: Publication) -> None:
        self.heard: list[str] = []  # on the topics subscribed to
        self._answer: Any = None  # to connecting
        self._client = client = paho.Client(CallbackAPIVersion.VERSION2)
        parts = urlsplit(settings.url)
        if username := settings.username or unquote(parts.username or ""):
            client.username_pw_set(username, settings.password or unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set_context(tls_context(settings.certificate))
        client.will_set(will.topic, will.payload, _AT_LEAST_ONCE, will.is_retained)
        client.connect_timeout = TIMEOUT_S
        client.on_connect = lambda _client, _data, _flags, answer, _properties: setattr(
            self, "_answer", answer
        )
        client.on_message = lambda _client, _data, message: self.heard.append(
            message.payload.decode(errors="replace")
        )
        try:
            client.connect(parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEPALIVE_S)
        except OSError as error:
            raise Undelivered(cause_of(error)) from error
        self._until(client.is_connected)

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def publish(self, publications: Iterable[Publication]) -> None:
        """Returns once the broker has acknowledged them all."""
        sent: list[paho.MQTTMessageInfo] = []
        for topic, payload, is_retained in publications:
            sent.append(self._client.publish(topic, payload, _AT_LEAST_ONCE, is_retained))
            if len(sent) == _IN_FLIGHT:
                self._await(sent)
        self._await(sent)

    def poll(self) -> None:
        """Takes what has come, and keeps the connection alive."""
        self._step(0.0)
        while (socket := self._client.socket()) and select.select([socket], [], [], 0)[0]:
            self._step(0.0)

    def close(self) -> None:
        """A broker drops the will of a client that says goodbye, so the connection is just closed."""
        if socket := self._client.socket():
            with suppress(OSError):
                socket.close()

    def _await(self, sent: list[paho.MQTTMessageInfo]) -> None:
        if any(each.rc != paho.MQTT_ERR_SUCCESS for each in sent):
            raise Undelivered("the connection was lost")
        self._until(lambda: all(each.is_published() for each in sent))
        sent.clear()

    def _until(self, is_done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not is_done():
            if time.monotonic() > deadline_s:
                raise Undelivered("it did not answer in time")
            self._step(0.1)

    def _step(self, timeout_s: float) -> None:
        if self._client.loop(timeout_s) != paho.MQTT_ERR_SUCCESS:
            is_refused = self._answer is not None and self._answer.is_failure
            raise Undelivered(
                f"the broker refused: {self._answer}" if is_refused else "the connection was lost"
            )
