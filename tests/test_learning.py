"""What a site learns from its passers-by, and what it must not."""

import itertools
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.common import gaitid, records
from gaitid.workers.bus.messages import CameraHealth
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.matching.clarity import clear_summary
from gaitid.workers.matching.learning import MIN_WALKERS, Guess, Learner, pooled
from gaitid.workers.matching.model import summary_of
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.matching.templates import Probe
from tests.harness import assert_refused, wait_for
from tests.walks import BAG, COAT, MODEL, PLAIN, SCENE, described, gallery_of, silhouettes_of

CYCLES = 4  # in a walk
CROWD = [(person, number) for person in range(8, 32) for number in (0, BAG, COAT)]


def learnt_from(walks, learner=None):
    learner = learner or Learner(MODEL, SiteStatistics())
    for person, number in walks:
        learner.add(summary_of(CYCLES * described(person, number)), 0.0)
    return learner


def evidence_in_other_clothes(site):
    gallery = gallery_of(range(8), PLAIN, site)
    return np.array(
        [gallery.evidence([Probe(described(n, walk))])[0, n] for n in range(8) for walk in (BAG, COAT)]
    )


def test_passers_by_help_with_other_clothes():
    assert (
        np.mean(evidence_in_other_clothes(learnt_from(CROWD).statistics) - evidence_in_other_clothes(None))
        > 0.5
    )


@pytest.mark.parametrize("person", [0, 40], ids=["resident", "stranger"])
def test_one_person_who_passes_a_hundred_times_changes_nothing(person):
    gallery = gallery_of(range(8), PLAIN, site := SiteStatistics())
    passers_by = PassersBy(MODEL, site)
    for number in (*PLAIN, BAG, COAT) * 20:
        passers_by.note(a_walker(person, number, gallery), gallery)
    assert not site.pools and sum(site.latest_scores(key).passes for key in site.scores) <= 4 * 5
    for other, number in CROWD:
        passers_by.note(a_walker(other, number, gallery), gallery)
    usual = SiteStatistics()
    passers_by, gallery = PassersBy(MODEL, usual), gallery_of(range(8), PLAIN, usual)
    for other, number in CROWD:
        passers_by.note(a_walker(other, number, gallery), gallery)
    change = evidence_in_other_clothes(site) - evidence_in_other_clothes(usual)
    assert np.mean(change) > -0.15 and change[:2].min() > -0.8


def test_passing_before_enrolment_costs_little():
    site = learnt_from(
        [(person, number) for person in range(16) for number in (*PLAIN, BAG + 1, COAT + 1)]
    ).statistics
    assert site.pools and np.mean(evidence_in_other_clothes(site) - evidence_in_other_clothes(None)) > -0.3


def test_outfits_and_views_do_not_count_as_people():
    learner = Learner(MODEL, SiteStatistics())
    for person, number, view_deg in itertools.product(range(8, 11), (0, 1, BAG, COAT), (78, 90, 102)):
        learner.add(summary_of(CYCLES * described(person, number, view_deg)), 0.0)
    assert not learner.statistics.pools


def test_an_unclear_walk_is_not_learnt_from():
    (clear,) = described(8, 0)
    noise = np.random.default_rng(0).integers(0, 2**32, clear.source.silhouettes.shape, np.uint64)
    ragged = clear._replace(source=replace(clear.source, silhouettes=clear.source.silhouettes ^ noise))
    turning_about = [clear._replace(view_deg=view_deg) for view_deg in (0, 90, 180)]
    assert clear_summary([clear])
    assert not any(map(clear_summary, ([ragged], [clear._replace(quality=0.5)], turning_about)))


def test_a_pool_of_other_footage_names_no_more_strangers():
    others = [MODEL.point_of(summary_of(described(person, 0)))[None] for person in range(8, 16)]
    offset = np.random.default_rng(0).permutation(others[0][0])
    site = SiteStatistics([pooled((SCENE, 90), [points + 2 * offset for points in others])])
    gallery = gallery_of(range(8), PLAIN, site)
    assert sum(bool(gallery.match([Probe(described(stranger, 0))]).person) for stranger in range(16, 48)) <= 1


def test_a_badly_outlined_person_and_three_clear_ones_are_not_a_pool(data):
    options, casia_b = ("--kind", "silhouettes", "--fps", 25), data / "casia-b"
    for patterns in (["005/*/*.npz"], [f"00[678]/*/{view}.npz" for view in ("000", "018", "036")]):
        paths = [path for pattern in patterns for path in casia_b.glob(pattern)]
        assert "8 different walkers" in gaitid("learn", *paths, *options).stderr


