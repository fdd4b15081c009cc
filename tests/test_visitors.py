"""Overlapping cameras, visitors, what a lesson covers, and what two cameras teach."""

import itertools
import math
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.common import gaitid, records
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import Position, SourceEnd, TimeMark, TrackEnd, TrackStart
from gaitid.workers.bus.requests import Enroll, Enrolment, Forget, ListGroups, Remove, Teach, Undo, Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.core import Core
from gaitid.workers.identification.decision import visitors
from gaitid.workers.identification.decision.direction import direction_of
from gaitid.workers.identification.decision.embedding import EmbeddedCycle
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.identification.settings import EventSettings, ReviewSettings, Settings, ZoneSettings
from gaitid.workers.identification.stored_gallery import stored_site
from gaitid.workers.matching.learning import pooled
from gaitid.workers.matching.outfits import Outfits
from gaitid.workers.matching.pairs import Agreement, PairStatistics, agreement_key, pool_key, side_by_side
from gaitid.workers.matching.same_walker import odds_by_gallery
from gaitid.workers.matching.settings import MatchSettings
from tests.harness import assert_refused
from tests.walks import COAT, MODEL, cycle, described, enrol, gallery_of, record

PEOPLE = {f"p{number}": number for number in range(8)}
STRANGER, ANOTHER = 31, 30
VIEWS_DEG = {"door": 90, "side": 60, "stairs": 120}
CAMERAS = {
    "door": CameraSettings(source="a", zone="hall", directions={"out": "left", "in": "right"}),
    "side": CameraSettings(source="b", zone="hall"),
    "stairs": CameraSettings(source="c", zone="landing"),
}
PASS_S, CYCLES = 3.0, 3


class Site(Core):
    def __init__(self, overlap=True, keep=None):
        zones = {"hall": ZoneSettings(overlap=overlap, leads_to={"landing": "20s"})}
        sections = MatchSettings(), EventSettings(), ReviewSettings(keep=keep)
        self.published, self.now_s, self._tracks = [], time.time() - 3600, itertools.count(1)
        settings = Settings(Path("gaitid.db"), CAMERAS, *sections, 1.0, [], zones)
        super().__init__(settings, lambda _, message: self.published.append(message))
        self.start_watching()

    def walk(self, *seen, after_s=5.0):
        """Each is a camera, a person and a walk's number, all at once. Returns the `end` events."""
        start_s, first = self.now_s + after_s, len(self.published)
        self.now_s, messages, tracks = start_s + PASS_S, [], {name: [] for name in CAMERAS}
        for camera, person, number in seen:
            tracks[camera].append(track := next(self._tracks))
            own = replace(cycle(person, number, VIEWS_DEG[camera]), camera=camera, track=track)
            own.scene, times_s = f"{camera} 320x240", self.now_s - 0.5 - own.period_s * np.arange(CYCLES) / 2
            messages += [
                TrackStart(camera, start_s, track),
                *(replace(own, time_s=t) for t in times_s.tolist()),
            ]
            messages.append(TrackEnd(camera, self.now_s, track, ""))
        for time_s, (camera, own) in itertools.product(
            np.arange(0.1, PASS_S + 1, 0.4).tolist(), tracks.items()
        ):
            places = [Position(each, (0, 0, 1, 1), True) for each in own if time_s < PASS_S]
            messages.append(TimeMark(camera, start_s + time_s, places))
        self.observe(sorted(messages, key=lambda each: each.time_s))
        self.poll()
        return [
            each for each in self.published[first:] if isinstance(each, IdentityEvent) and each.phase == "end"
        ]

    def lessons(self):
        with self.store.transaction() as tables:
            return {each.track: each.person for each in tables.lessons.everything()}


@pytest.fixture
def site():
    enrol(PEOPLE)
    with closing(Site(keep="1h")) as site:
        yield site


def test_two_cameras_give_one_walker_for_one_person_and_two_for_two(site):
    for person in (0, 1, STRANGER):
        (end,) = site.walk(("door", person, 3), ("side", person, 3))
        assert end.cameras == ["door", "side"] and end.person == (
            None if person == STRANGER else f"p{person}"
        )
    for one, other in ((2, 3), (4, STRANGER + 1), (STRANGER + 2, 5)):
        assert sorted(end.cameras for end in site.walk(("door", one, 3), ("side", other, 3))) == [
            ["door"],
            ["side"],
        ]


