"""Lessons, review and claims, on a real store."""

import os
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.common import gaitid, records
from gaitid.service.lab.evaluation.door import CAMERA, ZONE, Door
from gaitid.workers.bus.messages import TrackStart
from gaitid.workers.bus.requests import ListGroups, Refused, Remove, Rename, Sighting, Teach, Undo, Unmatched
from gaitid.workers.common.errors import OtherWalker, Outdated, WouldRemovePerson
from gaitid.workers.identification.settings import ReviewSettings
from gaitid.workers.identification.teaching import teacher
from gaitid.workers.matching.redundancy import most_redundant
from gaitid.workers.matching.templates import HeadTemplate, Probe
from gaitid.workers.store.queries import export_person
from gaitid.workers.store.visits import last_seen
from tests.events import id_of
from tests.harness import assert_refused, names
from tests.walks import BAG, COAT, PLAIN, cycle, described, enrol

PEOPLE = {f"p{number}": number for number in range(6)}
STRANGER = 30


def opened(**review):
    enrol(PEOPLE)
    return Door(Path("gaitid.db"), ReviewSettings(**review))


@pytest.fixture
def door():
    door = opened(keep="1h")
    with closing(door):
        yield door


def walk(door, person, number, ago_s=0.0):
    return door.walk([cycle(person, number)], ago_s)


def claimed(door, name, ago_s):
    return door.ask(Sighting("badge", name, ZONE, time.time() - ago_s, 1.0))


def unnamed_in_a_coat(door):
    """The name of somebody whom a coat hides, and such a walk."""
    ends = {name: walk(door, person, COAT) for name, person in PEOPLE.items()}
    return next((name, end) for name, end in ends.items() if end.verdict == "unknown")


def test_a_taught_coat_is_named_until_the_lesson_is_taken_back(door):
    name, end = unnamed_in_a_coat(door)
    assert door.ask(Teach("operator", [end.track[:6]], name, is_sure=True)).lessons[0].walks == 1
    assert door.ask(Teach("operator", [end.track], name, is_sure=True)).lessons[0].walks == 0
    with door.store.transaction() as tables:
        assert {each.person: each.time_s for each in last_seen(tables)}[name] == end.time
        assert tables.journal.end_of(end.track).verdict == "unknown"
        topic, correction = tables.journal.since(0)["events"][-1]
    assert (topic, correction["change"], correction["track"], correction["person"]) == (
        "lesson",
        "is",
        end.track,
        name,
    )
    assert walk(door, PEOPLE[name], COAT).person == name
    door.ask(Undo("operator", [end.track]))
    assert walk(door, PEOPLE[name], COAT).person is None
    with door.store.transaction() as tables:
        actions = [each["action"] for each in tables.audit.between(None, None) if each["by"] == "operator"]
    assert actions[0] == "taught a walk" and actions[-1] == "took a lesson back"


def test_somebody_marked_as_not_a_person_is_no_longer_named_but_the_person_is(door):
    door.ask(
        Teach("operator", [walk(door, STRANGER, number).track for number in (0, 2, 3)], "p0", is_sure=True)
    )
    misnamed = walk(door, STRANGER, 1)
    assert misnamed.person == "p0"
    door.ask(Teach("operator", [misnamed.track], "p0", is_not=True))
    again = walk(door, STRANGER, 1)
    assert (again.named, again.withheld) == ([], "corrected")
    assert walk(door, 0, 0).person == "p0"
    with door.store.transaction() as tables:
        assert (
            len(export_person(tables, tables.people.named("p0"))["walks"]) == 2 + 3
        )  # and not the counter-example


def test_a_lesson_against_the_evidence_needs_a_second_look_and_replaces_the_last(door):
    end = walk(door, 0, 0)
    refusal = door.ask(Teach("operator", [end.track], "p3"))
    assert isinstance(refusal.error, OtherWalker) and "p0" in refusal.cause
    door.ask(Teach("operator", [end.track], "newcomer", is_new=True, is_sure=True))
    door.ask(Teach("operator", [end.track], "p0"))
    assert len(door.recognition.identifier.gallery.current_people()) == len(PEOPLE)


