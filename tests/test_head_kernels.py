import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import frames_of
from gaitid.workers.vision.head.features import features_of
from gaitid.workers.vision.head.follower import HeadFollower
from gaitid.workers.vision.head.geometry import Eye, triangulate
from gaitid.workers.vision.head.lucas_kanade import Template, lucas_kanade
from gaitid.workers.vision.head.patches import fit_outline, sample
from gaitid.workers.vision.head.rig import Lens, Pose
from gaitid.workers.vision.head.vertex import Head, Pair

seeds = st.integers(0, 2**32 - 1)
anywhere = st.floats(-30, 90) | st.sampled_from([np.nan, np.inf, -1e12])


def texture(seed, size=64):
    return cv2.GaussianBlur(
        np.random.default_rng(seed).normal(size=(size, size)).astype(np.float32), (0, 0), 2
    )


def shifted(image, dx, dy):
    return cv2.warpAffine(image, np.array([[1, 0, dx], [0, 1, dy]]), image.shape[::-1], flags=cv2.INTER_CUBIC)


@given(seeds, st.floats(-3, 3), st.floats(-3, 3))
def test_lucas_kanade_finds_a_shift(seed, dx, dy):
    image = texture(seed)
    assert lucas_kanade(image, shifted(image, dx, dy), (32, 32), (32, 32), 15, 1)[0] == pytest.approx(
        (32 + dx, 32 + dy), abs=0.15
    )


@given(anywhere, anywhere, anywhere, anywhere)
def test_kernels_stay_inside_the_image(x, y, guess_x, guess_y):
    image = texture(0)
    found = lucas_kanade(image, image, (x, y), (guess_x, guess_y), 13, 2)
    assert found is None or (0 <= x <= 63 and 0 <= y <= 63)
    window, pixels = np.zeros((3, 5)), np.full((64, 64), 7, np.uint8)
    window[:, :2] = (x, y), (200, 0), (0, -200)
    assert np.allclose(sample(pixels, window), 7)
    assert fit_outline(pixels, pixels, window, np.zeros(2), 0.03, 1).support == 0


def test_lucas_kanade_agrees_with_opencv_on_real_video(data):
    frames, misses_px = frames_of(data / "foreground/hallandmonitor/video.mp4"), []
    for before, after in zip(frames[40:200:8], frames[41:200:8], strict=True):
        moving = (cv2.absdiff(before, after) > 12).astype(np.uint8)
        moving[:15] = moving[-15:] = moving[:, :15] = moving[:, -15:] = 0
        points = cv2.goodFeaturesToTrack(before, 20, 0.05, 5, mask=moving)
        theirs, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=(15, 15), maxLevel=2)
        for point, their in zip(points[found == 1], theirs[found == 1], strict=True):
            ours = lucas_kanade(before.astype(np.float32), after.astype(np.float32), point, point, 15, 2)
            misses_px.append(np.hypot(*(ours[0] - their)))
    assert len(misses_px) > 200 and max(misses_px) < 0.1


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_a_new_head_is_tried_at_any_rate_and_soon_given_up_if_it_is_none(fps):
    eye, blank = (
        Eye(Lens(np.eye(3).tolist(), []), Pose.of(np.eye(3), np.zeros(3))),
        np.zeros((2, 32, 32), np.uint8),
    )
    follower, tries = HeadFollower((eye, eye), Head(np.ones(3), np.zeros((2, 2)), 1.0), 0.0), 0
    while not follower.is_lost((tries + 1) / fps):
        tries += 1
        assert follower.follow(Pair(blank, blank), tries / fps, 0.0) is None
    assert 1 <= tries <= 3


def test_the_template_does_not_drift():
    image, rng = texture(1), np.random.default_rng(0)
    template = Template(image, (32, 32))
    for n in range(300):
        dx = 2 * np.sin(n / 5)
        found = template.find(
            shifted(image, dx, 0) + rng.normal(0, 0.01, image.shape).astype(np.float32), (32, 32)
        )
    assert found[0] == pytest.approx((32 + dx, 32), abs=0.15)


@given(seeds)
def test_projection_is_opencvs_and_triangulation_undoes_it(seed):
    rng = np.random.default_rng(seed)
    matrix, distortion = np.array([[700, 0, 370], [0, 690, 245], [0, 0, 1.0]]), rng.normal(0, 0.005, 12)
    point_m, sights = rng.uniform([-1, -1, 3], [1, 1, 5]), []
    for x_m in (0, -0.6):
        turn, shift = rng.normal(0, 0.05, 3), np.array([x_m, 0.0, 0.0])
        eye = Eye(Lens(matrix.tolist(), distortion.tolist()), Pose.of(cv2.Rodrigues(turn)[0], shift))
        pixel = eye.window(point_m)[0, :2]
        assert pixel == pytest.approx(
            cv2.projectPoints(point_m[None], turn, shift, matrix, distortion)[0].ravel()
        )
        sights += [eye.origin_m, eye.origin_m + eye.ray(*pixel)]
    assert triangulate(*sights)[0] == pytest.approx(point_m, abs=1e-3)


def textbook_walk(times_s, cadence_hz=0.9, turn_per_m=1e-6):
    phase, along_m = 2 * np.pi * cadence_hz * times_s, 1.4 * cadence_hz * times_s
    heading = np.exp(1j * turn_per_m * along_m)
    place = (heading - 1) / (1j * turn_per_m) + 0.025j * np.sin(phase) * heading
    return np.c_[times_s, place.real, place.imag, 1.7 - 0.018 * np.cos(2 * phase)]


@given(seeds, st.sampled_from([15, 30, 60, 240]), st.floats(0.6, 1.3), st.sampled_from([1e-6, 0.1]))
def test_features_at_any_rate_with_spikes_and_turns(seed, rate_hz, cadence_hz, turn_per_m):
    rng = np.random.default_rng(seed)
    samples = textbook_walk(np.cumsum(rng.uniform(0.6, 1.4, 5 * rate_hz)) / rate_hz, cadence_hz, turn_per_m)
    samples[rng.integers(len(samples)), 1:] += 0.3
    found = features_of(samples)
    assert (found.height_m, found.sway_m, found.bob_m) == pytest.approx((1.7, 0.025, 0.018), abs=0.003)
    assert (found.stride_m, found.cadence_hz) == pytest.approx((1.4, cadence_hz), rel=0.015)
    assert found.swing_deg == pytest.approx(np.degrees(0.7 * turn_per_m), abs=1)


def test_gliding_or_bobbing_on_the_spot_has_no_features():
    gliding, bobbing = textbook_walk(np.arange(200) / 60), textbook_walk(np.arange(200) / 60)
    gliding[:, 3], bobbing[:, 1] = 1.7, 0
    assert features_of(gliding) is None and features_of(bobbing) is None
