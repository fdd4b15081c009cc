"""Events, and the site's present state as retained messages, on an MQTT broker.

A person's topic holds their random id and never their name, so any name is safe, and a rename moves nothing.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gaitid.workers.outputs import home_assistant
from gaitid.workers.outputs.broker import Broker, Publication, connect
from gaitid.workers.outputs.destination import Message, Refused, Saved, tls_context
from gaitid.workers.outputs.retained import RetainedTopics
from gaitid.workers.outputs.settings import MqttSettings
from gaitid.workers.outputs.site_state import SiteState

_ONLINE, _OFFLINE = "online", "offline"
_FOLDERS = {"identity": "events", "alert": "alerts"}
_CLIENT_ID_BYTES = 8  # which makes 22 letters and digits in all; a broker need take only 23


class _Session(NamedTuple):
    """What lasts as long as one connection."""

    broker: Broker
    retained: RetainedTopics
    accepted_topics: set[str]  # of the journal: those whose last message the broker took


class Mqtt:
    name = key = "mqtt"

    def __init__(self, settings: MqttSettings, store_path: Path) -> None:
        tls_context(settings.certificate)  # so that a wrong file is refused at the start
        self._settings, self._prefix, self._store_path = settings, settings.prefix, store_path
        self._availability = f"{settings.prefix}/availability"
        self._session: _Session | None = None
        self._state = SiteState(store_path)
        self._people: dict[str, str] = {}  # their retained payloads, which are many and seldom change

    def deliver(self, messages: Sequence[Message]) -> Iterator[int]:
        broker, _, accepted_topics = self._connected()
        for batch in _batches(messages, accepted_topics, broker.max_in_flight):
            reasons = broker.publish(
                Publication(self._topic_of(topic), json.dumps(body)) for topic, body in batch
            )
            taken_count = next((place for place, reason in enumerate(reasons) if reason), len(batch))
            if taken_count:
                _, last_taken = batch[taken_count - 1]
                yield last_taken["seq"]
            if taken_count < len(batch):
                accepted_topics.clear()  # the broker's rules may have changed for the others too
                refused_topic, _ = batch[taken_count]
                raise Refused(f"the broker refused {self._topic_of(refused_topic)}: {reasons[taken_count]}")
            accepted_topics.update(topic for topic, _ in batch)

    def refresh(self, health: dict[str, Any] | None) -> str | None:
        broker, retained, _ = self._connected()
        broker.poll()
        if broker.heard.get(home_assistant.STATUS_TOPIC) == home_assistant.BIRTH:
            retained.send_all_again()
        if health and broker.heard.get(self._availability) == _OFFLINE:  # such as an old connection's will
            retained.send_again(self._availability)
        broker.heard.clear()
        state = self._state
        if state.update(health):
            self._people = self._payloads({"people": state.people})
        wanted = self._people | self._payloads(
            {"zones": state.zones(), "cameras": state.cameras(), "rules": state.rules}
        )
        wanted |= {f"{self._prefix}/health": json.dumps(state.summary())} if state.health else {}
        wanted[self._availability] = _ONLINE if health else _OFFLINE
        # Until the first heartbeat nothing is known of zones and cameras, so what is retained of them stands.
        retained.update(broker, wanted, may_clear=bool(state.health))
        return retained.problem()

    def close(self) -> None:
        if self._session:
            self._session.broker.close()
        self._session = None

    def _connected(self) -> _Session:
        if self._session is None:
            retained = RetainedTopics(self._store_path)
            will = Publication(self._availability, _OFFLINE, is_retained=True)
            broker = connect(self._settings, self._client_id(), will)
            self._session = _Session(broker, retained, accepted_topics=set())
            broker.subscribe(self._availability)
            if self._settings.home_assistant:
                broker.subscribe(home_assistant.STATUS_TOPIC)
        return self._session

    def _client_id(self) -> str:
        """Always the same, so that the broker ends an old connection, will and all, before the new one begins."""
        saved = Saved(self._store_path, "mqtt-client-id")
        if saved.read() is None:
            saved.write(f"gaitid{secrets.token_hex(_CLIENT_ID_BYTES)}")
        return str(saved.read())

    def _topic_of(self, journal_topic: str) -> str:
        kind, _, label = journal_topic.partition(".")
        return f"{self._prefix}/{_FOLDERS[kind]}/{label}" if label else f"{self._prefix}/{kind}"

    def _payloads(self, things: dict[str, dict[str, dict[str, Any]]]) -> dict[str, str]:
        """Each thing's state, and its announcements to Home Assistant."""
        payloads: dict[str, str] = {}
        for kind, states in things.items():
            for key, state in states.items():
                thing = home_assistant.Thing(
                    self._prefix, kind, key, state["person"] if kind == "people" else key
                )
                payloads |= home_assistant.announcements(thing) if self._settings.home_assistant else {}
                payloads[thing.state_topic] = json.dumps(state)
        return payloads


def _batches(
    messages: Sequence[Message], accepted_topics: set[str], max_size: int
) -> Iterator[list[Message]]:
    """Messages to send without waiting in between. The caller adds to `accepted_topics` as it goes.

    A batch ends at a topic that may be refused. Whatever followed would overtake it, and come again at each retry.
    """
    batch: list[Message] = []
    for topic, body in messages:
        batch.append((topic, body))
        if topic not in accepted_topics or len(batch) == max_size:
            yield batch
            batch = []
    if batch:
        yield batch
