"""When rules fire, and what becomes of their alerts."""

import json
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import gaitid, records
from gaitid.service.console.tokens import Tokens
from gaitid.service.lab.demo import free_port
from gaitid.workers.common.durations import is_within_hours
from gaitid.workers.identification.alerts.alerter import NAMING_S, Alerter
from gaitid.workers.identification.alerts.rules import Rule
from gaitid.workers.identification.settings import RuleSettings
from tests.events import an_event
from tests.harness import assert_refused, wait_for
from tests.receivers import Hooks, Mosquitto, needs_mosquitto
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from tests.web import Client

COOLDOWN_S = 600


def alerter_with(included=None, excluded=(), **settings):
    alerter = Alerter()
    alerter.rules = {"rule": Rule("rule", RuleSettings(**settings), included, set(excluded), 0)}
    return alerter


def answer(person_id=None, **changes):
    return an_event(**({"person_id": person_id, "verdict": "identified"} if person_id else {}) | changes)


def changes(alerts):
    return [each.change for each in alerts]


def test_an_early_unknown_that_becomes_a_name_raises_nothing():
    alerter = alerter_with(verdicts=["unknown"])
    assert not alerter.consider(answer(track="t", phase="update"), "v", NAMING_S - 1)
    assert not alerter.consider(answer("ada", track="t", phase="update"), "v", NAMING_S + 1)
    assert not alerter.consider(answer("ada", track="t"), "v", NAMING_S + 2)


def test_a_stranger_who_lingers_raises_it_in_time_and_a_late_name_withdraws_it():
    alerter = alerter_with(excluded=["ada"], except_groups=["staff"])
    assert changes(alerter.consider(answer(track="t", phase="update"), "v", NAMING_S)) == ["raised"]
    assert changes(alerter.consider(answer("ada", track="t"), "v", 9)) == ["withdrawn"]
    assert changes(alerter.consider(answer(), "v", 1)) == ["raised"]


@pytest.mark.parametrize(("settings", "count"), [({}, 0), ({"except_groups": ["staff"]}, 1)])
def test_a_walker_without_evidence_counts_only_with_except_groups(settings, count):
    assert len(alerter_with(**settings).consider(answer(verdict="insufficient"), "v", 1)) == count


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 900)), max_size=30))
def test_it_fires_once_for_a_visitor_in_each_cooldown(passes):
    alerter, time_s, fired_s = alerter_with(), 0, {}
    for visitor, gap_s in passes:
        time_s += gap_s
        is_due = time_s - fired_s.get(visitor, -COOLDOWN_S) >= COOLDOWN_S
        assert len(alerter.consider(answer(time=time_s), visitor, 1)) == is_due
        if is_due:
            fired_s[visitor] = time_s


@pytest.mark.parametrize(("evening", "hours"), [("2027-03-27", 7), ("2027-06-01", 8), ("2027-10-30", 9)])
def test_a_night_follows_the_clock_when_it_changes(evening, hours):
    zone = ZoneInfo("Europe/Berlin")
    noon_s = datetime.fromisoformat(f"{evening}T12:00").replace(tzinfo=zone).timestamp()
    clocks = [datetime.fromtimestamp(noon_s + 60 * minute, zone).timetuple() for minute in range(24 * 60)]
    assert sum(is_within_hours("22:00-06:00", each) for each in clocks) == 60 * hours


@pytest.mark.parametrize(("setting", "cause"), [("zones: [exti]", "exti"), ("direction: up", "direction up")])
def test_a_rule_for_what_does_not_exist_is_refused_with_its_line(setting, cause):
    camera = "{source: a.mp4, zone: exit, directions: {out: left}}"
    Path("config.yaml").write_text(f"cameras:\n  door: {camera}\nalerts:\n  night:\n    {setting}\n")
    assert_refused(gaitid("alerts"), "line 5", cause)


