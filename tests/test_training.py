"""Training and evaluating, at their smallest."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import records
from gaitid.service.lab.training.simulated import simulate_people, traits_of
from gaitid.workers.matching.likeness import STRIPS
from gaitid.workers.matching.model import Model
from gaitid.workers.vision.silhouette.channels import channels_of
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from gaitid.workers.vision.silhouette.volume import unpack
from tests.scenes import a_pass, filmed


def test_training_resumes_where_it_stopped(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from gaitid.service.lab.training import build, loop, trainer

    examples, recipe = simulate_people(range(3)), build.FROM_SIMULATION
    recipe = replace(recipe, schedule=recipe.schedule._replace(steps=23))
    monkeypatch.setattr(loop, "CHECKPOINT_S", 0)

    def strips_after(name, stop_step=None):
        def on_step(step, _):
            steps.append(step)
            if step == stop_step:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        encoder = build.Encoder(8)
        with suppress(KeyboardInterrupt):
            trainer.train(
                encoder, examples, traits_of(range(3)), recipe, loop.Run(tmp_path / name, "cpu", on_step)
            )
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
    options = "--people", "0-2", "--passers-by", "", "--views", "0,90", "--sizes", 1, "--fps", 18
    (result,) = records("evaluate", "another-day", "set", *options)
    cell = result["cells"][0]
    assert cell["normal"]["walks"] == 6 and cell["strangers_named"]["walks"] < cell["strangers_named"]["of"]


def test_a_short_training_gives_a_model_that_runs_as_it_did_in_pytorch(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    examples = write_data_set(tmp_path)
    records("train", "set", "--fps", 18, "--steps", 2, "-o", "model.npz")
    from gaitid.service.lab.training.network import Encoder

    model, channels = Model(tmp_path / "model.npz"), channels_of(spectrum_of(examples.cycle(0)))
    encoder = Encoder(len(model.prior.whitener) // STRIPS).eval()
    encoder.load_state_dict(
        {name: torch.from_numpy(value) for name, value in model.arrays.items() if value.ndim}, strict=False
    )
    strips = torch.nn.functional.normalize(encoder(torch.from_numpy(channels)[None]), dim=2)
    assert model.describe([examples.cycle(0)])[0].embedding @ strips.detach().numpy().ravel() / 4 > 0.999
    assert model.is_calibrated and model.calibration != Model().calibration


def test_a_short_training_gives_an_outline_network_that_a_camera_can_use():
    pytest.importorskip("torch", reason="needs the train extra")
    records("train", "--outlines", "--steps", 2, "-o", "own.onnx")
    np.save("walk.npy", filmed([a_pass(start_s=1)], fps=10)[0])
    Path("config.yaml").write_text("cameras: {a: {source: walk.npy, fps: 10, outline_network: own.onnx}}")
    assert records("inspect", "walk.npy", "--camera", "a") != records("inspect", "walk.npy", "--fps", 10)