def test_two_people_in_both_cameras_are_each_joined_to_themselves(site):
    ends = site.walk(("door", 0, 3), ("door", 1, 3), ("side", 1, 3), ("side", 0, 3))
    assert sorted((end.person, len(end.cameras)) for end in ends) == [("p0", 2), ("p1", 2)]


def test_without_overlap_cameras_stay_apart_and_health_suggests_it():
    enrol(PEOPLE)
    with closing(Site(overlap=False)) as site:
        for person in range(8):
            site.beat()
            assert person > 4 or not site.health.snapshot["notices"]
            assert len(site.walk(("door", person, 3), ("side", person, 3))) == 2
        site.beat()
        assert "zones.hall.overlap" in site.health.snapshot["notices"]["zone hall"]


def test_passes_in_one_outfit_share_a_visitor_and_people_seen_together_never_do(site):
    first, other, again = (
        site.walk(("door", n, number))[0] for n, number in ((STRANGER, 0), (ANOTHER, 0), (STRANGER, 1))
    )
    assert first.visitor == again.visitor != other.visitor and first.direction == "out"
    twins = site.walk(("door", STRANGER, 2), ("door", STRANGER, 3))
    assert [each.visitor for each in twins].count(first.visitor) == 1
    assert site.walk(("door", STRANGER, 4), after_s=11 * 3600)[0].visitor != first.visitor


def test_a_walker_is_followed_to_the_next_zone_only_in_time_and_only_if_nobody_else_fits(site):
    (left,), (came,) = site.walk(("door", STRANGER, 0)), site.walk(("stairs", STRANGER, 1))
    assert came.visitor == left.visitor
    (left,), (late,) = site.walk(("door", ANOTHER, 0)), site.walk(("stairs", ANOTHER, 1), after_s=25)
    assert late.visitor != left.visitor
    twins, (came,) = site.walk(("door", 32, 0), ("door", 32, 0)), site.walk(("stairs", 32, 1))
    assert came.visitor not in {each.visitor for each in twins}


def test_a_wrong_link_hands_over_no_name_and_breaks(site, monkeypatch):
    monkeypatch.setattr(visitors, "_WRONG_PAIR_RATE", 0.999)
    monkeypatch.setattr(visitors, "_WRONG_LINK_RATE", 1000)
    for person in range(4):
        (resident,), (stranger,) = site.walk(("door", person, 3)), site.walk(("door", STRANGER + person, 0))
        assert resident.person == f"p{person}" and not stranger.named and stranger.visitor != resident.visitor


def test_a_stranger_who_passes_fifty_times_is_never_named(site):
    ends = [site.walk(("door", STRANGER, number % 10))[0] for number in range(50)]
    assert not any(end.named for end in ends) and len({end.visitor for end in ends}) == 1


def test_a_lesson_covers_earlier_and_later_cameras_and_one_undo_takes_all_back(site):
    (door,), (stairs,) = site.walk(("door", STRANGER, 0)), site.walk(("stairs", STRANGER, 1))
    (group,) = site.ask(ListGroups(0, 10)).groups
    assert {each.track for each in group.walks} == {door.track, stairs.track}
    site.ask(Teach("operator", [stairs.track], "new", is_new=True))
    (both,) = site.walk(("door", STRANGER, 2), ("side", STRANGER, 2))
    assert site.lessons() == dict.fromkeys((door.track, stairs.track, both.track), "new")
    assert len(site.ask(Undo("operator", [door.track[:6], both.track])).lessons) == 3 and not site.lessons()
    site.walk(("stairs", STRANGER, 3))
    assert not site.lessons()


def test_a_name_that_it_gave_itself_teaches_nothing(site):
    assert site.walk(("door", 0, 3))[0].person == "p0"
    site.walk(("stairs", 0, 4))
    assert not site.lessons()


def test_a_live_enrolment_covers_the_next_camera(site):
    site.walk(("door", STRANGER, 0))
    taken = Walk("door", [replace(cycle(STRANGER, 0), time_s=site.now_s - 0.5)])
    site.ask(Enroll("operator", [Enrolment("new", [taken])]))
    (stairs,) = site.walk(("stairs", STRANGER, 1))
    assert site.lessons() == {stairs.track: "new"}


