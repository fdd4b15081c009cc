import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.special import log_ndtr, ndtri

from benchmarks.common import frames_of, gaitid, records
from gaitid.service.lab.training.simulated import simulate_people
from gaitid.workers.identification.decision.tracks import MAX_CYCLES, Evidence
from gaitid.workers.matching.calibration import Impostors, without_the_best
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.likeness import STRIPS, likeness
from gaitid.workers.matching.model import DEFAULT_MODEL, Model
from gaitid.workers.matching.one_person import odd_walks
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import MATCHERS, Templater
from gaitid.workers.matching.templates import Probe
from gaitid.workers.matching.vtm import Vtm
from gaitid.workers.vision.silhouette.channels import channels_of
from gaitid.workers.vision.silhouette.view import folded
from tests.harness import assert_refused
from tests.walks import BAG, COAT, MODEL, PLAIN, described, gallery_of, template_of, templates


@given(st.floats(0, 2 * np.pi))
def test_channels_do_not_depend_on_where_the_cycle_begins(phase):
    spectrum = (
        np.random.default_rng(0).normal(size=(5, 64, 44, 2)).astype(np.float32).view(np.complex64)[..., 0]
    )
    later = (spectrum * np.exp(1j * phase * np.arange(5))[:, None, None]).astype(np.complex64)
    assert np.allclose(channels_of(later), channels_of(spectrum), atol=1e-2)
    assert np.allclose(channels_of(spectrum)[2], 3 * np.abs(spectrum[2]), atol=1e-4)


def test_the_vtm_transforms_between_views_though_some_are_missing():
    rng = np.random.default_rng(0)
    features = np.einsum("vfr,pr->pvf", rng.normal(size=(4, 60, 3)), rng.normal(size=(81, 3)))
    known = np.where(rng.random((80, 4, 1)) < 0.15, np.nan, features[:80])
    vtm = Vtm.fit(np.arange(4) * 30.0, known, rank=6)
    coefficients = vtm.coefficients(vtm.projected(features[80, 0], 0)[None, None], np.array([0]), np.ones(1))
    assert vtm.relative_distances(features[80, 2], 2, coefficients)[0] < 0.15


@pytest.mark.parametrize("people", [1, 3, 30, 1000])
def test_one_person_enrolled_is_as_safe_as_many(people):
    """Each stranger has a level of their own, as real ones do."""
    rng, impostors, named = np.random.default_rng(0), Impostors(0.4, 4.0, 0.1, spread=0.1 / 0.6), []
    for level in rng.normal(0.4, 0.03, 3000):
        scores = level + (1 - level) * np.tanh(rng.normal(0, 0.1 / 0.6, people))
        named.append(impostors.z_of(scores, without_the_best(scores)).max() > ndtri(0.99 ** (1 / people)))
    assert 0.002 < np.mean(named) < 0.016


def test_strangers_are_seldom_named_however_people_were_enrolled():
    for enrolled in (PLAIN[:1], PLAIN, [0, BAG, COAT]):
        named = [
            gallery_of(people, enrolled).match([Probe(described(stranger, 3))]).person
            for people in ([0], [1, 2, 3], range(8))
            for stranger in range(8, 32)
        ]
        assert len(list(filter(None, named))) <= 2


def test_an_outfit_that_is_enrolled_is_not_blurred_by_the_others():
    alone, among_others = (gallery_of(range(8), walks) for walks in ([COAT], [*PLAIN, COAT]))
    for person in range(4):
        probe = [Probe(described(person, COAT + 1))]
        assert alone.match(probe).person == among_others.match(probe).person == str(person)


def test_an_unknown_walker_has_a_reason():
    templater, probe = Templater(MatchSettings()), [Probe(described(0, 1))]
    twins = Gallery(
        templater, [(name, template_of(described(0, 0))) for name in "ab"] + templates(range(1, 12), [0])
    )
    assert (twins.match(probe).person, twins.match(probe).withheld) == (None, "too close")
    assert gallery_of([1, 2], PLAIN).match(probe).withheld == "too weak"
    assert gallery_of([0, 2], [0]).match(probe).withheld is None


