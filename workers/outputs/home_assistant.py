"""Home Assistant's MQTT discovery: a device for each person, zone, camera and rule.

Names appear only as values, never inside a template, a topic or an entity id.
"""

import json
import re
from typing import Any, NamedTuple

STATUS_TOPIC, BIRTH = "homeassistant/status", "online"


class Entity(NamedTuple):
    platform: str
    name: str
    template: str
    extras: dict[str, Any]


# Home Assistant drops an attribute called `state`.
_CAMERA_ATTRIBUTES = (
    "{{ {'zone': value_json.zone, 'camera_state': value_json.state, "
    "'problem': value_json.problem} | tojson }}"
)

# A template that gives None makes the state unknown.
_ENTITIES = {
    "people": [
        Entity("sensor", "Last zone", "{{ value_json.zone }}", {"icon": "mdi:map-marker"}),
        Entity("sensor", "Last seen", "{{ value_json.time }}", {"device_class": "timestamp"}),
    ],
    "zones": [
        Entity(
            "binary_sensor",
            "Occupancy",
            "{{ None if value_json.walkers is none else 'ON' if value_json.walkers else 'OFF' }}",
            {"device_class": "occupancy"},
        ),
        Entity(
            "sensor",
            "Last walker",
            "{{ value_json.last_walker or ('Unknown walker' if value_json.time else None) }}",
            {"icon": "mdi:walk"},
        ),
    ],
    "cameras": [
        Entity(
            "binary_sensor",
            "Problem",
            "{{ 'ON' if value_json.problem else 'OFF' }}",
            {"device_class": "problem", "json_attributes_template": _CAMERA_ATTRIBUTES},
        )
    ],
    "rules": [
        Entity(
            "binary_sensor", "Alert", "{{ 'ON' if value_json.open else 'OFF' }}", {"device_class": "safety"}
        ),
        Entity("sensor", "Last alert", "{{ value_json.time }}", {"device_class": "timestamp"}),
    ],
}
_MODELS = {"people": "Person", "zones": "Zone", "cameras": "Camera", "rules": "Alert rule"}


class Thing(NamedTuple):
    prefix: str
    kind: str  # a key of _ENTITIES
    key: str
    name: str

    @property
    def state_topic(self) -> str:
        return f"{self.prefix}/{self.kind}/{self.key}"


def announcements(thing: Thing) -> dict[str, str]:
    """Payloads by topic."""
    node, own = _ascii(thing.prefix), f"{thing.kind}_{_ascii(thing.key)}"
    device = {
        "identifiers": [f"{node}_{own}"],
        "name": thing.name,
        "manufacturer": "gaitid",
        "model": _MODELS[thing.kind],
    }
    payloads = {}
    for entity in _ENTITIES[thing.kind]:
        object_id = f"{own}_{entity.name.lower().replace(' ', '_')}"
        unique_id = f"{node}_{object_id}"
        config = {
            "name": entity.name,
            "unique_id": unique_id,
            "state_topic": thing.state_topic,
            "value_template": entity.template,
            "json_attributes_topic": thing.state_topic,
            "availability_topic": f"{thing.prefix}/availability",
            "device": device,
            "origin": {"name": "gaitid"},
        }
        if thing.kind == "people":
            config |= _nameless_entity_id(entity.platform, unique_id)
        payloads[f"homeassistant/{entity.platform}/{node}/{object_id}/config"] = json.dumps(
            config | entity.extras
        )
    return payloads


def _nameless_entity_id(platform: str, unique_id: str) -> dict[str, str]:
    """Home Assistant would make one from the device's name, and keep it after the person is removed.

    It reads `default_entity_id` from release 2025.10 on, and `object_id` before that.
    """
    slug = "_".join(re.findall("[a-z0-9]+", unique_id.lower()))
    return {"default_entity_id": f"{platform}.{slug}", "object_id": slug}


def _ascii(label: str) -> str:
    """A discovery topic takes only ASCII letters, digits, - and _."""
    return label if label.isascii() else label.encode("punycode").decode()
