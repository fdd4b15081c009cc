import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import frames_of, gaitid, records
from tests.harness import assert_refused


def answers(recording):
    return sorted(event["person"] or event["verdict"] for event in records("identify", recording))


def test_identify_names_the_enrolled_and_not_the_stranger(site, store):
    assert answers(site / "lobby/thermal.mp4") == ["person-01", "person-02", "person-03", "unknown"]


@pytest.mark.long
def test_rename_and_remove(site, store):
    records("people", "rename", "person-01", "李雷 O'Brien")
    first, *others = records("people", "show", "person-02")
    records("people", "remove", "person-02", "--walk", first["walk"])
    records("--store", store, "people", "remove", "person-03")
    assert records("people", "show", "person-02") == others
    assert answers(site / "lobby/thermal.mp4") == ["person-02", "unknown", "unknown", "李雷 O'Brien"]
    assert_refused(gaitid("people", "rename", "person-02", "李雷 o'brien"), "already called")
    assert_refused(gaitid("people", "show", "person-03"), "nobody called")


def test_a_walk_is_enrolled_once_and_under_one_name(site, store):
    walk = site / "enroll/person-01/walk-1/thermal.mp4"
    assert records("enroll", "person-01", walk)[0]["added"] == 0
    assert_refused(gaitid("enroll", "other", walk), "already enrolled as person-01")
    assert len(records("people", "list")) == 3


def test_a_recording_of_two_people_is_refused(site):
    assert_refused(gaitid("enroll", "somebody", site / "lobby/thermal.mp4"), "two people")


def test_doubles_in_view_together_do_not_share_a_name(site, store):
    frames = np.array(frames_of(site / "enroll/person-01/walk-1/thermal.mp4"))
    np.save("twins.npy", np.concatenate([frames, frames], axis=2))
    assert sorted(event["named"] for event in records("identify", "twins.npy")) == [[], ["person-01"]]


def test_the_store_is_owner_only(site):
    assert (site / "gaitid.db").stat().st_mode & 0o077 == 0


def test_a_newer_or_foreign_store_is_refused_untouched(store):
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 99")
    Path("notes.db").write_text("my notes " * 100)
    for path, cause in ((store, "newer"), (Path("notes.db"), "not a database")):
        before = path.read_bytes()
        assert_refused(gaitid("people", "remove", "person-01", "--store", path), cause)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [["enroll"], ["enroll", "a\nb", "x.mp4"], ["identify"], ["run"], ["nonsense"], ["watch", "--nope"]],
)
def test_bad_usage_is_one_line(arguments):
    assert_refused(gaitid(*arguments))
