"""The store's file: formats, a full disk, damage, and other programs and users."""

import csv
import io
import json
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from benchmarks.common import gaitid, records
from gaitid.workers.bus.requests import Remove, Rename
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.decision import announcer
from gaitid.workers.identification.health.state import Health
from gaitid.workers.store import database
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.files import copies_holding
from gaitid.workers.store.names import checked_name
from gaitid.workers.store.review_files import ReviewFile, ReviewFiles
from gaitid.workers.store.writer import Writer, create_if_new
from tests.events import an_event, id_of
from tests.harness import NOBODY, assert_refused, names, needs_root

DUMPS = sorted(Path(__file__).parent.glob("stores/*.sql"))

# Each one's walks, its note on them, and how many lessons it has.
HELD = {
    "format-1": (["silhouette", "head"], "top up", 0),
    "format-2": (["silhouette", "head", "silhouette"], None, 2),
}
KILLED_MIGRATION = """
import os, sys
from pathlib import Path
from gaitid.workers.store.writer import Writer
def die(event, details):
    if event == "sqlite3.connect" and "backup" in str(details[0]):
        os.kill(os.getpid(), 9)
sys.addaudithook(die)
Writer(Path("gaitid.db"))
"""
# Fails while another process has SQLite's lock on the shared memory.
TAKE_LOCK = "import fcntl; fcntl.lockf(open('gaitid.db-shm', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


def load_dump(dump, more_sql=""):
    with closing(sqlite3.connect("gaitid.db")) as db:
        db.executescript(dump.read_text() + more_sql)
    return Path("gaitid.db")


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
    assert [row["action"] for row in records("events", "--audit", "--last", 2)] == ["renamed"] * 2


def test_a_full_disk_takes_all_of_a_batch_or_none(store):
    with closing(Writer(store)) as writer:
        with writer.transaction() as tables:
            latest = tables.journal.position().seq
        events = [an_event("person-02") for _ in range(500)]
        tables.connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="full"):
            writer.record(events)
        tables.connection.execute("PRAGMA max_page_count = 1000000")
        writer.record(events)
    assert [event["seq"] for event in records("events", "--since", latest)] == list(
        range(latest + 1, latest + 501)
    )


def test_a_late_event_cannot_bring_back_a_name(store):
    with closing(Writer(store)) as writer:
        late = an_event("person-01")
        writer.change(Remove("test", late.person))
        (published,) = writer.record([late])
    assert (published.verdict, published.person, published.person_id) == ("unknown", None, None)


def test_a_damaged_store_is_left_alone(store):
    damaged = bytearray(store.read_bytes())
    damaged[8192:40000] = b"\xff" * (40000 - 8192)
    store.write_bytes(damaged)
    assert_refused(gaitid("people", "remove", "person-01"), "damaged")
    assert store.read_bytes() == damaged


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_every_released_format_is_read_untouched_then_migrated_whole(dump):
    before = (store := load_dump(dump)).read_bytes()
    held = records("people", "export", "simulated")[0]
    sensors = ["silhouette" if walk["cycles"] else "head" for walk in held["walks"]]
    assert (sensors, held["note"], len(held["lessons"])) == HELD[dump.stem]
    assert store.read_bytes() == before
    Writer(store).close()
    assert records("people", "export", "simulated")[0] == held
    (backup,) = Path().glob("*.backup")
    assert names("--store", backup) == ["simulated"]

    def columns(path):
        query = "SELECT s.name, c.name, c.type FROM sqlite_master s LEFT JOIN pragma_table_info(s.name) c"
        with closing(sqlite3.connect(path)) as db:
            return database.format_of(db), set(db.execute(query))

    create_if_new(Path("fresh.db"))
    assert columns(store) == columns("fresh.db")


def test_a_killed_migration_leaves_nothing_that_passes_for_a_backup():
    store = load_dump(DUMPS[0])
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION]).returncode == -9
    assert not list(Path().glob("*.backup"))
    Writer(store).close()
    (backup,) = Path().glob("*.backup*")
    assert names("--store", backup) == ["simulated"]


def test_a_review_file_that_a_full_disk_cuts_short_is_not_left(store):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(StoreError):
            ReviewFiles(store).put(ReviewFile("abcdef", "z", 0.0, 0.0, bytes(20_000), None))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not ReviewFiles(store).tracks()


