import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import GAITID, frames_of, gaitid, records
from tests.harness import assert_refused, wait_for


def outcome(event):
    return event["verdict"], event["person"], event["score"], event["evidence"]


@pytest.mark.long
def test_the_service_decides_as_identify_does_and_numbers_events_across_restarts(site, store, start_service):
    expected = [outcome(event) for event in records("identify", site / "lobby")]
    assert all(set(evidence) == {"silhouette", "head"} for *_, evidence in expected)
    cameras = {
        "lobby-thermal": {
            "source": site / "lobby/thermal.mp4",
            "floor": site / "floor.yaml",
            "zone": "lobby",
            "replay": "fast",
        },
        "lobby-stereo": {
            "source": site / "lobby/stereo.mp4",
            "rig": site / "rig.yaml",
            "zone": "lobby",
            "replay": "fast",
        },
    }
    events = []
    for _ in range(2):
        service = start_service(cameras).finished()
        assert [outcome(event) for event in service.events(phase="end")] == expected
        events += service.events()
    first = events[0]["seq"]
    assert first > 1
    seqs = [event["seq"] for event in events]
    assert seqs == list(range(first, first + len(events)))
    assert [event["prev"] for event in events[1:]] == seqs[:-1] and 0 < events[0]["prev"] < first
    assert len({event["track"] for event in events}) == 8
    assert not any(event["candidates"] for event in events)


@pytest.mark.long
def test_enrolling_while_the_service_runs(site, start_service):
    walks = site / "enroll/person-02"
    service = start_service({"a": {"source": walks / "walk-1/thermal.mp4", "loop": True}}).ready()
    wait_for(lambda: service.events(phase="end", verdict="unknown"))
    records("enroll", "newcomer", *walks.iterdir())
    wait_for(lambda: service.events(phase="end", person="newcomer"))
    with subprocess.Popen([*GAITID, "watch"], stdout=subprocess.PIPE, text=True) as watch:
        assert any("identified newcomer" in line for line in watch.stdout)
        watch.terminate()
    assert_refused(gaitid("run"), "another gaitid")


@pytest.mark.long
def test_live_enrolment_shows_asks_and_refuses(site, start_service):
    np.save("crossing.npy", frames_of(site / "lobby/thermal.mp4")[-220:])
    looped = {"loop": True}
    start_service(
        {
            "a": {"source": site / "enroll/person-01/walk-1/thermal.mp4", "zone": "quiet", **looped},
            "b": {"source": "crossing.npy", "zone": "busy", **looped},
        }
    ).ready()
    declined = gaitid("enroll", "somebody", "--zone", "quiet", "--walks", 1, input="n\n")
    assert declined.returncode == 2 and "walk 1 of 1" in declined.stderr
    crowded = gaitid("enroll", "somebody", "--zone", "busy", "--yes")
    assert crowded.returncode == 2 and "cannot tell which" in crowded.stderr
    assert_refused(gaitid("enroll", "somebody", "--zone", "attic"), "no zone")
    assert records("people", "list") == []
    assert records("enroll", "somebody", "--zone", "quiet", "--walks", 1, input="y\n")[0]["added"] == 1


def test_a_killed_worker_is_replaced_and_term_ends_open_tracks(site, store, start_service):
    service = start_service(
        {"a": {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True}}
    ).ready()
    os.kill(service.pid("vision-1"), signal.SIGKILL)
    wait_for(lambda: service.events(phase="new"))
    service.process.terminate()
    service.finished()
    assert service.log("worker died")
    assert {e["track"] for e in service.events(phase="new")} == {
        e["track"] for e in service.events(phase="end")
    }
    assert not any(Path(f"/proc/{entry['pid']}").exists() for entry in service.log("worker ready"))


def test_the_demo_gets_every_pass_right(demo):
    _, events = demo
    ends = [event for event in events if event["phase"] == "end"]
    assert [event["correct"] for event in ends] == [True] * 8
    assert (
        len({(event["truth"], event["visitor"]) for event in ends})
        == len({each["visitor"] for each in ends})
        == 4
    )
