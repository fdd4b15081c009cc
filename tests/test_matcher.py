from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import frames_of, records
from service.lab.training.simulated import simulate_people, traits_of
from workers.matching.calibration import Calibration
from workers.matching.encoder_matcher import template_of
from workers.matching.gallery import Gallery
from workers.matching.matcher import Probe
from workers.matching.model import DEFAULT_MODEL, Description, Model
from workers.matching.settings import MatchSettings
from workers.matching.templater import Templater
from workers.matching.vtm import Vtm
from workers.vision.silhouette.channels import channels_of
from workers.vision.silhouette.spectrum import spectrum_of
from workers.vision.silhouette.view import folded
from workers.vision.silhouette.volume import unpack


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
    assert vtm.squared_distances(features[80, 2], 2, coefficients)[0] < 0.02 * (features[80, 2] ** 2).sum()


@pytest.mark.parametrize("people", [30, 1000])
def test_calibration_holds_the_rate_as_the_gallery_grows(people):
    rng = np.random.default_rng(0)
    calibration = Calibration(0.4, 0.85, 0.075).refined(rng.normal(0.6, 0.25, 200 * people), people)
    strangers = calibration.evidence(rng.normal(0.6, 0.25, (3000, people))).max(axis=1)
    assert np.mean(strangers > np.log(people / 0.01)) < 0.015


def walk_of(*parts, view_deg=90.0, period_s=1.1):
    """A described walk whose embedding is the sum of (seed, weight) directions, and whose amplitudes are its own."""
    size = Model().embedding_size
    embedding = sum(weight * np.random.default_rng(seed).normal(size=size) for seed, weight in parts)
    amplitudes = np.random.default_rng(parts[-1][0]).random(1800)
    return [Description(embedding / np.linalg.norm(embedding), amplitudes, view_deg, period_s)]


def gallery_of(*named_walks):
    templater = Templater(MatchSettings(adapt=False))
    return Gallery(templater, [(name, template_of(walk)) for name, walk in named_walks])


def test_the_cleaner_the_camera_the_closer_a_match_must_be():
    lookalike = walk_of((0, 1), (9, 0.9))
    noisy, clean = (
        gallery_of(*(("a", walk_of((0, 1), (n, noise))) for n in (1, 2, 3, 4))) for noise in (0.6, 0.15)
    )
    assert noisy.match(Probe(lookalike)).person == "a" and clean.match(Probe(lookalike)).person is None
    assert clean.match(Probe(walk_of((0, 1), (9, 0.15)))).person == "a"


def test_cadence_ranks_people_from_another_view_but_never_costs_a_name_from_their_own():
    gallery = gallery_of(*((f"{s}", walk_of((0, 1), (n, 1), period_s=s)) for n, s in ((1, 1.0), (2, 1.2))))
    for period_s in (1.0, 1.2):
        frontal = walk_of((0, 1), (9, 1), view_deg=0.0, period_s=period_s)
        assert gallery.match(Probe(frontal)).candidates[0].person == f"{period_s}"
    assert gallery.match(Probe(walk_of((0, 1), (1, 1), period_s=1.5))).person == "1.0"


def test_from_another_view_a_common_walk_must_match_better_than_a_rare_one():
    common, rare = Model().crowd[0], walk_of((1, 1))[0].embedding
    common = common / np.linalg.norm(common)
    walks = [[walk_of((n, 1))[0]._replace(embedding=each)] for n, each in enumerate((common, rare))]
    gallery = gallery_of(*zip(("common", "rare"), walks, strict=True))
    for lead, first in ((1.1, "rare"), (3, "common")):
        probe = walk_of((9, 1), view_deg=0.0)[0]._replace(embedding=lead * common + rare)
        assert gallery.match(Probe([probe])).candidates[0].person == first


def test_a_weak_match_from_an_enrolled_view_ranks_below_a_weaker_one_from_afar():
    gallery = gallery_of(("near", walk_of((0, 1), (1, 0.8))), ("far", walk_of((0, 1), (2, 1), view_deg=0.0)))
    match = gallery.match(Probe(walk_of((0, 1), (9, 0.8))))
    assert [each.person for each in match.candidates] == ["far", "near"] and match.person is None