def test_no_walk_lies_in_what_is_kept():
    walks = [(person, 0) for person in range(8, 8 + 2 * MIN_WALKERS)]
    (pool,) = learnt_from(walks[: MIN_WALKERS + 2]).statistics.pools.values()
    assert pool.walkers >= MIN_WALKERS > 1.5 * len(pool.spread)
    for person, number in walks[:MIN_WALKERS]:
        point = MODEL.point_of(summary_of(described(person, number)))
        assert max(np.corrcoef(point, row)[0, 1] for row in (pool.mean, *(pool.mean + pool.spread))) < 0.9


def a_walker(person, number, gallery):
    track = Track("door", CameraSettings(source="a"), 0, 0)
    for cycle in CYCLES * described(person, number):
        track.evidence.add(cycle)
    walker = Walker([track], announced=True)
    walker.decide(gallery, 0)
    return walker


def test_the_enrolled_give_only_a_mean_and_a_moved_camera_starts_afresh():
    site, gallery = SiteStatistics(), gallery_of(range(8, 32), [1])
    passers_by = PassersBy(MODEL, site)
    passers_by.set_cameras({"door": CameraSettings(source="a")})
    for person in range(8, 32):
        passers_by.note(a_walker(person, 0, gallery), gallery)
    assert site.whitening(SCENE, 90).only_centres and not len(site.pools[SCENE, 90].spread)
    gallery = gallery_of([0], PLAIN)
    for person, number in CROWD:
        passers_by.note(a_walker(person, number, gallery), gallery)
    assert site.whitening(SCENE, 90).ignorance < 0.1 and site.whitening("door 160x120", 90).ignorance == 1
    passers_by.hear(CameraHealth("door", 0, "moved"))
    assert (
        not site.pools and not site.scores and passers_by.progress() == {"door": {"learnt": 0, "learning": 0}}
    )


def pools_in(store):
    with sqlite3.connect(store) as connection:
        return connection.execute("SELECT scene, different FROM pools").fetchall()


def test_learning_from_recordings_survives_a_backup_until_it_is_forgotten():
    Path("crowd").mkdir()
    for person in range(8, 24):
        np.save(f"crowd/{person}.npy", silhouettes_of(person))
    options = "--kind", "silhouettes", "--fps", 18
    assert_refused(gaitid("learn", "crowd/8.npy", "crowd/9.npy", *options), "8 different walkers")
    (pool,) = records("learn", "crowd", *options)
    records("backup", "copy.db")
    assert pools_in("copy.db") == [("recordings 64x64", pool["walkers"])]
    assert records("learn", "--forget") == [{"forgotten": ["recordings 64x64"]}] and not pools_in("gaitid.db")


@pytest.mark.long
def test_the_service_learns_as_it_runs_and_remembers(start_service):
    gap = np.zeros((40, 64, 64), np.uint8)
    np.save(
        "crowd.npy",
        np.concatenate([part for person in range(8, 24) for part in (silhouettes_of(person), gap)]),
    )
    np.save("empty.npy", gap)
    camera = {"kind": "silhouettes", "fps": 18}
    start_service({"door": {"source": "crowd.npy", "replay": "fast", **camera}}).finished()
    assert [scene for scene, _ in pools_in("gaitid.db")] == ["door 64x64"]
    service = start_service({"door": {"source": "empty.npy", "loop": True, **camera}}).ready()
    assert service.health()["cameras"]["door"]["learnt"] >= MIN_WALKERS
    records("learn", "--forget", "--camera", "door")
    wait_for(lambda: service.health()["cameras"]["door"]["learnt"] == 0)


def test_the_enrolled_who_go_unnamed_are_not_pooled_as_strangers():
    learner = Learner(MODEL, SiteStatistics())
    for person, number in CROWD:
        guess = Guess(is_stranger=True, nearest=str(person), is_sure=True)
        learner.add(summary_of(CYCLES * described(person, number)), 0.0, guess)
    assert [len(pool.spread) for pool in learner.statistics.pools.values()] == [0]
    assert all(len(pool.spread) for pool in learnt_from(CROWD).statistics.pools.values())


def test_a_spread_from_few_walks_is_trusted_less():
    walkers = [
        np.array([MODEL.point_of(summary_of(described(n, walk))) for walk in PLAIN]) for n in range(8, 24)
    ]
    few, many = (
        SiteStatistics([pooled((SCENE, 90), [each[:walks] for each in walkers])]).whitening(SCENE, 90)
        for walks in (1, 3)
    )
    assert few.ignorance > 2 * many.ignorance
