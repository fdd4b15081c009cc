from pathlib import Path as FilePath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import frames_of, gaitid, records
from benchmarks.stereo import captured_pass, errors, tracked
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA
from gaitid.workers.capture.pairs import paired
from tests.harness import assert_refused
from tests.scenes import a_pass

TOWARD = Path((0.3, 6.5), 270, 4.3)


def rms_mm(samples, each):
    samples = samples[samples[:, 0] < each.end_s]  # a simulated walker vanishes at the end of their path
    return 1000 * np.sqrt(np.mean((samples[:, 1:] - each.vertex_at(samples[:, 0])) ** 2, axis=0))


@given(st.sets(st.integers(0, 40)), st.sets(st.integers(0, 40)), st.floats(-0.005, 0.005))
def test_a_lost_frame_never_shifts_the_pairing(lefts, rights, skew_s):
    left, right = (
        [(n / 60 + s, np.full((1, 1), n)) for n in sorted(side)] for side, s in ((lefts, 0), (rights, skew_s))
    )
    pairs = list(paired(iter(left), iter(right), 1 / 60))
    assert [pixels.ravel().tolist() for _, pixels, _ in pairs] == [[n, n] for n in sorted(lefts & rights)]
    assert all(skew == pytest.approx(skew_s, abs=1e-9) for _, _, skew in pairs)


def test_two_abreast_are_each_followed():
    passes = [a_pass(Path((x_m, 6.5), 270, 4.3), seed, 0.6) for x_m, seed in ((0.0, 1), (0.55, 2))]
    tracks = sorted(tracked(StereoSensor(RIG_CAMERA), passes), key=lambda samples: samples[0, 1])
    for samples, each in zip(tracks, passes, strict=True):
        steps_s = np.diff(samples[:, 0])
        followed_s = steps_s[steps_s < 0.04].sum()  # every pair, or every other; a longer step is a gap
        assert followed_s > 2.5 and (rms_mm(samples, each) < [10, 15, 5]).all()


def test_a_head_is_recovered_after_the_right_camera_is_blocked():
    class Blinking(StereoSensor):
        def capture(self, parts, time_s):
            pixels, mask = super().capture(parts, time_s)
            pixels[:, 752:] *= not 2.2 < time_s < 2.45
            return pixels, mask

    each = a_pass(TOWARD, start_s=0.6)
    (samples,) = tracked(Blinking(RIG_CAMERA), [each])
    assert samples[0, 0] < 1 and samples[-1, 0] > 3.5 and rms_mm(samples, each)[2] < 5


def test_accuracy_on_real_motion(data):
    each, vertex = captured_pass(data / "cmu-motion/035/walk-01.npz", 250, 0)
    mm, percent = errors(*tracked(StereoSensor(RIG_CAMERA), [each]), vertex)
    assert np.sqrt(np.mean(mm[:, 2] ** 2)) < 5 and np.sqrt(2 * np.mean(mm[:, :2] ** 2)) < 15
    assert np.abs(percent).max() < 2


def test_swapped_or_resized_pictures_are_refused(site):
    video, rig = site / "enroll/person-01/walk-1/stereo.mp4", ("--rig", site / "rig.yaml")
    assert_refused(gaitid("inspect", video, *rig, "--swap"), "swapped")
    assert_refused(gaitid("inspect", video.with_name("thermal.mp4"), *rig), "160x240", "752x480")
    assert_refused(gaitid("inspect", video, "--kind", "stereo"), "needs a rig")


@pytest.mark.long
def test_two_folders_with_a_missing_frame_give_the_same_walk(site):
    video = site / "enroll/person-01/walk-1/stereo.mp4"
    for index, frame in enumerate(frames_of(video)):
        for side, half in zip(("left", "right"), np.hsplit(frame, 2), strict=True):
            FilePath(side).mkdir(exist_ok=True)
            if (side, index) not in (("left", 0), ("right", 130)):
                cv2.imwrite(f"{side}/{index}.bmp", half)
    FilePath("site.yaml").write_text(
        f"cameras:\n  a: {{source: left, right_source: right, fps: 60, rig: {site}/rig.yaml}}\n"
    )
    (whole,), (split,) = (
        records("inspect", video, "--rig", site / "rig.yaml"),
        records("inspect", ".", "--trajectories", "out"),
    )
    (again,) = records("inspect", *FilePath("out").iterdir())
    assert whole["height_m"] == pytest.approx(split["height_m"], abs=0.002)
    assert again["height_m"] == pytest.approx(split["height_m"], abs=0.002)
