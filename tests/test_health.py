import time

from tests.events import an_event
from workers.capture.settings import CameraSettings
from workers.identification.health import Health


def test_a_clock_stepped_back_is_a_problem_and_is_logged(monkeypatch, capfd):
    health, now = Health(), time.time
    assert health.update(seq=0)["state"] == "ok"
    monkeypatch.setattr(time, "time", lambda: now() - 3600)
    assert health.update(seq=0)["problems"] == {"clock": "stepped back by 3600 s"}
    assert "stepped back" in capfd.readouterr().out


def test_a_rising_share_of_unknowns_is_a_problem():
    health, event = Health(), an_event()
    health.expect({"a": CameraSettings(source="a", zone="z")}, [])
    for event.verdict, problems in (("identified", set()), ("unknown", {"zone z"})):
        for _ in range(60):
            health.count(event)
        assert set(health.update(seq=0)["problems"]) == problems
