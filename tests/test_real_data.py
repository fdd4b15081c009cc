"""Accuracy on real recordings. These guard against a drop; docs/accuracy.md has the figures."""

import numpy as np

from benchmarks import foreground, raw_video, same_view
from benchmarks.common import records


def test_kth_rank_1(data, tmp_path):
    passes = same_view.kth_passes(data, tmp_path / "kth.db", sorted((data / "kth").iterdir()))
    assert len(passes) >= 22 and sum(map(same_view.is_first, passes)) >= 23


def test_kth_strangers_stay_unknown(data, tmp_path):
    counts = same_view.kth_open_set(data, tmp_path, choices=1)
    assert counts["strangers"] > 10 and counts["strangers_named"] == 0
    assert counts["named_correctly"] >= 0.7 * counts["enrolled"]


def test_casia_c_rank_1(data, tmp_path):
    rates = {
        kind: right / total for kind, (right, total) in same_view.casia_c(data, tmp_path / "c.db").items()
    }
    assert rates["fn"] >= 0.97 and min(rates["fs"], rates["fq"]) >= 0.92 and rates["fb"] >= 0.9


def test_cross_view_on_a_few_people(data):
    (result,) = records("evaluate", "cross-view", data / "casia-b", "--people", "41-44")
    assert result["rank1"]["nm"] > 80 and result["view_error_deg"] < 10


def test_foreground(data):
    scores = []
    for clip in sorted((data / "foreground").iterdir()):
        records("inspect", clip / "video.mp4", "--masks", "masks.npz")
        scores.append(
            foreground.f_measure(np.load("masks.npz")["frames"], np.load(clip / "truth.npz")["frames"])
        )
    assert min(scores) > 0.78 and max(scores) > 0.93


def test_no_walker_in_raw_thermal_clips_without_people(data, store):
    clips = sorted(data.glob("thermal/lepton-*.npz"))
    events = records("identify", *clips, "--fps", 8.8)
    assert len(clips) == 3 and all("cat" in each["recording"] and not each["evidence"] for each in events)


def test_kth_is_named_at_a_camera_that_only_the_enrolled_have_passed(data, tmp_path):
    counts = raw_video.at_another_camera(data / "kth", tmp_path, "indoors")
    assert counts["named"] >= 0.2 * counts["passes"] and not counts["misnamed"]