@given(st.lists(st.floats(83, 97), min_size=4, max_size=4))
def test_people_enrolled_from_one_view_are_not_ranked_by_the_error_in_it(views_deg):
    gallery = gallery_of(
        *((f"{n}", walk_of((0, 1), (n, 0.8 + n / 5), view_deg=views_deg[n])) for n in (1, 2, 3))
    )
    match = gallery.match(Probe(walk_of((0, 1), (9, 1.5), view_deg=views_deg[0])))
    assert [each.person for each in match.candidates] == ["1", "2", "3"]


def test_views_round_the_circle_from_silhouettes_alone():
    examples, model = simulate_people(range(10**7, 10**7 + 10)), Model()
    misses_deg = folded([model.describe(examples.cycle(n)).view_deg for n in range(120)] - examples.views_deg)
    assert np.median(misses_deg) < 10 and DEFAULT_MODEL.stat().st_size < 5e6


def test_enroll_reports_directions_and_a_likely_duplicate(site, store):
    np.save("mirrored.npy", np.array(frames_of(site / "enroll/person-02/walk-1/thermal.mp4"))[:, :, ::-1])
    (report,) = records("enroll", "twin", "mirrored.npy")
    assert report["likely_duplicate_of"] == "person-02" and report["walks"][0]["quality"] == "good"
    assert {"toward", "away"} <= set(report["missing_directions"]) and "across" not in report[
        "missing_directions"
    ]


def test_training_resumes_where_it_stopped(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from service.lab.training import build, trainer

    examples, recipe = simulate_people(range(3)), replace(build.FROM_SIMULATION, steps=23)
    monkeypatch.setattr(trainer, "_CHECKPOINT_S", 0)

    def strips_after(name, stop_step=None):
        def on_step(step, _):
            steps.append(step)
            if step == stop_step:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        encoder = build.Encoder(8)
        with suppress(KeyboardInterrupt):
            trainer.train(encoder, examples, traits_of(range(3)), recipe, "cpu", tmp_path / name, on_step)
        return encoder.strips

    steps = []
    whole, stopped, resumed = strips_after("a"), strips_after("b", 20), strips_after("b")
    assert steps == [0, 20, 0, 20, 20] and torch.equal(resumed, whole) and not torch.equal(stopped, whole)


def write_data_set(tmp_path):
    examples = simulate_people(range(3), [0, 90] * 3)
    for n, person in enumerate(examples.people):
        folder = tmp_path / f"set/{person}/{('nm-01', 'nm-02', 'nm-05')[n % 6 // 2]}"
        folder.mkdir(parents=True, exist_ok=True)
        np.save(
            folder / f"{examples.views_deg[n]:03.0f}.npy",
            255 * np.tile(unpack(examples.cycle(n).silhouettes), (3, 1, 1)),
        )
    return examples


def test_evaluating_on_a_folder(tmp_path):
    write_data_set(tmp_path)
    (result,) = records("evaluate", "cross-view", "set", "--fps", 18, "--report", "report.html")
    assert np.shape(result["matrix"]["nm"]) == (2, 2) and result["failures_to_acquire"]["nm"] < 2
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 2


def test_a_short_training_gives_a_model_that_runs_as_it_did_in_pytorch(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    examples = write_data_set(tmp_path)
    records("train", "set", "--fps", 18, "--steps", 2, "-o", "model.npz")
    from service.lab.training.network import Encoder

    model, channels = Model(tmp_path / "model.npz"), channels_of(spectrum_of(examples.cycle(0)))
    encoder = Encoder(model.embedding_size // 16).eval()
    encoder.load_state_dict(
        {name: torch.from_numpy(value) for name, value in model.arrays.items()}, strict=False
    )
    strips = torch.nn.functional.normalize(encoder(torch.from_numpy(channels)[None]), dim=2)
    assert model.describe(examples.cycle(0)).embedding @ strips.detach().numpy().ravel() / 4 > 0.999
