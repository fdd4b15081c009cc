"""Removal and expiry: who goes, who must not, and what is left of them."""

import csv
import io
import random
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.common import GAITID, gaitid, records
from gaitid.service.runtime.log_names import change_name_in_logs
from gaitid.workers.bus.requests import Remove, Renew
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.store.tables import NEEDS_WIPE
from gaitid.workers.store.upkeep import Ageing
from gaitid.workers.store.wiping import Wiper
from gaitid.workers.store.writer import Writer, create_if_new
from tests.events import an_event, id_of, log_line
from tests.harness import assert_refused, names, wait_for

EVERYBODY = ["person-01", "person-02", "person-03"]


def test_export_then_erasure_from_the_bytes_and_across_restores(store):
    held = records("people", "export", "person-01")[0]
    assert held["walks"][0]["by"] and held["events"] and held["audit"]
    with closing(sqlite3.connect(store)) as db:
        blobs = [row[0][100:132] for row in db.execute("SELECT silhouettes FROM cycles WHERE walk_id = 1")]
    assert all(blob in store.read_bytes() for blob in blobs)

    def assert_gone():
        data = b"".join(path.read_bytes() for path in Path().glob("gaitid.db*"))
        assert (
            names() == EVERYBODY[1:] and b"person-01" not in data and not any(blob in data for blob in blobs)
        )

    records("backup", "before.bak")
    assert records("people", "remove", "person-01")[0]["copies"] == [str(Path("before.bak").resolve())]
    assert_gone()
    records("restore", "before.bak")
    assert_gone()
    shutil.copy("before.bak", store)
    assert names() == EVERYBODY[1:] and "person-01" not in gaitid("events").stdout
    assert store.read_bytes() == Path("before.bak").read_bytes()
    records("people", "renew", "person-02", "never")
    assert_gone()


def test_a_removed_persons_events_are_like_a_strangers(store):
    with closing(Writer(store)) as writer:
        writer.record([an_event(phase="update", track="t", score=0.97), an_event("person-01", track="t")])
    before = records("events")
    tracks = {event["track"] for event in before if event["person"] == "person-01"}
    strangers = [event for event in before if event["verdict"] == "unknown" and event["track"] not in tracks]
    records("people", "remove", "person-01")
    after = records("events")
    assert [event for event in after if event["track"] not in tracks] == [
        e for e in before if e["track"] not in tracks
    ]
    assert [event["seq"] for event in after] == [event["seq"] for event in before]
    for event in (each for each in after if each["track"] in tracks and each["phase"] != "new"):
        assert (event["verdict"], event["named"], event["person_id"]) == ("unknown", [], None)
        scores = [
            event["score"],
            *(sensor["score"] for sensor in event["evidence"].values() if "score" in sensor),
        ]
        assert all(0 < score <= max(each["score"] for each in strangers) for score in scores)
    rows = csv.DictReader(io.StringIO(gaitid("events", "--csv").stdout))
    assert [(row["verdict"], float(row["score"] or 0)) for row in rows] == [
        (e["verdict"], e["score"] or 0) for e in after
    ]
    assert all(event["person"] for event in records("events", "--verdict", "identified"))


@given(name=st.text(min_size=1), other=st.text(min_size=1))
def test_a_name_is_taken_out_of_log_lines_whatever_it_holds(tmp_path_factory, name, other):
    path = tmp_path_factory.getbasetemp() / "names.log"
    path.write_text(log_line(name) + log_line(name + other), encoding="utf-8")
    change_name_in_logs(str(path), name, None)
    assert path.read_text(encoding="utf-8") == log_line(None) + log_line(name + other)


@pytest.mark.skipif(not shutil.which("faketime"), reason="faketime is not installed")
def test_reading_under_a_clock_a_year_ahead_deletes_nothing(store):
    records("people", "renew", "person-01", "90d")
    before = store.read_bytes()
    ahead = subprocess.run(
        ["faketime", "-f", "+1y", *GAITID, "people", "list"], capture_output=True, text=True
    )
    assert "expired" in ahead.stdout and store.read_bytes() == before
    assert [person["note"] for person in records("people", "list")] == [None] * 3