def test_removal_leaves_no_visitor_id_that_ties_their_passes_together(site):
    own = [site.walk(each)[0] for each in (("door", 0, 3), ("stairs", 0, 4), ("door", 0, 5))]
    other = [site.walk(("door", STRANGER, number))[0] for number in (0, 1)]
    assert len({each.visitor for each in own}) == 1
    site.ask(Remove("operator", own[0].person_id))
    after = site.walk(("door", 0, 6))[0]
    ids = {each["track"]: each["visitor"] for each in records("events", "--phase", "end")}
    assert len({own[0].visitor, *(ids[each.track] for each in (*own, after))}) == 5
    assert {ids[each.track] for each in other} == {other[0].visitor}
    files = [each for each in Path().glob("gaitid.db*") if each.is_file()]
    assert own[0].visitor.encode() not in b"".join(each.read_bytes() for each in files)


def test_the_visitors_command_and_presence():
    enrol(PEOPLE)
    Path("config.yaml").write_text("cameras: {door: {source: a.mp4, zone: hall, directions: {out: left}}}")
    with closing(Site()) as site:
        first, *_ = (site.walk(each)[0] for each in (("door", 0, 3), ("stairs", 0, 4), ("door", 1, 3)))
    latest, earlier = records("visitors", "--from", "2h")
    assert (latest["person"], earlier["person"], earlier["visitor"]) == ("p1", "p0", first.visitor)
    route = records("visitors", first.visitor[:6].upper())
    assert [(each["zone"], each["direction"]) for each in route] == [("hall", "out"), ("landing", None)]
    assert "hall > landing" in gaitid("visitors", "--from", "2h").stdout
    statuses = {each["person"]: each["status"] for each in records("presence")}
    assert (statuses["p1"], statuses["p2"]) == ("left", None)
    assert_refused(gaitid("visitors", "abcdef"), "no visitor")
    assert_refused(gaitid("visitors", "%"), "is not a visitor")


def test_passes_are_linked_within_a_recording_and_not_between_files():
    enrol(PEOPLE)
    paths = record("a.npy", [(STRANGER, 0), (ANOTHER, 0), (STRANGER, 1)]), record("b.npy", [(STRANGER, 2)])
    ids = [each["visitor"] for each in records("identify", *paths, "--kind", "silhouettes", "--fps", 18)]
    assert len(ids) == 4 and ids[0] == ids[2] and len(set(ids)) == 3


def test_the_oldest_visitors_give_way(site, monkeypatch):
    monkeypatch.setattr(visitors, "MAX_VISITORS", 2)
    ids = [site.walk(("door", person, number))[0].visitor for number in (0, 1) for person in (30, 31, 32)]
    assert len(set(ids)) == 6 and len(site.recognition.identifier.visitors) == 2


@pytest.mark.long
def test_what_two_cameras_teach_is_pooled_stored_and_forgotten(site):
    def stored():
        site.beat()
        with site.store.transaction() as tables:
            return stored_site(tables.pools, MODEL).pairs

    for person, number in itertools.product(range(40, 64), (0, COAT)):
        site.walk(("door", person, number), ("side", person, number))
        if person == 44:
            assert not stored().pools
    pairs = stored()
    assert pairs.transformation(("door 320x240", 90), ("side 320x240", 60)) and pairs.agreements
    assert all(2 * len(each.spread) <= 48 for each in pairs.pools.values())
    site.ask(Forget("operator", "side"))
    assert not stored().pools and not stored().agreements
    with closing(sqlite3.connect("gaitid.db")) as db:
        assert not db.execute("SELECT scene FROM pools WHERE scene LIKE '%side%'").fetchall()


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_transformation_foretells_the_other_view(is_reversed):
    rng = np.random.default_rng(0)
    traits, mixes = rng.normal(size=(120, 6)), rng.normal(size=(2, 6, 64))
    views, places = (traits @ mixes + [[[0]], [[3]]]).astype(np.float32), [("a 1x1", 30), ("b 1x1", 90)]
    pairs = PairStatistics()
    pairs.put(
        pooled(pool_key(*places), [side_by_side(*each)[None] for each in zip(*views[:, :100], strict=True)])
    )
    order = slice(None, None, -1 if is_reversed else 1)
    transformation, (source, target) = pairs.transformation(*places[order]), views[order, 100:]
    target = target - transformation.target_mean
    before, after = source - transformation.source_mean - target, transformation.applied(source) - target
    assert np.sum(after**2) < 0.5 * np.sum(before**2)


