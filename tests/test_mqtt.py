"""The MQTT output against a real broker. test_outputs.py has it in the whole service."""

import itertools
import json
import re
import subprocess
import time

import paho.mqtt.client as paho
import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gaitid.workers.bus.requests import AddLessons, Lesson, Remove
from gaitid.workers.store.visits import last_seen, last_walker
from tests import harness
from tests.deliveries import Outputs
from tests.receivers import GuardedMosquitto, Mosquitto, Relay, make_certificates, needs_mosquitto

pytestmark = needs_mosquitto

AVAILABILITY = "gaitid/availability"
TLS = "certfile server.pem\nkeyfile server.key"


@pytest.fixture
def outputs():
    with Outputs() as outputs:
        yield outputs


def wait_for(condition):
    return harness.wait_for(condition, 30)


def payloads(heard, topic):
    return [text for own, text in heard if own == topic]


def latest(heard, topic):
    """Empty if it was cleared, or never heard."""
    return json.loads(dict(heard).get(topic) or "{}")


def seqs(heard):
    return [json.loads(text)["seq"] for topic, text in heard if topic.startswith("gaitid/events/")]


def test_an_expiry_and_a_renewal_reach_every_retained_topic(outputs):
    ada, bob = outputs.enrol("Ada Byron"), outputs.enrol("Bob Noyce")
    outputs.walk("hall", person=ada.name)
    outputs.walk("attic", person=bob.name)
    outputs.swap_current(expiring=bob, renewed=ada)
    with GuardedMosquitto() as broker:
        heard = broker.listen()
        outputs.to_mqtt(broker.url, home_assistant=True)
        for current, zone, expired in ((ada, "hall", bob), (bob, "attic", ada), (ada, "hall", bob)):
            outputs.swap_current(expiring=expired, renewed=current)
            wait_for(lambda zone=zone: latest(heard, f"gaitid/zones/{zone}").get("last_walker"))
            wait_for(lambda expired=expired: expired.name not in str(dict(heard)))
            retained = broker.retained()
            assert json.loads(retained[f"gaitid/people/{current.uid}"])["zone"] == zone
            assert not re.search(f"{expired.name}|{expired.uid}", str(retained))


def test_an_expiry_counts_at_once_and_also_for_a_taught_walk(outputs):
    ada, bob = outputs.enrol("Ada"), outputs.enrol("Bob")
    walk = outputs.walk("hall")
    with outputs.store.transaction() as tables:
        lesson = Lesson(track=walk.track, zone="hall")
        tables.lessons.add(
            ada, lesson, AddLessons("test", ada.name, "is", [lesson], template_key=""), batch=""
        )
        assert last_walker(tables, "hall") == ("Ada", walk.time)
        tables.people.set_expiry(ada, time.time())
        assert [each.person for each in last_seen(tables)] == [bob.name]
        assert last_walker(tables, "hall") == (None, walk.time)


def test_home_assistant_gets_nameless_entity_ids_and_the_cameras_state(outputs):
    uid = outputs.enrol("Ada").uid
    with GuardedMosquitto() as broker:
        heard = broker.listen()
        outputs.to_mqtt(broker.url, home_assistant=True, prefix="Home-1")
        wait_for(lambda: payloads(heard, "Home-1/availability"))
    for entity in ("last_zone", "last_seen"):
        config = latest(heard, f"homeassistant/sensor/Home-1/people_{uid}_{entity}/config")
        assert config["unique_id"] == f"Home-1_people_{uid}_{entity}"
        assert config["object_id"] == f"home_1_people_{uid}_{entity}"
        assert config["default_entity_id"] == f"sensor.{config['object_id']}"
    zone = latest(heard, "homeassistant/sensor/Home-1/zones_hall_last_walker/config")
    camera = latest(heard, "homeassistant/binary_sensor/Home-1/cameras_door_problem/config")
    assert zone and not {"object_id", "default_entity_id"} & {*zone, *camera}

    state = latest(heard, camera["json_attributes_topic"])
    template = ImmutableSandboxedEnvironment().from_string(camera["json_attributes_template"])
    attributes = json.loads(template.render(value_json=state))
    assert state == {"zone": "hall", "state": "ok", "problem": None}
    assert attributes == {"zone": "hall", "camera_state": "ok", "problem": None}


