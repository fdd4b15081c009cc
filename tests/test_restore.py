"""Backups, and putting one in the store's place."""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.common import GAITID, gaitid, records
from gaitid.service.lab.evaluation.door import Door
from gaitid.workers.bus.requests import Rename, Renew, Teach
from gaitid.workers.identification.settings import ReviewSettings
from gaitid.workers.store.writer import Writer
from tests.events import an_event, id_of, log_line
from tests.harness import assert_refused, names
from tests.walks import cycle, enrol

# Dies just before the given one of its steps that name, rename or delete a file.
KILLED_RESTORE = """
import itertools, os, sys
from pathlib import Path
from gaitid.workers.store.backup import restore
steps = itertools.count(1)
def die(event, _):
    if event in ("os.rename", "os.link", "os.remove") and next(steps) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
sys.addaudithook(die)
restore(Path("older.bak"), Path("gaitid.db"), {}, "test")
"""


def expiries():
    return {person["person"]: person["expires"] for person in records("people", "list")}


def test_the_latest_expiry_outlasts_any_restore(store):
    with closing(Writer(store)) as writer:
        writer.change(Renew("test", id_of("person-01"), time.time() - 1))
    records("backup", "older.bak")
    for person, expiry in (("person-01", "90d"), ("person-02", "1d")):
        records("people", "renew", person, expiry)
    latest = expiries()
    records("backup", "newer.bak")
    records("restore", "older.bak")
    assert expiries() == latest
    for path in Path().glob("gaitid.db*"):  # as on another machine
        path.unlink()
    records("restore", "older.bak")
    with closing(Writer(store)) as writer:
        assert [person.former_name for person in writer.erase_expired(time.time()).changed.people] == [
            "person-01"
        ]
    records("restore", "newer.bak")
    assert expiries() == latest


@pytest.mark.long
def test_a_restore_that_is_killed_leaves_the_old_store_and_no_stray_copy(store):
    records("backup", "older.bak")
    records("people", "rename", "person-03", "renamed")
    files, step = set(Path().iterdir()), 1
    while subprocess.run([sys.executable, "-c", KILLED_RESTORE, str(step)]).returncode:
        assert names()[-1] == "renamed"
        Writer(store).close()
        assert set(Path().iterdir()) == files
        step += 1
    (aside,) = set(Path().iterdir()) - files
    assert step > 2 and names()[-1] == "person-03" and names("--store", aside)[-1] == "renamed"


@pytest.mark.parametrize("by_command", [True, False])
def test_a_restore_leaves_nothing_of_those_whom_it_drops_or_renames(by_command):
    enrol({"old name": 0, "stays": 1})
    Path("config.yaml").write_text("review: {keep: 1h}\nlog: {file: own.log}")
    records("backup", "older.bak")
    door = Door(Path("gaitid.db"), ReviewSettings(keep="1h"))
    with closing(door):
        door.ask(Rename("test", id_of("old name"), "new name"))
        door.walk([cycle(0, 0)])
        door.ask(Teach("test", [door.walk([cycle(30, 0)]).track], "visitor", is_new=True))
    Path("own.log").write_text("".join(map(log_line, ["new name", "visitor", "stays"])))
    if by_command:
        (said,) = records("restore", "older.bak")
        assert (said["dropped"], said["renamed"]) == (["visitor"], {"new name": "old name"})
    else:
        shutil.copy("older.bak", "gaitid.db")
    records("people", "remove", "old name")
    assert Path("own.log").read_text() == "".join(map(log_line, [None, None, "stays"]))
    assert not any(Path("gaitid.db.review").iterdir())


@pytest.mark.parametrize("kind", ["is", "not"])
def test_an_undone_lesson_stays_undone(kind):
    enrol({"resident": 0})
    door = Door(Path("gaitid.db"), ReviewSettings())
    with closing(door):
        track = door.walk([cycle(30, 0)]).track
        door.ask(Teach("test", [track], "resident", is_not=kind == "not", is_sure=True))
    records("backup", "older.bak")
    records("teach", "--undo", track)
    records("restore", "older.bak")
    assert records("presence")[0]["last_seen"] is None
    assert records("people", "export", "resident")[0]["lessons"] == []


@pytest.mark.parametrize(
    "lose", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["deleted", "emptied"]
)
def test_a_store_that_has_gone_missing_is_an_error(store, lose):
    records("backup", "older.bak")
    records("people", "renew", "person-01", "never")
    lose(store)
    Path("config.yaml").write_text("cameras: {a: {source: /dev/video99}}")
    for command in ("run", "people list", "people remove person-01"):
        assert_refused(gaitid(*command.split()), "missing")
    records("restore", "older.bak")
    assert len(names()) == 3


@pytest.mark.parametrize("by_command", [True, False])
def test_watch_says_that_the_journal_was_restored_and_goes_on(site, store, start_service, by_command):
    records("backup", "older.bak")
    with closing(Writer(store)) as writer:
        writer.record(lost := [an_event() for _ in range(5000)])
    records("restore", "older.bak") if by_command else shutil.copy("older.bak", store)
    start_service({"a": {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True}})
    command = [*GAITID, "watch", "--since", str(lost[-1].seq)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
        lines = (line for line in watch.stdout if "no heartbeat" not in line)
        said, event = next(lines), next(lines)
        watch.terminate()
    assert "new epoch" in said and "walker in view" in event