def test_a_walker_in_view_is_told_of_under_a_new_name(door):
    door.observe([TrackStart(CAMERA, 0.0, 0), replace(cycle(0, 0), camera=CAMERA, track=0)])
    door.ask(Rename("operator", person_id := id_of("p0"), "renamed"))
    latest = door.published[-1]
    assert (latest.phase, latest.person, latest.named, latest.person_id) == (
        "update",
        "renamed",
        ["renamed"],
        person_id,
    )


def test_its_own_names_teach_it_nothing(door):
    assert [walk(door, 0, 0).person for _ in range(20)] == ["p0"] * 20
    with door.store.transaction() as tables:
        assert {each["walks"] for each in tables.people.listing()} == {len(PLAIN) - 1}


def test_a_claim_teaches_only_a_lone_walker_who_fits_with_review_off():
    door = opened()
    assert claimed(door, "p0", 50) == Unmatched("nobody", f"nobody walked through {ZONE} then")
    walk(door, 0, 0, ago_s=40), walk(door, STRANGER, 0, ago_s=39)
    assert claimed(door, "p0", 41).outcome == "several"
    follower = walk(door, 1, 0, ago_s=30)
    assert claimed(door, "p0", 31).lessons[0].kind == "waiting"
    walk(door, 0, 0, ago_s=20)
    assert claimed(door, "p0", 21).people[0].added == 1
    assert isinstance(claimed(door, "p0", 3600), Refused) and isinstance(claimed(door, "nobody", 21), Refused)
    assert walk(door, 1, 0).person == "p1" and not Path("gaitid.db.review").exists()
    door.ask(Undo("operator", [follower.track]))
    with closing(door), door.store.transaction() as tables:
        assert not tables.lessons.waiting()


def test_a_sighting_of_a_stranger_waits_unless_one_in_a_hundred_would_do_as_well(door):
    gallery = door.recognition.identifier.gallery
    pairs = [(name, stranger) for name in PEOPLE for stranger in range(STRANGER, STRANGER + 40)]
    z_scores = {pair: gallery.evidence_for(id_of(pair[0]), [Probe(described(pair[1], 0))]) for pair in pairs}
    name, stranger = next(pair for pair, z in z_scores.items() if 1.65 < z < 2.3)
    walk(door, stranger, 0, ago_s=20)
    assert claimed(door, name, 21).lessons[0].kind == "waiting"


def test_a_sighting_of_somebody_marked_as_not_that_person_is_never_added(door):
    taught = [walk(door, STRANGER, number, ago_s=50).track for number in (0, 2, 3)]
    door.ask(Teach("operator", taught, "p0", is_sure=True))
    door.ask(Teach("operator", [walk(door, STRANGER, 1, ago_s=40).track], "p0", is_not=True))
    assert claimed(door, "p0", 41).outcome == "unusable"
    walk(door, STRANGER, 1, ago_s=20)
    (lesson,) = claimed(door, "p0", 21).lessons
    assert lesson.kind == "waiting" and "marked as not" in lesson.doubt


def test_a_second_sighting_of_one_walker_has_an_outcome(door):
    walk(door, 0, 0, ago_s=20)
    assert [claimed(door, name, 21).lessons[0].kind for name in ("p0", "p0", "p1")] == ["is", "is", "waiting"]


def counter_examples(door):
    with door.store.transaction() as tables:
        return [row.name for row in tables.walks.templates("", of_others=True)]


def test_a_removed_person_is_nobodys_counter_example(door):
    own, other = (walk(door, person, 0).track for person in (1, STRANGER))
    door.ask(Teach("operator", [own, other], "p0", is_not=True))
    door.ask(Teach("operator", [own], "p1"))
    assert counter_examples(door) == ["p0", "p0"]
    door.ask(Remove("operator", id_of("p1")))
    assert counter_examples(door) == ["p0"]


