"""What the running service makes of things that are done to its store."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.common import gaitid, records
from tests.harness import assert_refused, wait_for


@pytest.fixture
def service(site, store, start_service):
    camera = {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True, "replay": "fast"}
    return start_service({"a": camera}, log={"file": "own.log"}).ready()


def store_problem(service):
    return service.health()["problems"].get("store", "")


def test_a_store_that_is_moved_or_replaced_is_a_problem_and_no_event_is_lost(service, store):
    records("backup", "other.bak")
    store.rename("moved.db")
    wait_for(lambda: "deleted or moved" in store_problem(service), 10)
    heard = len(service.events())
    wait_for(lambda: service.health()["waiting"])
    shutil.copy("other.bak", store)
    wait_for(lambda: "replaced" in store_problem(service), 10)
    assert len(service.events()) == heard
    Path("moved.db").rename(store)
    wait_for(lambda: not store_problem(service) and len(service.events()) > heard)
    service.process.terminate()
    service.finished()
    assert service.events() == records("events", "--since", service.events()[0]["seq"] - 1)


def test_overwritten_pages_are_noticed(service, store):
    with closing(sqlite3.connect(store)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'cycles'").fetchone()
    with store.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    wait_for(lambda: "damaged" in store_problem(service), 10)
    assert_refused(gaitid("people", "export", "person-01"), "damaged")


@pytest.mark.long
def test_removal_under_a_reader_stops_the_naming_and_scrubs_the_logs(service, store):
    wait_for(lambda: "person-01" in Path("own.log").read_text())
    shutil.copy("own.log", "own.log.1")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN")
        other.execute("SELECT count(*) FROM people").fetchone()
        assert not records("people", "remove", "person-01")[0]["wiped"]
        removed_seq = records("events", "--last", 1)[0]["seq"]
        assert not any("person-01" in Path(log).read_text() for log in ("own.log", "own.log.1"))
        wait_for(lambda: "erased bytes" in service.health()["notices"])
        later = wait_for(
            lambda: [event for event in service.events(phase="end") if event["seq"] > removed_seq]
        )
        assert not any(event["named"] for event in later)
    wait_for(lambda: not service.health()["notices"])
    assert not any(b"person-01" in path.read_bytes() for path in Path().glob("gaitid.db*") if path.is_file())


def test_an_error_in_upkeep_is_a_problem_and_expiry_goes_on(site, store, start_service):
    records("people", "renew", "person-02", "0.5s")
    Path("gaitid.db.erased").mkdir()
    service = start_service({"a": {"source": "/dev/video99"}}, erasure_grace="1s").ready()
    assert "gaitid.db.erased" in store_problem(service)
    wait_for(lambda: b"person-02" not in store.read_bytes())
