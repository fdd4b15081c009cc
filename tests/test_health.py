import time

from gaitid.workers.bus import loop
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.health.state import Health
from tests.events import an_event


def test_a_clock_stepped_back_is_a_problem_and_is_logged(monkeypatch, capfd):
    monkeypatch.setattr(loop.is_supervised, "is_set", lambda: True)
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