def test_a_refused_event_waits_with_those_after_it_while_retained_state_goes_on(outputs):
    ada = outputs.enrol("Ada Byron")
    with GuardedMosquitto("gaitid/events/attic") as broker:
        heard = broker.listen()
        thread = outputs.to_mqtt(broker.url)
        outputs.walk("hall", "hall", "attic", "hall")
        assert "gaitid/events/attic: Not authorized" in wait_for(lambda: thread.problem)

        last = outputs.walk("hall", person=ada.name)
        wait_for(lambda: latest(heard, "gaitid/zones/hall").get("last_walker") == ada.name)
        assert latest(heard, f"gaitid/people/{ada.uid}")["zone"] == "hall"
        outputs.store.change(Remove("test", ada.uid))
        wait_for(lambda: ada.name not in str(dict(heard)))
        assert (thread.seq, seqs(heard)) == (2, [1, 2]) and thread.problem

        broker.refuse()
        wait_for(lambda: payloads(heard, "gaitid/gallery") and not thread.problem)
        assert seqs(heard) == list(range(1, last.seq + 1))
        assert payloads(heard, AVAILABILITY) == ["online"]


def test_an_event_is_not_lost_when_its_topic_is_refused_later_on(outputs):
    with GuardedMosquitto() as broker:
        heard = broker.listen()
        thread = outputs.to_mqtt(broker.url)
        outputs.walk("hall", "attic")
        wait_for(lambda: seqs(heard) == [1, 2])
        broker.refuse("gaitid/events/attic")
        broker.retained()  # a round trip, by the end of which the ACL has been read again
        last = outputs.walk("attic", "hall", "hall")
        wait_for(lambda: thread.problem)
        broker.refuse()
        wait_for(lambda: thread.seq == last.seq)
        wait_for(lambda: seqs(heard)[-3:] == [3, 4, 5])
        assert max(map(seqs(heard).count, seqs(heard))) <= 2


def test_refused_discovery_holds_nothing_back(outputs):
    ada, bob = outputs.enrol("Ada Byron"), outputs.enrol("Bob Noyce")
    with GuardedMosquitto("homeassistant/#") as broker:
        heard = broker.listen()
        thread = outputs.to_mqtt(broker.url, home_assistant=True)
        assert re.search(r"homeassistant/\S+/config and 9 more", wait_for(lambda: thread.problem))
        outputs.walk("hall", person=ada.name)
        wait_for(lambda: latest(heard, f"gaitid/people/{ada.uid}").get("zone"))
        outputs.store.change(Remove("test", ada.uid))
        wait_for(lambda: payloads(heard, "gaitid/gallery") and not latest(heard, f"gaitid/people/{ada.uid}"))

        broker.refuse()
        wait_for(lambda: not thread.problem)
        assert sum(topic.endswith("/config") for topic in broker.retained()) == 8
        assert seqs(heard) == [1] and len(payloads(heard, f"gaitid/people/{bob.uid}")) == 1
        assert payloads(heard, AVAILABILITY) == ["online"]


def test_turning_off_discovery_that_was_always_refused_ends_the_problem(outputs):
    with GuardedMosquitto("homeassistant/#") as broker:
        thread = outputs.to_mqtt(broker.url, home_assistant=True)
        wait_for(lambda: thread.problem)
        outputs.stop()
        thread = outputs.to_mqtt(broker.url)
        outputs.stop()  # after a last round
        assert thread.problem is None


def test_a_refused_clearing_is_remembered_over_a_restart(outputs):
    ada = outputs.enrol("Ada")
    topic = f"gaitid/people/{ada.uid}"
    with GuardedMosquitto() as broker:
        heard = broker.listen()
        thread = outputs.to_mqtt(broker.url)
        wait_for(lambda: latest(heard, topic))
        broker.refuse("gaitid/people/#")
        assert topic in broker.retained()
        outputs.store.change(Remove("test", ada.uid))
        assert topic in wait_for(lambda: thread.problem)
        outputs.stop()
        broker.refuse()
        outputs.to_mqtt(broker.url)
        wait_for(lambda: not latest(heard, topic))


def test_a_refused_will_is_a_problem_and_holds_nothing_back(outputs):
    with GuardedMosquitto(AVAILABILITY) as broker:
        heard = broker.listen()
        thread = outputs.to_mqtt(broker.url)
        outputs.walk("hall")
        assert AVAILABILITY in wait_for(lambda: thread.problem)
        wait_for(lambda: seqs(heard) and latest(heard, "gaitid/health"))


