"""Each camera's own mean and impostor scores, teaching at a second camera, and the accuracy report."""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.common import gaitid, records
from gaitid.service.lab.evaluation.door import ZONE, Door
from gaitid.service.operations.accuracy_report import Share
from gaitid.workers.bus.messages import Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.bus.requests import ListGroups, Refused, Sighting, Teach
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import EmbeddedCycle
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.settings import ReviewSettings
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.impostors import ImpostorSums, scale_of
from gaitid.workers.matching.model import summary_of
from gaitid.workers.matching.pools import Pool
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.site import ScoresKey, SiteStatistics
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Probe
from tests.harness import assert_refused
from tests.walks import (
    COAT,
    MODEL,
    PLAIN,
    SCENE,
    TEMPLATER,
    cycle,
    described,
    enrol,
    gallery_of,
    silhouettes_of,
    templates,
)

PEOPLE = {f"p{number}": number for number in range(12)}
STRANGER = 30
ELSEWHERE = "stairs 320x240"
IN_VIEW = Position(1, (0, 0, 1, 1), True)


def sums_of(spread, above_z=0.0, passes=400):
    rows = np.random.default_rng(0).normal(above_z, spread, (passes, 12))
    return sum(map(ImpostorSums.of, rows), ImpostorSums())


@given(st.floats(0.5, 1.5))
def test_the_scale_follows_wide_impostors_and_narrows_only_a_cautious_guess(spread):
    sums, nothing = sums_of(spread), ImpostorSums()
    by_camera, by_gallery = (
        scale_of("blind", "silhouette", 50, nothing, sums),
        scale_of("blind", "silhouette", 50, sums, nothing),
    )
    for scale in (by_camera, by_gallery):
        assert scale.factor == pytest.approx(max(spread, 1), rel=0.1) and scale.factor >= 1
    assert scale_of("centred", "silhouette", 50, nothing, sums).factor == pytest.approx(
        max(spread, 0.68), rel=0.08
    )


def test_a_camera_whose_impostors_score_high_names_less_and_no_other_camera_does():
    gallery = gallery_of(range(8), PLAIN, site := SiteStatistics())
    site.add_scores(ScoresKey("encoder", "door", "blind"), sums_of(1, above_z=2.5))
    assert [gallery.match([Probe(described(0, 3), None, name)]).person for name in ("door", "other")] == [
        None,
        "0",
    ]