@pytest.mark.long
@needs_mosquitto
def test_alerts_reach_everybody_who_asks_and_follow_corrections(start_service):
    enrol({"Ada": 0, "Bob": 1})
    records("people", "set", "Ada", "--groups", "Residents")
    records("people", "set", "Bob", "--groups", "staff")
    source = record("door.npy", [(0, 0), (30, 0), (1, 0)])
    cameras = {
        "door": {
            "source": source,
            "loop": True,
            "zone": "exit",
            "directions": {"out": "left"},
            **SILHOUETTE_CAMERA,
        },
        "dead": {"source": "/dev/video99", "zone": "medicine"},
    }
    rules = {
        "wandering": {"groups": ["residents"], "zones": ["exit"], "direction": "out"},
        "intruder": {"verdicts": ["unknown"], "except_groups": ["staff"]},
    }
    port = free_port()
    with Hooks() as hooks, Mosquitto() as broker:
        heard = broker.listen()
        service = start_service(
            cameras,
            alerts=rules,
            console_port=port,
            recorder_url="https://127.0.0.1/{camera}?from={start}",
            review={"keep": "1h", "snapshots": True},
            mqtt={"url": f"mqtt://127.0.0.1:{broker.port}", "home_assistant": True},
            webhooks=[
                {"url": f"{hooks.url}/old"},
                {"url": f"{hooks.url}/new", "alerts": True, "events": False},
            ],
        ).ready()
        api = Client(port, Tokens(Path("gaitid.db")).add("nurse", True))
        wait_for(lambda: len(service.events(phase="end")) >= 6)

        wandering, intruder = records("alerts")
        assert [(each["rule"], each["person"]) for each in (wandering, intruder)] == [
            ("wandering", "Ada"),
            ("intruder", None),
        ]
        assert intruder["time"] - service.events(track=intruder["track"])[0]["time"] < 5
        assert wandering["console_url"].endswith(f"{port}/#alerts/{wandering['id']}")
        assert wandering["recorder_url"] == f"https://127.0.0.1/door?from={int(wandering['time']) - 15}"
        assert (
            api("GET", f"alerts/{intruder['id']}")["snapshot"]
            == hooks.taken("/new")[1]["snapshot"]
            is not None
        )
        assert "blind at dead" in service.health()["problems"]["alert intruder"]
        assert "alert wandering" not in service.health()["problems"]

        assert records("alerts", "ack", intruder["id"][:6])[0]["state"] == "acknowledged"
        assert api("POST", f"alerts/{intruder['id']}/ack")["acknowledged_by"] != "token nurse"
        records("teach", wandering["track"], "--not", "Ada")
        assert api("GET", f"alerts/{wandering['id']}")["state"] == "withdrawn"
        wait_for(lambda: len(hooks.taken("/new")) >= 4)
        expected = ["raised", "raised", "acknowledged", "withdrawn"]
        assert [each["change"] for each in hooks.taken("/new")[:4]] == expected
        assert not [each for each in hooks.taken("/old") if each["topic"].startswith("alert")]
        wait_for(lambda: sum(topic.startswith("gaitid/alerts/") for topic, _ in heard) >= 4)
        assert [json.loads(text)["change"] for topic, text in heard if topic.startswith("gaitid/alerts/")][
            :4
        ] == expected
        assert any(
            topic.startswith("homeassistant/binary_sensor/gaitid/rules_wandering") for topic, _ in heard
        )
        assert all(service.log(f"alert {change}") for change in expected)

        records("people", "remove", "Ada")
        assert (
            "Ada" not in gaitid("alerts").stdout
            and wandering["person_id"] not in gaitid("alerts", "--json").stdout
        )
        wait_for(lambda: "Ada" not in str(broker.retained()))


@pytest.mark.long
def test_a_restart_does_not_raise_an_alert_again(start_service):
    enrol({"Ada": 0, "Bob": 1})
    camera = {"source": record("door.npy", [(0, 0)]), "replay": "fast", **SILHOUETTE_CAMERA}
    for _ in range(2):
        start_service({"door": camera}, alerts={"seen": {"people": ["ada"]}}).finished()
    (alert,) = records("alerts")
    assert alert["person"] == "Ada" and abs(alert["time"] - time.time()) < COOLDOWN_S
    assert len(records("events", "--person", "Ada", "--phase", "end")) == 2