def test_a_large_gallery_finds_the_person_outside_its_cohort():
    gallery, rng = templates(range(8), PLAIN), np.random.default_rng(0)
    others = [
        (
            f"other {n}",
            {"encoder": replace(template, embeddings=rng.permutation(template.embeddings, axis=1))},
        )
        for n, template in enumerate(own["encoder"] for _, own in gallery * 20)
    ]
    large = Gallery(Templater(MatchSettings()), others[:100] + gallery + others[100:])
    assert [large.match([Probe(described(n, 3))]).person for n in range(8)] == list(map(str, range(8)))


def test_two_matchers_of_one_sensor_both_count():
    both, probes = Templater(MatchSettings(), MODEL), [Probe(described(0, 3))]
    both.matchers = MATCHERS
    gallery = Gallery(both, [(str(n), both.templates_from(Probe(described(n, 0)))) for n in range(4)])
    evidence = gallery.evidence_by_matcher(probes)
    assert not np.allclose(evidence["encoder"], evidence["vtm"])
    assert np.allclose(gallery.evidence(probes)[0], (evidence["encoder"] + evidence["vtm"]) / 2)


def test_a_long_track_needs_more_evidence():
    gallery, evidence = gallery_of(range(4), PLAIN), Evidence()
    for _ in range(10 * MAX_CYCLES):
        evidence.add(*described(0, 3))
    short, long = (
        gallery.match([Probe(evidence.cycles)]),
        gallery.match([Probe(evidence.cycles)], evidence.looks),
    )
    assert evidence.looks == 10 and long.evidence == short.evidence
    assert long.score == pytest.approx(short.score**10, abs=2e-4) and long.score <= short.score
    looks = 2 * np.log(0.99) / (4 * log_ndtr(short.evidence))  # twice as many as that evidence can bear
    assert short.person == "0" and gallery.match([Probe(evidence.cycles)], looks).person is None


def test_the_odd_walk_is_found():
    own, other = ([template_of(described(person, n)) for n in PLAIN] for person in (0, 1))
    frontal = template_of(described(0, 0, view_deg=0))
    assert odd_walks(MODEL, [], [*own, frontal]) == []
    assert odd_walks(MODEL, [], [other[0], *own]) == [0]
    assert odd_walks(MODEL, own[:1], [*other, own[1]]) == [0, 1, 2]


@pytest.mark.long
def test_two_people_are_not_enrolled_under_one_name(site, store):
    own, other = (site / f"enroll/person-0{n}/walk-1/thermal.mp4" for n in (1, 2))
    np.save("both.npy", [frame[:, ::-1] for path in (own, other) for frame in frames_of(path)])
    assert_refused(gaitid("enroll", "new", "both.npy", "--fps", 30), "both.npy at", "--same-person")
    np.save("other.npy", frames_of(other)[1:])
    assert_refused(gaitid("enroll", "person-01", "other.npy", "--fps", 30), "other.npy at")
    assert records("enroll", "new", "both.npy", "--same-person")[0]["added"] == 2


def test_views_round_the_circle_from_silhouettes_alone():
    examples, model = simulate_people(range(10**7, 10**7 + 10)), Model()
    misses_deg = folded(
        [each.view_deg for each in model.describe(map(examples.cycle, range(120)))] - examples.views_deg
    )
    assert np.median(misses_deg) < 10 and DEFAULT_MODEL.stat().st_size < 6e6


def test_enroll_reports_directions_and_a_likely_duplicate(site, store):
    np.save("mirrored.npy", np.array(frames_of(site / "enroll/person-02/walk-1/thermal.mp4"))[:, :, ::-1])
    (report,) = records("enroll", "twin", "mirrored.npy")
    assert report["likely_duplicate_of"] == "person-02" and report["walks"][0]["quality"] == "good"
    assert {"toward", "away"} <= set(report["missing_directions"]) and "across" not in report[
        "missing_directions"
    ]


def test_agreeing_legs_count_for_more_than_an_agreeing_chest():
    point, *others = np.random.default_rng(0).normal(size=(3, STRIPS, 32))
    others[0][-5:], others[1][3:8] = point[-5:], point[3:8]
    legs, chest = likeness(point.ravel(), np.reshape(others, (2, -1)), legs_share=0.3)
    assert legs > chest + 0.2
    assert np.ptp(likeness(point.ravel(), np.reshape(others, (2, -1)))) < 0.05
