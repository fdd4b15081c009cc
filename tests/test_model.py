"""The model's file, in today's format and in every released one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import gaitid, records
from gaitid.workers.bus.messages import Cycle
from gaitid.workers.matching.model import Model
from tests.harness import assert_refused

# The shapes of format 2's arrays as `gaitid train DIR` wrote them, and what the release that wrote them made of
# `a_cycle()` with `format_2_arrays()`.
FORMAT_2 = json.loads((Path(__file__).parent / "models/format-2.json").read_text())


def format_2_arrays():
    rng, arrays = np.random.RandomState(0), {"format": np.array(2)}
    for name, shape in FORMAT_2["shapes"].items():
        values = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        arrays[name] = (0.5 + np.abs(values) if name.endswith("_var") else values).astype(np.float16)
    return arrays | {"vtm.views_deg": np.linspace(0, 180, FORMAT_2["shapes"]["vtm.views_deg"][0])}


def a_cycle():
    silhouettes = np.random.RandomState(0).randint(2**62, size=(20, 44)).astype(np.uint64)
    return Cycle("", 0.0, 0, 1.0, silhouettes, np.linspace(-0.95, 0, 20), (0.0, 0.0))


def test_a_model_of_format_2_gives_what_it_gave():
    np.savez("old.npz", **format_2_arrays())
    (described,) = Model(Path("old.npz")).describe([a_cycle()])
    assert described.embedding[::32] == pytest.approx(FORMAT_2["embedding"], abs=1e-4)
    assert described.view_deg == pytest.approx(FORMAT_2["view_deg"], abs=0.1)


@pytest.mark.long
def test_the_papers_matcher_and_another_model_need_no_new_enrolment(site, store):
    np.savez("old.npz", **format_2_arrays())
    walk = site / "enroll/person-02/walk-1/thermal.mp4"
    for option in (["--matcher", "vtm"], ["--model", "old.npz"]):
        assert [event["candidates"][0]["person"] for event in records("identify", walk, *option)] == [
            "person-02"
        ]
    assert_refused(gaitid("identify", walk, "--model", walk), "not a model")


def test_the_network_runtime_keeps_no_identity_to_report_under(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    code = "from gaitid.workers.matching.model import Model; Model()"
    subprocess.run([sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))


@pytest.mark.long
def test_calibrating_the_decision_gives_the_default_models_numbers(site, store):
    shipped = Model()
    np.savez("bare.npz", **{name: each for name, each in shipped.arrays.items() if name != "calibration"})
    assert not Model(Path("bare.npz")).is_calibrated
    records("calibrate", "decision", "--model", "bare.npz", "-o", "new.npz")
    fitted = Model(Path("new.npz"))
    assert fitted.is_calibrated
    for case in ("learnt", "blind", "vtm"):
        own, usual = (getattr(each.calibration, case) for each in (fitted, shipped))
        assert (own.usual, own.spread) == pytest.approx((usual.usual, usual.spread), abs=0.02)
    (event,) = records("identify", site / "enroll/person-02/walk-1/thermal.mp4", "--model", "new.npz")
    assert event["person"] == "person-02"
