import hmac
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchmarks.common import records
from tests.harness import wait_for
from tests.receivers import Hooks, Mosquitto, needs_mosquitto
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from workers.outputs.broker import Broker, Publication
from workers.outputs.destination import Undelivered
from workers.outputs.settings import MqttSettings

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
def test_a_broker_with_tls_and_a_password():
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    request += " -keyout key.pem -out ca.pem"
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", "passwords", "me", "p@ss/word"], check=True)
    with Mosquitto("certfile ca.pem\nkeyfile key.pem\npassword_file passwords") as broker:

        def connect(credentials, **settings):
            url = f"mqtts://{credentials}127.0.0.1:{broker.port}"
            return Broker(MqttSettings(url=url, **settings), Publication("will", ""))

        connect("me:p%40ss%2Fword@", certificate="ca.pem").publish([Publication("a", "b")])
        connect("", username="me", password="p@ss/word", certificate="ca.pem").publish(
            [Publication("a", "b")]
        )
        with pytest.raises(Undelivered, match="refused: Not authorized"):
            connect("me:wrong@", certificate="ca.pem")
        with pytest.raises(Undelivered, match="not trusted"):
            connect("me:p%40ss%2Fword@")


def test_webhooks_are_signed_filtered_and_each_keep_their_own_place(start_service):
    with Hooks() as hooks:
        hooks.statuses = {"/down?key=hush": 307}
        webhooks = [
            {"url": f"{hooks.url}/down?key=hush"},
            {"url": f"{hooks.url}/names", "secret": "hush", "phases": "end", "verdicts": ["identified"]},
            {"url": f"{hooks.url}/attic", "zones": ["attic"]},
        ]
        cameras = door(replay="fast")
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
