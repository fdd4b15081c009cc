"""One connection to an MQTT broker. It is driven by its caller's thread, and is never reconnected by itself."""

import select
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from gaitid.workers.outputs.destination import TIMEOUT_S, TOO_SLOW, Undelivered, cause_of, tls_context
from gaitid.workers.outputs.settings import MqttSettings

_KEEPALIVE_S = 15
_STEP_S = 0.1
_AT_LEAST_ONCE = 1
_MAX_IN_FLIGHT = 20  # paho's own limit
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_UNSUPPORTED_PROTOCOL = 0x84  # a reason code


class Publication(NamedTuple):
    topic: str
    payload: str
    is_retained: bool = False


class _HungUp(Undelivered):
    """The broker ended the connection with no reason, or for its version of MQTT."""


class Broker:
    def __init__(
        self, settings: MqttSettings, client_id: str, will: Publication, protocol: MQTTProtocolVersion
    ) -> None:
        self.heard: dict[str, str] = {}  # the latest payload, by topic subscribed to
        self.max_in_flight = _MAX_IN_FLIGHT
        self._in_flight: dict[int, int] = {}  # each publication's place in `_refusals`, by message id
        self._refusals: list[str | None] = []
        self._end_reason: ReasonCode | None = None  # why the broker refused or ended the connection
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        parts = urlsplit(settings.url)
        if username := settings.username or unquote(parts.username or ""):
            client.username_pw_set(username, settings.password or unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set_context(tls_context(settings.certificate))
        client.will_set(will.topic, will.payload, _AT_LEAST_ONCE, will.is_retained)
        client.connect_timeout = TIMEOUT_S
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_message = self._on_publish, self._on_message
        try:
            client.connect(parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEPALIVE_S)
        except OSError as error:
            raise Undelivered(cause_of(error)) from error
        try:
            self._until(client.is_connected)
        except Undelivered:
            self.close()
            raise

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def publish(self, publications: Iterable[Publication]) -> list[str | None]:
        """Waits for the broker's answer to each: why it refused, or None. MQTT 3.1.1 has no way to refuse."""
        self._refusals = []
        for topic, payload, is_retained in publications:
            self._until(lambda: len(self._in_flight) < self.max_in_flight)
            sent = self._client.publish(topic, payload, _AT_LEAST_ONCE, is_retained)
            if sent.rc != paho.MQTT_ERR_SUCCESS:
                raise self._loss()
            self._in_flight[sent.mid] = len(self._refusals)
            self._refusals.append(None)
        self._until(lambda: not self._in_flight)
        return self._refusals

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

    def _until(self, is_done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not is_done():
            if time.monotonic() > deadline_s:
                raise Undelivered(TOO_SLOW)
            self._step(_STEP_S)

    def _step(self, timeout_s: float) -> None:
        try:
            status = self._client.loop(timeout_s)
        except (
            KeyError,
            ValueError,
        ) as error:  # paho 2.1 raises these for a reason code that it does not expect
            raise Undelivered("its answer was not MQTT") from error
        if status != paho.MQTT_ERR_SUCCESS or not self._client.socket():
            raise self._loss()

    def _loss(self) -> Undelivered:
        if self._end_reason is None:
            return _HungUp("the connection was lost")
        kind = _HungUp if self._end_reason.value == _UNSUPPORTED_PROTOCOL else Undelivered
        return kind(f"the broker refused: {self._end_reason}")

    def _on_connect(
        self, _client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, properties: Properties | None
    ) -> None:
        self._end_reason = reason if reason.is_failure else None
        self.max_in_flight = min(getattr(properties, "ReceiveMaximum", _MAX_IN_FLIGHT), _MAX_IN_FLIGHT)

    def _on_disconnect(
        self,
        _client: paho.Client,
        _data: Any,
        flags: paho.DisconnectFlags,
        reason: ReasonCode,
        _properties: Any,
    ) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._end_reason = reason

    def _on_publish(
        self, _client: paho.Client, _data: Any, message_id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        place = self._in_flight.pop(message_id)
        if reason.is_failure:
            self._refusals[place] = str(reason)

    def _on_message(self, _client: paho.Client, _data: Any, message: paho.MQTTMessage) -> None:
        self.heard[message.topic] = message.payload.decode(errors="replace")


def connect(settings: MqttSettings, client_id: str, will: Publication) -> Broker:
    """With MQTT 5 if the broker speaks it, as only that tells of a refused topic, and otherwise with 3.1.1."""
    with suppress(_HungUp):
        return Broker(settings, client_id, will, paho.MQTTv5)
    fallback = Broker(settings, client_id, will, paho.MQTTv311)
    # A broker that is starting hangs up too. Now that it is known to be up, it is asked once more.
    try:
        broker = Broker(settings, client_id, will, paho.MQTTv5)
    except _HungUp:
        return fallback
    except Undelivered:
        fallback.close()
        raise
    fallback.close()
    return broker