@pytest.mark.parametrize("answer", ["unsupported", "hang up"])
def test_a_broker_without_mqtt_5_works(outputs, answer):
    with Mosquitto() as broker, Relay(broker) as relay:
        relay.answers_to_mqtt_5 = itertools.repeat(answer)
        heard = broker.listen()
        thread = outputs.to_mqtt(relay.url)
        outputs.walk("hall", "attic", "hall")
        wait_for(lambda: seqs(heard) == [1, 2, 3] and payloads(heard, AVAILABILITY))
        assert [link.protocol_level for link in relay.links] == [paho.MQTTv311]
        assert (thread.problem, payloads(heard, AVAILABILITY)) == (None, ["online"])


def test_a_broker_that_hangs_up_once_is_not_taken_for_an_old_one(outputs):
    with GuardedMosquitto("gaitid/events/#") as broker, Relay(broker) as relay:
        relay.answers_to_mqtt_5 = iter(["hang up"])
        thread = outputs.to_mqtt(relay.url)
        outputs.walk("hall")
        wait_for(lambda: "gaitid/events/hall" in str(thread.problem))
        assert thread.seq == 0


def test_the_brokers_receive_maximum_is_obeyed(outputs):
    with Mosquitto("allow_anonymous true\nmax_inflight_messages 3") as broker, Relay(broker) as relay:
        relay.acknowledgement_delay_s = 0.01
        thread = outputs.to_mqtt(relay.url, home_assistant=True)
        last = outputs.walk(*["hall"] * 30)
        wait_for(lambda: thread.seq == last.seq)
        outputs.stop()
        assert [link.most_in_flight <= 3 for link in relay.links] == [True]


def test_a_broker_that_disconnects_has_its_reason_shown(outputs):
    with Mosquitto("allow_anonymous true\nretain_available false") as broker:
        thread = outputs.to_mqtt(f"mqtt://127.0.0.1:{broker.port}")
        assert "Retain not supported" in wait_for(lambda: thread.problem)


@pytest.mark.parametrize("is_restarted", [False, True])
def test_the_will_of_a_dropped_connection_does_not_outlast_the_next(outputs, is_restarted):
    with Mosquitto() as broker, Relay(broker) as relay:
        heard = broker.listen()
        outputs.to_mqtt(relay.url)
        wait_for(lambda: payloads(heard, AVAILABILITY))
        if is_restarted:
            relay.links[0].is_cut = True
            outputs.stop()
            outputs.to_mqtt(relay.url)
        else:
            relay.links[0].cut()
        wait_for(lambda: len(payloads(heard, AVAILABILITY)) >= 3)
        assert payloads(heard, AVAILABILITY)[:3] == ["online", "offline", "online"]
        assert broker.retained()[AVAILABILITY] == "online"
    with open("gaitid.db.outputs/mqtt-client-id.json") as saved:
        assert re.fullmatch("[0-9a-zA-Z]{1,23}", json.load(saved))


def test_a_stray_offline_is_put_right(outputs):
    with GuardedMosquitto() as broker:
        heard = broker.listen()
        outputs.to_mqtt(broker.url)
        wait_for(lambda: payloads(heard, AVAILABILITY))
        broker.listeners[0].publish(AVAILABILITY, "offline", qos=1, retain=True)
        wait_for(lambda: payloads(heard, AVAILABILITY) == ["online", "offline", "online"])


@pytest.mark.parametrize(
    ("credentials", "settings", "problem"),
    [
        ("me:p%40ss%2Fword@", {"certificate": "ca.pem"}, None),
        ("", {"certificate": "ca.pem", "username": "me", "password": "p@ss/word"}, None),
        ("me:wrong@", {"certificate": "ca.pem"}, "refused: Not authorized"),
        ("me:p%40ss%2Fword@", {}, "not trusted"),
    ],
)
def test_a_broker_with_a_home_made_authority_and_a_password(outputs, credentials, settings, problem):
    make_certificates()
    subprocess.run(["mosquitto_passwd", "-b", "-c", "passwords", "me", "p@ss/word"], check=True)
    with Mosquitto(f"{TLS}\npassword_file passwords") as broker:
        thread = outputs.to_mqtt(f"mqtts://{credentials}127.0.0.1:{broker.port}", **settings)
        outputs.walk("hall")
        wait_for(lambda: thread.seq or thread.problem)
        assert problem in thread.problem if problem else thread.problem is None
