"""Accuracy on real recordings. These guard against a drop; docs/accuracy.md has the figures."""

import numpy as np
import pytest

from benchmarks import crowd, foreground, raw_video, same_view
from benchmarks.common import a_stage, frames_of, records
from gaitid.workers.bus.messages import Frame


def test_kth_rank_1(data, tmp_path):
    passes = same_view.kth_passes(data, tmp_path / "kth.db", sorted((data / "kth").iterdir()))
    assert len(passes) >= 22 and np.mean([same_view.is_first(each) for each in passes]) >= 0.95


def test_kth_strangers_stay_unknown(data, tmp_path):
    counts = same_view.kth_open_set(data, tmp_path, choices=2)
    assert counts["strangers"] > 20 and counts["strangers_named"] == 0
    assert counts["named_correctly"] >= 0.7 * counts["enrolled"]


def test_casia_c_rank_1(data, tmp_path):
    rates = {
        kind: right / total for kind, (right, total) in same_view.casia_c(data, tmp_path / "c.db").items()
    }
    assert rates["fn"] >= 0.97 and min(rates["fs"], rates["fq"]) >= 0.94 and rates["fb"] >= 0.9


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
    assert min(scores) > 0.8 and max(scores) > 0.945


def test_no_walker_in_raw_thermal_clips_without_people(data, store):
    clips = sorted(data.glob("thermal/lepton-*.npz"))
    assert len(clips) == 3 and records("identify", *clips, "--fps", 8.8) == []


def test_kth_is_named_at_a_camera_that_only_the_enrolled_have_passed(data, tmp_path):
    counts = raw_video.at_another_camera(data / "kth", tmp_path, "indoors")
    assert counts["named"] >= 0.2 * counts["passes"] and not counts["misnamed"]


def test_kth_strangers_stay_unknown_at_a_second_camera(data):
    options = "--gallery first,second --probes indoors --other-camera --learn probes --sizes 10 --choices 30"
    (result,) = records("evaluate", "open-set", data / "kth", *options.split())
    assert result["strangers_named"]["10"]["percent"] <= 1.2


@pytest.mark.parametrize("person", ["009", "011"])
def test_shadows_on_the_wall_neither_add_a_walker_nor_cut_one_short(data, store, person):
    video = data / "kth" / person / "indoors.mp4"
    assert len(records("identify", video)) == len(raw_video.pass_times_s(video))


@pytest.mark.parametrize(
    "clip", ["001/other-clothes", "004/indoors", "005/first", "011/other-clothes", "012/other-clothes"]
)
def test_a_part_of_a_walker_is_not_followed_as_a_person(data, store, clip):
    video = data / "kth" / f"{clip}.mp4"
    has_evidence = [bool(end["evidence"]) for end in records("identify", video)]
    assert has_evidence == [True] * len(raw_video.pass_times_s(video))


def test_at_most_one_track_in_a_crowd_passes_to_another_person(data):
    following = crowd.measure(data / "crowd")
    assert following.switching <= 1 and following.recall > 0.95


def test_two_thermal_walkers_are_not_exchanged_where_they_cross(data):
    """One wears a cold coat, and the other a warm shirt."""
    stage, warmths = a_stage(), {}

    def note(seen):
        for track in (each for each in seen.tracks if seen.is_fresh and seen.walkers.get(each.number) == ""):
            (_, top, _, bottom), x = track.box, round(track.body.trunk_x_px)
            warmths.setdefault(track.number, []).append(
                seen.picture[top + (bottom - top) // 3, x - 3 : x + 3].mean()
            )

    stage.watchers.append(note)
    for n, pixels in enumerate(frames_of(data / "thermal/two-people.mp4")):
        stage.process(Frame("a", n / 30, n, pixels))
    long_ones = [each for each in warmths.values() if len(each) > 40]
    ends = [(np.median(each[:15]), np.median(each[-15:])) for each in long_ones]
    between = np.mean([np.min(ends), np.max(ends)])
    assert len(ends) == 2 and all((first > between) == (last > between) for first, last in ends)