@given(st.floats(0, 0.85))
def test_the_correlation_of_two_cameras_is_learnt(correlation):
    rng, pairs, sums = np.random.default_rng(0), PairStatistics(), Agreement()
    for some, noise in rng.normal(size=(300, 2, 19)):
        sums = sums.including(some, correlation * some + math.sqrt(1 - correlation**2) * noise)
    pairs.agreements[agreement_key("b", "a")] = sums
    assert pairs.correlation(("a", "b"), (90, 30)) == pytest.approx(correlation + 0.12, abs=0.05)


@given(st.floats(2.5, 9), st.floats(2.5, 9))
def test_resembling_one_person_speaks_for_one_walker_and_resembling_two_against(one, other):
    assert odds_by_gallery({"a": one}, {"a": other}, 20) > 0 > odds_by_gallery({"a": one}, {"b": other}, 20)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_outfits_hold_just_what_was_put_and_not_removed(steps):
    outfits, held = Outfits(), set()
    for key, is_put in steps:
        if is_put:
            outfits.put(key, np.full(16, key + 1, np.float32), 90)
            held.add(key)
        elif key in held:
            outfits.remove(key)
            held.remove(key)
    assert {each[0] - 1 for each in outfits._points if each.any()} == held and len(outfits) == len(held)


@pytest.mark.parametrize(
    ("last_box", "name"),
    [
        ((0, 50, 20, 110), "out"),
        ((200, 50, 220, 110), None),
        ((90, 50, 130, 170), "in"),
        ((102, 50, 122, 110), None),
    ],
)
def test_a_walker_who_gave_no_cycle_has_a_direction_too(last_box, name):
    camera = CameraSettings(source="a", directions={"out": "left", "in": "toward"})
    assert direction_of(Track("a", camera, 0, 1, boxes=((100, 50, 120, 110), last_box))) == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zones:\n  hal: {overlap: true}", "no camera is in the zone hal"),
        ("zones:\n  hall: {leads_to: {exit: 30s}}", "no camera is in the zone exit"),
        ("zones:\n  hall: {leads_to: {hall: 2h}}", "10 minutes at most"),
        ("  b: {source: b.mp4, directions: {in: left, out: left}}", "the same way"),
    ],
)
def test_zones_and_directions_that_cannot_work_are_refused(text, cause):
    Path("config.yaml").write_text(f"cameras:\n  a: {{source: a.mp4, zone: hall}}\n{text}\n")
    assert_refused(gaitid("people", "list"), cause)


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 8), st.integers(0, 6)), max_size=12
    )
)
def test_every_walker_begins_and_ends_once_however_their_tracks_interleave(tracks):
    cameras = {str(number): CameraSettings(source="a") for number in range(10)}
    identifier = Identifier(gallery_of(range(2), [0]), cameras, zones={"default": ZoneSettings(overlap=True)})
    messages = [SourceEnd(camera, 20.0) for camera in cameras]
    for number, (camera, person, start, cycles) in enumerate(tracks):
        name, times_s = str(camera), (start + np.arange(cycles + 2)) / 2
        messages += [TrackStart(name, times_s[0], number), TrackEnd(name, times_s[-1], number, "")]
        for time_s in times_s[1:-1]:
            messages.append(TimeMark(name, time_s, [Position(number, (0, 0, 1, 1), True)]))
            messages.append(EmbeddedCycle(name, time_s, number, described(person, 1)[0]))
    phases = defaultdict(list)
    for message in sorted(messages, key=lambda each: each.time_s):
        for event in identifier.process(message):
            phases[event.track].append(event.phase)
    assert all(each == ["new", *["update"] * (len(each) - 2), "end"] for each in phases.values())
    assert bool(phases) == bool(tracks) and not identifier.in_view()


@pytest.mark.long
def test_the_month_protocol_counts_each_day():
    first, second = records("evaluate", "month", "--days", 2)
    assert (first["day"], second["day"], first["passes"]) == (1, 2, 80)
    assert first["named"] > 40 and first["lessons"] > 0
    assert first["misnamed"] == second["misnamed"] == first["wrong_lessons"] == 0
