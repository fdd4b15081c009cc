"""Looking after a running site: reloading, scheduled backups, and presence."""

import csv
import io
import signal
import socket
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml

from benchmarks.common import gaitid, records
from gaitid.service.config import Hosts
from gaitid.workers.store.writer import Writer
from tests.events import an_event
from tests.harness import assert_refused, names, wait_for
from tests.walks import SILHOUETTE_CAMERA, enrol, record, silhouettes_of


def change_config(**sections):
    config = yaml.safe_load(Path("config.yaml").read_text())
    Path("config.yaml").write_text(yaml.safe_dump(config | sections, sort_keys=False))


@pytest.mark.long
def test_reloading_leaves_other_cameras_their_tracks_and_refuses_a_bad_config(start_service):
    enrol({"walker": 0})
    np.save("endless.npy", np.tile(silhouettes_of(0), (60, 1, 1)))
    steady = {"steady": {"source": "endless.npy", **SILHOUETTE_CAMERA}}
    other = {"source": record("other.npy", [(30, 0)], 10), "loop": True, **SILHOUETTE_CAMERA}
    service = start_service(steady | {"a": other, "b": other}).ready()
    (named,) = wait_for(lambda: service.events(person="walker"))
    pids = records("workers")

    change_config(cameras=steady | {"a": other | {"zone": "attic"}, "c": other})
    (answer,) = records("reload")
    assert answer.items() >= {"started": [], "stopped": [], "cameras": ["a", "c", "b"]}.items()
    assert answer["file"] == str(Path("config.yaml").absolute()) and "cameras.c" in answer["changed"]
    assert "config.yaml; nothing has changed" in gaitid("reload").stdout
    wait_for(lambda: service.events(zone="attic") and service.events(cameras=["c"]))
    good = Path("config.yaml").read_text()
    change_config(cameras=steady | {"a": {"source": "missing.mp4"}})
    assert_refused(gaitid("reload"), "missing.mp4", "old config runs on")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        Path("config.yaml").write_text(f"{good}console_port: {taken.getsockname()[1]}\n")
        assert_refused(gaitid("reload"), "cannot serve the console")
    Path("config.yaml").write_text("cameras: [")
    service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(service.log("config refused")) == 3)

    Path("config.yaml").write_text(good)
    assert records("workers") == pids and list(service.health()["cameras"]) == ["steady", "a", "c"]
    assert {each["track"] for each in service.events(cameras=["steady"])} == {named["track"]}
    assert not service.events(track=named["track"], phase="end")


@pytest.mark.long
def test_backups_rotate_and_a_failure_is_a_problem(start_service):
    enrol({"walker": 0})
    Path("backups").write_text("in the way")
    camera = {"source": record("door.npy", [(0, 0)]), "loop": True, **SILHOUETTE_CAMERA}
    service = start_service({"door": camera}, backups={"folder": "backups", "every": "1s", "keep": 2}).ready()
    wait_for(lambda: "backups" in service.health()["problems"])
    Path("backups").unlink()
    wait_for(lambda: len(service.log("backed up")) >= 3 and not service.health()["problems"])
    assert records("people", "remove", "walker")[0]["copies"]
    service.close()
    copies = sorted(Path("backups").glob("*.db"))
    assert len(copies) == 2 and all(each.stat().st_mode & 0o077 == 0 for each in copies)
    assert records("events", "--store", copies[0]) and names("--store", copies[0]) in ([], ["walker"])


def test_presence_counts_visits_and_says_when_a_camera_was_blind():
    enrol({"=early": 0, "late": 1, "never": 2})
    Path("config.yaml").write_text("cameras: {door: {source: /dev/video0, zone: z}}")
    now_s = time.time()
    with closing(Writer(Path("gaitid.db"))) as store:
        store.record(
            [
                an_event("=early", time=now_s - 200_000),
                an_event("=early", time=now_s - 7000, zone="attic", cameras=["a", "b"]),
                an_event("late", time=now_s - 61, phase="update"),
                an_event("late", time=now_s - 60),
            ]
        )
        with store.transaction() as tables:
            tables.watches.extend([tables.watches.begin("door", now_s - 300_000)], now_s - 3000, "frozen")
            tables.watches.extend([tables.watches.begin("door", now_s - 1200)], now_s + 600)
    early, late, never = records("presence")
    assert (early["zone"], early["visits"], len(early["days"])) == ("attic", {"attic": 1, "z": 1}, 2)
    assert (late["visits"], never["last_seen"]) == ({"z": 1}, None)
    assert [each["blind_cameras"] for each in (early, late, never)] == [["door"], [], ["door"]]
    absent = gaitid("presence", "--absent-since", "1h", "--csv")
    assert [row["person"] for row in csv.DictReader(io.StringIO(absent.stdout))] == ["'=early", "never"]
    assert "blind for 30 min" in absent.stderr and "frozen" in absent.stderr
    assert [each["visits"] for each in records("presence", "--from", "yesterday", "--by-day")] == [1, 1]
    (row,) = csv.DictReader(io.StringIO(gaitid("events", "--csv", "--camera", "b", "--phase", "end").stdout))
    assert (row["camera"], row["zone"]) == ("a b", "attic")


def test_a_worker_listens_apart_from_the_name_that_others_use():
    hosts = Hosts(
        identification="tcp://10.0.0.3:5560", vision=["tcp://vision-{n}.vision:5561"], vision_count=2
    )
    assert hosts.vision_endpoints == ["tcp://vision-0.vision:5561", "tcp://vision-1.vision:5561"]
    assert hosts.listening_for(hosts.vision_endpoints[1]) == "tcp://0.0.0.0:5561"
    assert hosts.listening_for(hosts.identification) == hosts.identification
    hosts.bind = "[::]"
    assert hosts.listening_for(hosts.identification) == "tcp://[::]:5560"
