"""Erasure, expiry, backups, formats and a full disk."""

import csv
import io
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.common import gaitid, records
from tests.harness import assert_refused
from workers.bus.messages import IdentityEvent
from workers.bus.requests import Remove, Rename
from workers.identification import store as storage
from workers.identification.keeper import Keeper


def names():
    return [person["person"] for person in records("people", "list")]


def an_event(person=None):
    fields = {
        "zone": "z",
        "track": "t",
        "cameras": [],
        "score": 1,
        "candidates": [],
        "evidence": {},
        "reason": None,
    }
    return IdentityEvent(
        time=time.time(),
        phase="end",
        verdict="identified",
        person=person,
        named=[person] * bool(person),
        **fields,
    )


def test_export_then_erasure_from_the_bytes_and_across_restores(store):
    held = records("people", "export", "person-01")[0]
    assert held["walks"][0]["by"] and held["events"] and held["audit"]
    with closing(sqlite3.connect(store)) as db:
        blobs = [row[0][100:132] for row in db.execute("SELECT silhouettes FROM cycles WHERE walk_id = 1")]
    assert all(blob in store.read_bytes() for blob in blobs)
    records("backup", "before.bak")
    epoch = records("events")[0]["epoch"]
    for remove in (
        lambda: records("people", "remove", "person-01"),
        lambda: records("restore", "before.bak"),
        lambda: shutil.copy("before.bak", store),
    ):
        remove()
        assert names() == ["person-02", "person-03"]
        data = b"".join(path.read_bytes() for path in Path().glob("gaitid.db*"))
        assert b"person-01" not in data and not any(blob in data for blob in blobs)
    with closing(Keeper(store)) as keeper:
        assert keeper.journal.epoch() != epoch
    assert "erased" in records("events", "--audit")[-1]["action"]


def test_an_enrolment_expires(site):
    records(
        "enroll",
        "guest",
        site / "enroll/person-01/walk-1/thermal.mp4",
        "--expires",
        "1h",
        "--basis",
        "form 12",
    )
    assert records("people", "show", "guest")[0]["basis"] == "form 12"
    with closing(sqlite3.connect("gaitid.db")) as db, db:
        db.execute("UPDATE people SET expires_s = expires_s - 3601")
    assert names() == [] and b"guest" not in Path("gaitid.db").read_bytes()


def test_queries_and_a_name_that_is_a_formula(store):
    records("people", "rename", "person-01", "=1+1")
    rows = list(csv.DictReader(io.StringIO(gaitid("events", "--csv", "--person", "=1+1").stdout)))
    assert rows and {row["person"] for row in rows} == {"'=1+1"}
    records("people", "rename", "=1+1", quoted := 'O\'Brien, "李雷" %s')
    assert quoted in {row["person"] for row in csv.DictReader(io.StringIO(gaitid("events", "--csv").stdout))}
    everything = records("events")
    assert (
        records("events", "--last", 2)
        == everything[-2:]
        == records("events", "--since", everything[-3]["seq"])
    )
    assert records("events", "--to", "2001-01-01") == []


def test_old_events_are_purged_and_the_sequence_goes_on(store):
    with closing(Keeper(store)) as keeper:
        latest = keeper.journal.since(0)["latest"]
        keeper.enforce(retention_s=0)
        keeper.record([an_event()])
        assert [event["seq"] for _, event in keeper.journal.since(0)["events"]] == [latest + 1]


def test_events_wait_out_a_full_disk(store):
    with closing(Keeper(store)) as keeper:
        latest = keeper.journal.since(0)["latest"]
        keeper._db.execute("PRAGMA max_page_count = 1")
        keeper.record([an_event("person-02") for _ in range(500)])
        assert "full" in keeper.trouble and not keeper.journalled
        keeper._db.execute("PRAGMA max_page_count = 1000000")
        keeper.record([])
        assert not keeper.trouble and [each.seq for each in keeper.journalled] == list(
            range(latest + 1, latest + 501)
        )


def test_a_late_event_cannot_bring_back_a_name(store):
    with closing(Keeper(store)) as keeper:
        keeper.handle(Remove("test", "person-01"))
        keeper.handle(Rename("test", "person-02", "other"))
        keeper.record([an_event("person-01")])
    assert b"person-01" not in store.read_bytes()


def test_a_damaged_store_is_left_alone(store):
    damaged = bytearray(store.read_bytes())
    damaged[8192:40000] = b"\xff" * (40000 - 8192)
    store.write_bytes(damaged)
    assert_refused(gaitid("people", "remove", "person-01"), "damaged")
    assert store.read_bytes() == damaged


def test_an_older_store_is_backed_up_then_migrated(store, monkeypatch):
    monkeypatch.setitem(
        storage.MIGRATIONS, storage.FORMAT_VERSION, "ALTER TABLE people ADD COLUMN added_later TEXT"
    )
    monkeypatch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
    with closing(storage.open_store(store, write=True)) as db:
        assert db.execute("SELECT count(*) FROM people WHERE added_later IS NULL").fetchone() == (3,)
    (backup,) = Path().glob("*.backup")
    assert len(records("people", "list", "--store", backup)) == 3


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("stores/*.sql")), ids=lambda path: path.stem
)
def test_every_released_format_opens_whole(dump):
    with closing(sqlite3.connect("gaitid.db")) as db:
        db.executescript(dump.read_text())
    held = records("people", "export", "simulated")[0]
    assert [(len(walk["cycles"]) > 0, len(walk["strides"]) > 0) for walk in held["walks"]] == [
        (True, False),
        (False, True),
    ]