def test_only_a_whole_grace_of_running_erases_for_age(store, monkeypatch):
    clocks = {"wall": time.time(), "running": 0.0}
    monkeypatch.setattr(time, "time", lambda: clocks["wall"])
    monkeypatch.setattr(time, "monotonic", lambda: clocks["running"])

    def run_for(hours):
        """The service is started afresh each time. Returns who is left, and whether any old event is."""
        with closing(Writer(store)) as writer:
            ageing = Ageing(writer, retention_s=30 * DAY_S, grace_s=DAY_S)
            for _ in range(hours + 1):
                ageing.erase_due()
                clocks.update(wall=clocks["wall"] + 3600, running=clocks["running"] + 3600)
            with writer.transaction() as tables:
                notices = ageing.notices()
                return len(tables.people.listing()), bool(tables.journal.select("1")), set(notices)

    with closing(Writer(store)) as writer:
        writer.change(Renew("test", id_of("person-01"), clocks["wall"] + 90 * DAY_S))
    assert run_for(30) == (3, True, set())
    clocks["wall"] += 365 * DAY_S
    assert run_for(20) == (3, True, {"expired people", "old events"})
    clocks["wall"] -= 365 * DAY_S
    assert run_for(1) == (3, True, set())
    clocks["wall"] += 365 * DAY_S
    assert run_for(20)[:2] == (3, True)
    assert run_for(6) == (2, False, set())
    assert not Path("gaitid.db.erased").exists()


@pytest.mark.long
def test_expiry_stops_the_naming_at_once_and_the_service_erases_later(site, store, start_service):
    walk = site / "enroll/person-01/walk-1/thermal.mp4"
    service = start_service(
        {"a": {"source": walk, "loop": True, "replay": "fast"}}, log={"file": "own.log"}, erasure_grace="3s"
    )
    wait_for(lambda: service.events(person="person-01"))
    records("people", "renew", "person-01", "0.5s")
    wait_for(lambda: "expired people" in service.health()["notices"])
    seen = len(service.events())
    wait_for(lambda: names() == EVERYBODY[1:])
    assert service.events()[seen:] and not any(event["named"] for event in service.events()[seen:])
    wait_for(lambda: "person-01" not in Path("own.log").read_text())


@pytest.mark.long
def test_walks_are_not_added_to_an_expired_enrolment(site, store):
    with closing(Writer(store)) as writer:
        writer.change(Renew("test", id_of("person-01"), time.time() - 1))
    walk = site / "enroll/person-01/walk-1/thermal.mp4"
    assert_refused(gaitid("enroll", "person-01", walk), "expired", "--expires")
    records("enroll", "person-01", walk, "--expires", "1h", "--basis", "form 12")
    assert records("people", "list")[0]["note"] is None


@given(seed=st.integers(0, 2**32))
@settings(max_examples=5)
def test_wiping_leaves_no_copy_of_a_deleted_row_and_harms_no_other(tmp_path_factory, seed):
    """Rows that grow and go in a random order make SQLite move them between pages."""
    rng, path = random.Random(seed), tmp_path_factory.mktemp("wiped") / "gaitid.db"
    create_if_new(path)
    rows = {f"key {rng.getrandbits(64)}": rng.choice(["kept;", "secret;"]) for _ in range(4000)}
    with closing(Writer(path)) as writer:
        with writer.transaction() as tables:
            for key, word in [*rows.items()] * 2:
                tables.meta.set(key + word, word * rng.randrange(1, 40))
            for key in rows:
                tables.meta.delete(key + "secret;")
            tables.meta.set(NEEDS_WIPE, 1)
        tables.connection.execute("PRAGMA wal_checkpoint")
        assume(b"secret" in path.read_bytes())
        assert Wiper(writer).run() == "done"
        with writer.transaction():  # which writes every page again, from the cache
            tables.connection.execute("UPDATE meta SET value = upper(value)")
        assert tables.connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert all(tables.meta.get(key + word) for key, word in rows.items() if word == "kept;")
    assert b"secret" not in path.read_bytes()


def test_events_go_on_between_the_steps_of_an_erasure_and_hide_it_until_it_ends(store):
    event = an_event("person-01")
    with closing(Writer(store)) as writer:
        writer.record([replace(event, track=f"{n:016x}", time=1e4 * n) for n in range(1000)])
        writer.change(Remove("test", event.person))
        wiper = Wiper(writer)
        assert [wiper.run(for_s=0) for _ in range(2)] == ["working"] * 2
        assert writer.record([an_event("person-02")])[0].person == "person-02"
    assert all(each["person"] for each in records("events", "--verdict", "identified"))
    records("people", "renew", "person-02", "never")
    assert len(records("events", "--verdict", "unknown")) > 1000
    assert store.read_bytes().count(event.person.encode()) < 10  # the audit trail, and the notice of removal


def test_a_removal_that_cannot_be_recorded_changes_nothing(store):
    with closing(Writer(store)) as writer:
        Path("gaitid.db.erased").mkdir()
        with pytest.raises(Exception, match=r"gaitid\.db\.erased"):
            writer.change(Remove("test", id_of("person-01")))
        Path("gaitid.db.erased").rmdir()
    assert names() == EVERYBODY