def test_looking_for_copies_keeps_the_locks_on_the_store(store):
    with closing(Writer(store)):
        assert list(copies_holding(store, ["some id"])) == []
        assert (
            b"BlockingIOError"
            in subprocess.run([sys.executable, "-c", TAKE_LOCK], capture_output=True).stderr
        )


@pytest.mark.parametrize("name", ["\u00a0", " \u3000\u2003", "\u200d", "\u3164", "\u0301"], ids=ascii)
def test_a_name_that_cannot_be_seen_is_refused(name):
    with pytest.raises(InputError):
        checked_name(name)
    assert checked_name("\u00a0Ann\u00a0Lee\u3000") == "Ann\u00a0Lee"


def test_a_rename_carries_the_new_name_to_whoever_catches_up(store):
    with closing(Writer(store)) as writer:
        (notice,) = writer.change(Rename("test", id_of("person-01"), "other")).notices
        with writer.transaction() as tables:
            assert tables.journal.since(notice.seq - 1)["events"][0][1]["person"] == "other"


def test_migration_keeps_the_names_in_events():
    event = msgspec.to_builtins(an_event()) | {"verdict": "identified", "person": "simulated", "seq": 900}
    event |= {"named": ["simulated"], "candidates": [{"person": "simulated", "score": 0.99871}]}
    row = f"(900, 0, 'identity.z', 0, 'z', 't', 'end', 'identified', 'simulated', 0.9, '{json.dumps(event)}')"
    store = load_dump(DUMPS[1], f"INSERT INTO events VALUES {row}; INSERT INTO mentions VALUES (1, 900);")
    Writer(store).close()
    assert records("events", "--person", "simulated", "--last", 1) == [event]
    records("people", "rename", "simulated", "other")
    assert records("events", "--last", 1)[0]["candidates"] == [{"person": "other", "score": 0.99871}]


def test_migration_mends_the_events_of_people_who_were_removed_before():
    body = '{"verdict":"unknown","person":null,"score":null,"evidence":{"head":{"score":0.999}}}'
    row = f"(1, 0, 'identity.z', 0, 'z', 't', 'end', 'identified', NULL, 0.999, '{body}')"
    load_dump(DUMPS[0], f"INSERT INTO events VALUES {row};")
    (event,) = records("events", "--verdict", "unknown")
    assert event["score"] == event["evidence"]["head"]["score"] < 0.5


def test_a_removal_while_another_program_reads_takes_effect_and_is_wiped_later(store):
    Writer(store).close()
    others = records("people", "show", "person-01")
    others.remove(first := next(walk for walk in others if walk["cycles"]))
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN")
        (blob,) = other.execute(
            "SELECT silhouettes FROM cycles WHERE walk_id = ?", (first["walk"],)
        ).fetchone()
        (result,) = records("people", "remove", "person-01", "--walk", first["walk"])
        assert not result["wiped"] and records("people", "show", "person-01") == others
    records("people", "renew", "person-02", "never")
    assert not any(blob[100:132] in path.read_bytes() for path in Path().glob("gaitid.db*"))


@needs_root
def test_root_leaves_every_file_to_the_stores_owner(store):
    for path in Path().glob("gaitid.db*"):
        os.chown(path, NOBODY, NOBODY)
    for command in (
        "backup gaitid.db.bak",
        "people remove person-01",
        "people renew person-02 1d",
        "restore gaitid.db.bak",
    ):
        records(*command.split())
    owners = {path.name: path.stat().st_uid for path in Path().iterdir()}
    assert "gaitid.db.erased" in owners and set(owners.values()) == {NOBODY}


def test_no_event_is_dropped_however_many_wait(store, monkeypatch):
    monkeypatch.setattr(announcer, "MAX_WAITING_EVENTS", 10)
    events = [an_event() for _ in range(30)]
    with closing(Writer(store)) as writer:
        backlog = announcer.Announcer(writer, lambda *_: None, Health(), with_candidates=False)
        store.rename("moved.db")
        backlog.announce(events)
        assert backlog.is_full
        Path("moved.db").rename(store)
        backlog.flush()
    assert [each["track"] for each in records("events", "--last", 30)] == [each.track for each in events]
