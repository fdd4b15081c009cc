import hmac
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchmarks.common import records
from tests.harness import wait_for
from tests.receivers import GuardedMosquitto, Hooks, Mosquitto, needs_mosquitto
from tests.walks import SILHOUETTE_CAMERA, enrol, record

ODD_NAME = "A/B + #1 {{ 7 * 7 }}"


def door(**settings):
    enrol({ODD_NAME: 0, "other": 1})
    return {
        "door": {
            "source": record("door.npy", [(0, 0), (30, 0)]),
            "zone": "hall",
            **SILHOUETTE_CAMERA,
            **settings,
        }
    }


def in_order_at_least_once(seqs):
    return list(dict.fromkeys(seqs))


def states_in_home_assistant(retained):
    """By device and entity, as its templates give them."""
    configs = {topic: json.loads(text) for topic, text in retained.items() if topic.endswith("/config")}
    assert all(re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII) for topic in configs)
    return {
        (each["device"]["name"], each["name"]): ImmutableSandboxedEnvironment()
        .from_string(each["value_template"])
        .render(value_json=json.loads(retained[each["state_topic"]]))
        for each in configs.values()
    }


@needs_mosquitto
@pytest.mark.long
def test_a_killed_broker_loses_nothing_and_a_removal_clears_what_is_retained(start_service):
    with Mosquitto() as broker:
        heard = broker.listen()
        mqtt = {"url": f"mqtt://127.0.0.1:{broker.port}", "home_assistant": True}
        service = start_service(door(loop=True, fps=24), mqtt=mqtt).ready()

        def seqs():
            return [json.loads(text)["seq"] for topic, text in heard if topic == "gaitid/events/hall"]

        wait_for(seqs)
        broker.kill()
        wait_for(
            lambda: (
                (health := service.health())["outputs"].get("mqtt", {}).get("behind")
                and "mqtt" in health["problems"]
            )
        )
        os.kill(service.pid("outputs"), signal.SIGKILL)
        last = wait_for(lambda: service.events(phase="end", person=ODD_NAME))[-1]
        broker.start()
        wait_for(lambda: max(seqs()) >= last["seq"])
        assert in_order_at_least_once(seqs())[: last["seq"]] == list(range(1, last["seq"] + 1))

        wait_for(lambda: states_in_home_assistant(broker.retained()).get((ODD_NAME, "Last zone")) == "hall")
        wait_for(
            lambda: states_in_home_assistant(broker.retained()).get(("hall", "Last walker"), "None") != "None"
        )
        states = states_in_home_assistant(broker.retained())
        assert (states["other", "Last seen"], states["door", "Problem"]) == ("None", "OFF")
        assert states["hall", "Occupancy"] in ("ON", "OFF") and states["hall", "Last walker"] in (
            ODD_NAME,
            "Unknown walker",
        )
        heard.clear()
        broker.listeners[0].publish("homeassistant/status", "online")
        wait_for(lambda: sum(topic.endswith("/config") for topic, _ in heard) == len(states))

        records("people", "remove", ODD_NAME)
        wait_for(lambda: not re.search(f"A/B|{last['person_id']}", str(broker.retained())))
        assert broker.retained()["gaitid/availability"] == "online"
        service.process.kill()
        wait_for(lambda: ("gaitid/availability", "offline") in heard)


@needs_mosquitto
@pytest.mark.long
def test_status_names_a_refused_topic_and_counts_its_backlog(start_service):
    with GuardedMosquitto("gaitid/#") as broker:
        heard = broker.listen()
        service = start_service(door(loop=True, fps=24), mqtt={"url": broker.url}).ready()
        wait_for(lambda: "gaitid/events/hall" in service.health()["problems"].get("mqtt", ""))
        health = service.health()
        assert health["state"] == "degraded" and health["outputs"]["mqtt"]["behind"] == health["seq"] > 0

        broker.refuse()
        wait_for(lambda: "mqtt" not in service.health()["problems"])
        seqs = [json.loads(text)["seq"] for topic, text in heard if topic == "gaitid/events/hall"]
        assert seqs[: health["seq"]] == list(range(1, health["seq"] + 1))


@pytest.mark.long
def test_webhooks_are_signed_filtered_and_each_keep_their_own_place(start_service):
    with Hooks() as hooks:
        hooks.statuses = {"/down?key=hush": 307}
        webhooks = [
            {"url": f"{hooks.url}/down?key=hush"},
            {"url": f"{hooks.url}/names", "secret": "hush", "phases": "end", "verdicts": ["identified"]},
            {"url": f"{hooks.url}/attic", "zones": ["attic"]},
        ]
        np.save("nobody.npy", np.zeros((20, 64, 64), np.uint8))
        empty_attic = {"source": "nobody.npy", "zone": "attic", "replay": "fast", **SILHOUETTE_CAMERA}
        cameras = door(replay="fast") | {"loft": empty_attic}
        log = start_service(cameras, webhooks=webhooks).finished().log_path.read_text()
        assert [each["person"] for each in hooks.taken("/names")] == [ODD_NAME]
        assert {path for path, *_ in hooks.requests} == {"/down?key=hush", "/names"} and "hush" not in log
        _, headers, body, _ = next(each for each in hooks.requests if each[0] == "/names")
        assert headers["X-Gaitid-Signature"] == "sha256=" + hmac.new(b"hush", body, "sha256").hexdigest()

        hooks.statuses = {}
        records("people", "remove", ODD_NAME)
        start_service(cameras, webhooks=webhooks).finished()
        late = hooks.taken("/down?key=hush")
        assert [each["seq"] for each in late] == list(range(1, records("events")[-1]["seq"] + 1))
        assert "A/B" not in str(late) and [each["change"] for each in hooks.taken("/attic")] == ["removed"]
        assert "hush" not in "".join(path.read_text() for path in Path("gaitid.db.outputs").iterdir())