def test_an_undo_by_id_takes_back_that_lesson_alone_and_removes_nobody_unasked(door):
    track = walk(door, STRANGER, 0).track
    door.ask(Teach("operator", [track], "p0", is_not=True))
    door.ask(Teach("operator", [track], "visitor", is_new=True))
    with door.store.transaction() as tables:
        marked, taught = tables.lessons.on_tracks([track])
    assert [each.person for each in door.ask(Undo("operator", [track], marked.uid, True)).lessons] == ["p0"]
    assert isinstance(door.ask(Undo("operator", [track], marked.uid)).error, Outdated)
    for request in (
        Undo("operator", [track], taught.uid, True),
        Remove("operator", id_of("visitor"), 14, True),
    ):
        assert isinstance(door.ask(request).error, WouldRemovePerson)
    assert door.ask(Undo("operator", [track], taught.uid)).lessons[0].removed_person


def test_unnamed_walks_are_grouped_by_walker(door):
    truth = {
        walk(door, person, number).track: person
        for number in PLAIN
        for person in range(STRANGER, STRANGER + 6)
    }
    groups = door.ask(ListGroups(0, 50)).groups
    assert all(len({truth[each.track] for each in group.walks}) == 1 for group in groups)
    assert len(groups[0].walks) == len(PLAIN) and len(groups) <= 10 and groups[0].suggestions
    door.ask(Teach("operator", [each.track for each in groups[0].walks], "visitor", is_new=True))
    assert door.ask(ListGroups(0, 50)).total == len(groups) - 1


def test_review_keeps_within_its_size_and_time_and_loses_whoever_is_removed(door):
    own, other = walk(door, 0, 0), walk(door, STRANGER, 0)
    taught = walk(door, 0, COAT)
    door.ask(Teach("operator", [taught.track], "p0", is_sure=True))
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path("gaitid.db.review").iterdir())
    door.ask(Remove("operator", id_of("p0")))
    assert os.listdir("gaitid.db.review") == [other.track]
    assert isinstance(door.ask(Teach("operator", [own.track], "p1", is_sure=True)), Refused)
    with door.store.transaction() as tables:
        assert "lesson" not in dict(tables.journal.since(0)["events"])
    door.recognition.review.settings = ReviewSettings(keep="1h", max_mb=0.02)
    latest = [walk(door, STRANGER, 0).track for _ in range(12)]
    assert latest[-1] in os.listdir("gaitid.db.review")
    assert sum(path.stat().st_size for path in Path("gaitid.db.review").iterdir()) < 0.02 * 2**20
    door.recognition.review.settings = ReviewSettings(keep="0s")
    door.recognition.tidy()
    assert not os.listdir("gaitid.db.review")


def test_at_the_cap_a_rare_outfit_outlasts_a_common_one(door, monkeypatch):
    monkeypatch.setattr(teacher, "MAX_TAUGHT_WALKS", 3)
    tracks = [walk(door, 0, number).track for number in (COAT, BAG, 3, 4, 5, 6)]
    for track in tracks:
        door.ask(Teach("operator", [track], "p0", is_sure=True))
    with door.store.transaction() as tables:
        kept = [each["track"] for each in tables.walks.listing(tables.people.named("p0"))]
    assert kept == [None, None, *tracks[:2], tracks[-1]]


@given(st.lists(st.integers(0, 5), min_size=2, max_size=12))
def test_dropping_twins_leaves_one_of_each(looks):
    templates = [
        {"head": HeadTemplate(np.array([100.0 * look + 0.01 * place]), 1, 0)}
        for place, look in enumerate(looks)
    ]
    dropped = most_redundant(templates, range(len(looks)), len(looks) - len(set(looks)))
    assert sorted(look for place, look in enumerate(looks) if place not in dropped) == sorted(set(looks))


@pytest.mark.long
def test_the_commands_with_no_service_running():
    door = opened(keep="1h")
    track = walk(door, STRANGER, 0).track
    door.close()
    Path("config.yaml").write_text("review: {keep: 1h}")
    assert [each["track"] for group in records("review") for each in group["walks"]] == [track]
    assert_refused(gaitid("teach", track, "visitor"), "nobody called visitor")
    assert records("teach", track[:6].upper(), "visitor", "--new")[0]["walks"] == 1
    assert records("people", "show", "visitor")[0]["strides"] == 1
    records("teach", "--undo", track)
    assert names() == list(PEOPLE)
    assert_refused(gaitid("teach", "--undo", "../x"), "not a track")