def test_a_gallery_of_lookalikes_is_cautious_from_the_first_day():
    def pulled(template, person):
        """Halfway to a build that two others share."""
        build = described(40 + person // 3, 0)[0].embedding
        return replace(template, embeddings=((template.embeddings + build) / 2).astype(np.float16))

    usual = templates(range(3, 18), PLAIN)
    alike = [(name, {"encoder": pulled(own["encoder"], int(name))}) for name, own in usual]
    factors = [
        Gallery(TEMPLATER, each).scale(ScoresKey("encoder", "door", "blind")).factor
        for each in (usual, alike)
    ]
    assert factors[1] > factors[0] + 0.05


def test_a_second_camera_that_shows_people_as_the_first_does_is_as_wary_of_lookalikes():
    def margin_z(mean):
        site = SiteStatistics([Pool(ELSEWHERE, 90, 12, 10, mean, np.empty((0, len(mean)), np.float32))])
        gallery = gallery_of(range(8), PLAIN, site)
        (part,) = gallery.raw_evidence(Probe([described(0, 3)[0]._replace(scene=ELSEWHERE)], None, "stairs"))
        return gallery.scale(part.key).margin_z

    mean = np.mean([MODEL.point_of(summary_of(described(person, 0))) for person in range(8)], axis=0)
    assert margin_z(mean) > margin_z(mean + np.roll(mean, 1)) + 0.15


def test_a_walk_just_beyond_a_pools_views_is_centred_by_that_pool():
    site = SiteStatistics([Pool(SCENE, 90, 12, 10, np.ones(4, np.float32), np.empty((0, 4), np.float32))])
    assert [site.whitening(SCENE, view_deg).knows_mean for view_deg in (90, 108, 252, 135)] == [
        True,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("then", [TrackEnd("door", 1.5, 1, ""), TimeMark("door", 2.8, [IN_VIEW])])
def test_a_name_that_only_just_passes_waits_until_the_walker_leaves_or_pauses(then):
    walk, enrolled = described(0, COAT), templates(range(8), PLAIN)
    score = Gallery(TEMPLATER, enrolled).match([Probe(walk)]).score
    settings = MatchSettings(false_name_rate=1.5 * (1 - score))
    identifier = Identifier(
        Gallery(Templater(settings, MODEL), enrolled), {"door": CameraSettings(source="door")}
    )
    identifier.process(TrackStart("door", 0.0, 1))
    assert [each.verdict for each in identifier.process(EmbeddedCycle("door", 1.0, 1, walk[0]))] == [
        "unknown"
    ]
    assert identifier.process(TimeMark("door", 1.2, [IN_VIEW])) == []
    first = identifier.process(then)[0]
    assert (first.phase, first.person) == ("update", "0")


def elsewhere(person, number):
    """At a camera that takes a bite out of everybody's outline."""
    seen = cycle(person, number)
    return [
        replace(seen, scene=ELSEWHERE, silhouettes=seen.silhouettes & ~np.uint64(0xFF << 56), spectrum=None)
    ]


@pytest.fixture
def door():
    enrol(PEOPLE)
    with closing(Door(Path("gaitid.db"), ReviewSettings(keep="1h"))) as door:
        yield door


def test_teaching_one_person_at_a_new_camera_does_not_make_the_others_look_like_them(door):
    def scores_as_p0():
        gallery, probe = door.recognition.identifier.gallery, door.recognition.templater.model.describe
        return [
            gallery.evidence_for(gallery.people[0], [Probe(probe(elsewhere(n, 3)))]) for n in range(1, 12)
        ]

    door.ask(Teach("operator", [door.walk(elsewhere(0, n)).track for n in range(6)], "p0", is_sure=True))
    assert max(scores_as_p0()) < 2.3 and door.walk(elsewhere(0, 7)).person == "p0"
    assert not isinstance(door.ask(Teach("operator", [door.walk(elsewhere(1, 3)).track], "p1")), Refused)
    with door.store.transaction() as tables:
        taught = tables.walks.listing(tables.people.named("p0"))[-1]["walk"]
        assert tables.walks.load(taught).cycles[0].scene == ELSEWHERE
    assert all(each.suggestions[0].person != "p0" for each in door.ask(ListGroups(0, 50)).groups)


def sighted(door, name, cycles, ago_s):
    door.walk(cycles, ago_s)
    return door.ask(Sighting("badge", name, ZONE, time.time() - ago_s - 1, 0.5)).lessons


def weakly_known(door):
    """Somebody who ranks first at the other camera, but not well enough for one sighting."""
    gallery, describe = door.recognition.identifier.gallery, door.recognition.templater.model.describe
    door.recognition.identifier.gallery.site.add_scores(
        ScoresKey("encoder", "stairs", "distant blind"), sums_of(1, above_z=0.9)
    )
    probes = {n: [Probe(describe(elsewhere(n, 3)), None, "stairs")] for n in PEOPLE.values()}
    return max(probes, key=lambda n: gallery.lead_of(gallery.people[n], probes[n]))


def test_weak_sightings_of_one_walker_are_accepted_once_three_agree(door):
    person = weakly_known(door)
    outcomes = [sighted(door, f"p{person}", elsewhere(person, 3 + n), 50 - 10 * n) for n in range(3)]
    assert [[each.kind for each in lessons if each.kind != "undone"] for lessons in outcomes] == [
        ["waiting"],
        ["waiting"],
        ["is"] * 3,
    ]


def test_a_stranger_who_always_comes_with_somebodys_badge_is_never_accepted(door):
    person = weakly_known(door)
    outcomes = [sighted(door, f"p{person}", elsewhere(STRANGER, n), 50 - 10 * n) for n in range(4)]
    assert [each.kind for lessons in outcomes for each in lessons] == ["waiting"] * 4


def test_whoever_always_follows_the_badges_holder_is_never_accepted(door):
    person = 0
    for number in range(4):
        door.walk(elsewhere(person, 3 + number), 55 - 12 * number)
        (lesson,) = sighted(door, f"p{person}", elsewhere(STRANGER, number), 50 - 12 * number)
        assert lesson.kind == "waiting" and "just after" in lesson.doubt


@given(st.integers(1, 10**6), st.floats(0, 1))
def test_an_interval_holds_its_share(total, part):
    share = Share.of(round(part * total), total)
    assert 0 <= share.interval[0] <= share.share <= share.interval[1] <= 1


def test_the_accuracy_report():
    enrol(PEOPLE)
    with closing(Door(Path("gaitid.db"), ReviewSettings())) as door:
        named = [door.walk([cycle(person, 3)]) for person in (0, 0, 1)]
        stranger, _ = door.walk([cycle(STRANGER, 0)]), door.walk([])
        door.ask(Teach("operator", [named[0].track], "p0"))
        door.ask(Teach("operator", [named[2].track], "p1", is_not=True))
        door.ask(Teach("operator", [stranger.track], "p5", is_sure=True))
        door.ask(
            Teach(
                "operator",
                [door.walk([cycle(2, n)]).track for n in (3, 4)],
                "twin",
                is_new=True,
                is_sure=True,
            )
        )
    (report,) = records("accuracy")
    (week,) = report["weeks"].values()
    counts = [(week[name]["count"], week[name]["of"]) for name in ("evidence", "named", "right")]
    assert counts == [(6, 7), (5, 7), (1, 5)] and report["cameras"]["door"] == week
    assert 0 < week["strangers"]["interval"][0] < week["strangers"]["share"] < 0.01
    people = {each["person"]: each for each in report["people"]}
    assert (people["p0"]["passes"], people["p0"]["right"]["share"], people["p5"]["right"]["share"]) == (
        2,
        1,
        0,
    )
    assert people["twin"]["looks_like"] == ["p2"] and not people["p0"]["looks_like"]
    assert "twin needs more walks: has fewer than 4" in gaitid("accuracy").stdout
    assert records("accuracy", "--to", "2001-01-01")[0]["site"]["passes"] == 0
    assert_refused(gaitid("accuracy", "--from", "today", "--to", "yesterday"), "ends before")


@pytest.mark.long
def test_the_open_set_protocol_at_another_camera():
    for person in range(5):
        Path(f"set/{person}").mkdir(parents=True)
        for number in PLAIN:
            np.save(f"set/{person}/walk-{number}.npy", silhouettes_of(person, number))
    options = "--fps", 18, "--sizes", 3, "--choices", 2
    (usual,) = records("evaluate", "open-set", "set", "--walks", 2, *options)
    assert usual["normal_named"]["3"]["of"] == 6 and usual["normal_named"]["3"]["count"] >= 4
    assert usual["strangers_named"]["3"]["of"] == 12 and usual["nine_sites_in_ten"]["3"] == 0
    moved = "--gallery", "walk-0,walk-1", "--probes", "*-2", "--other-camera", "--learn", "probes"
    (other,) = records("evaluate", "open-set", "set", *moved, *options)
    assert other["strangers_named"]["3"]["of"] == 4 and 0 < other["estimate"]["3"][0] < 1
