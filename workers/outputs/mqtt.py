"""Events, and the site's present state as retained messages, on an MQTT broker.

A person's topic holds their random id and never their name, so any name is safe, and a rename moves nothing.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workers.outputs import home_assistant
from workers.outputs.broker import Broker, Publication
from workers.outputs.destination import Message, tls_context
from workers.outputs.saved import Saved
from workers.outputs.settings import MqttSettings
from workers.outputs.site_state import SiteState


class Mqtt:
    name = key = "mqtt"

    def __init__(self, settings: MqttSettings, store_path: Path) -> None:
        tls_context(settings.certificate)  # so that a wrong file is refused at the start
        self._settings, self._prefix = settings, settings.prefix
        self._availability = f"{settings.prefix}/availability"
        self._broker: Broker | None = None
        self._state = SiteState(store_path)
        self._saved_topics = Saved(store_path, "mqtt-retained")
        self._retained: dict[
            str, str | None
        ] = {}  # what the broker holds of ours; None where that is not known
        self._people: dict[str, str] = {}  # their part of it, which is long and seldom changes

    def deliver(self, messages: Sequence[Message]) -> Iterator[int]:
        self._connected().publish(
            Publication(f"{self._prefix}/{topic.replace('identity.', 'events/')}", json.dumps(body))
            for topic, body in messages
        )
        self._state.note(messages)
        yield messages[-1][1]["seq"]

    def refresh(self, health: dict[str, Any] | None) -> None:
        broker = self._connected()
        broker.poll()
        if home_assistant.BIRTH in broker.heard:
            self._retained = dict.fromkeys(self._retained)
        broker.heard.clear()
        if self._state.update(health):
            self._people = self._payloads({"people": self._state.people})
        state = self._state
        wanted = self._people | self._payloads({"zones": state.zones(), "cameras": state.cameras()})
        wanted |= {f"{self._prefix}/health": json.dumps(state.summary())} if state.health else {}
        wanted[self._availability] = "online" if health else "offline"
        # Until the first heartbeat nothing is known of zones and cameras, so what is retained of them stands.
        self._retain(broker, wanted, may_clear=bool(state.health))

    def close(self) -> None:
        if self._broker:
            self._broker.close()
        self._broker = None

    def _connected(self) -> Broker:
        if self._broker is None:
            self._retained = dict.fromkeys(self._saved_topics.read() or [])
            self._broker = Broker(
                self._settings, will=Publication(self._availability, "offline", is_retained=True)
            )
            if self._settings.home_assistant:
                self._broker.subscribe(home_assistant.STATUS_TOPIC)
        return self._broker

    def _payloads(self, things: dict[str, dict[str, dict[str, Any]]]) -> dict[str, str]:
        """Each thing's state, and its announcements to Home Assistant."""
        payloads: dict[str, str] = {}
        for kind, states in things.items():
            for key, state in states.items():
                thing = home_assistant.Thing(self._prefix, kind, key, state.get("person") or key)
                payloads |= home_assistant.announcements(thing) if self._settings.home_assistant else {}
                payloads[thing.state_topic] = json.dumps(state)
        return payloads

    def _retain(self, broker: Broker, wanted: dict[str, str], may_clear: bool) -> None:
        """A topic is saved before it is published, so that whatever happens it can be cleared later."""
        if wanted == self._retained:
            return
        stale = [topic for topic in self._retained if topic not in wanted and may_clear]
        if not wanted.keys() <= self._retained.keys():
            self._saved_topics.write(list(self._retained | wanted))
        changed = {
            topic: payload for topic, payload in wanted.items() if self._retained.get(topic) != payload
        }
        broker.publish(
            Publication(*each, is_retained=True) for each in (dict.fromkeys(stale, "") | changed).items()
        )
        self._retained |= changed
        if stale:
            self._retained = dict(wanted)
            self._saved_topics.write(list(wanted))
