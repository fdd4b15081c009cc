from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import a_stage
from gaitid.service.lab.simulation.footage import Pass
from gaitid.service.lab.simulation.gait import Path
from gaitid.workers.bus.messages import Cycle, Frame, SourceEnd, TrackEnd, TrackStart
from gaitid.workers.vision.segmentation import foreground
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.pieces import cleaned, pieces_of
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from gaitid.workers.vision.silhouette.volume import unpack
from tests.scenes import RIGHTWARD, a_pass, analysed, filmed, of_type, overlap, person


@given(st.integers(0, 1000), st.integers(16, 70), st.integers(16, 70), st.sampled_from([np.uint8, np.uint16]))
def test_subtraction_agrees_with_numpy(seed, height, width, dtype):
    rng = np.random.default_rng(seed)
    empty = rng.integers(90, 110, (height, width)).astype(dtype)
    change = rng.choice([0, -80, 80, 25], (height, width), p=[0.85, 0.05, 0.05, 0.05])
    model = empty.astype(np.float32), np.ones(empty.shape, np.float32), 1.0, 0.0, 6.0
    mask = foreground.subtract((empty + change).astype(dtype), Levels(*model), (0, 0, width, height))
    lowness = np.clip((np.arange(height) / height - 0.55) / 0.2, 0, 1)[:, None]
    share = (1 - lowness) * foreground.UPPER_CONTRAST_SHARE + lowness * foreground.LOWER_CONTRAST_SHARE
    assert np.array_equal(mask, np.abs(change) > share * (change**2).sum() / np.abs(change).sum())


@given(st.integers(0, 1000), st.integers(16, 90), st.integers(16, 90))
def test_noise_of_any_size_gives_no_cycle(seed, height, width):
    frames = np.random.default_rng(seed).integers(0, 256, (25, height // 4, width // 4), np.uint8)
    messages, masks = analysed([cv2.resize(frame, (width, height)) for frame in frames], fps=9)
    assert len(masks) == 25 and not of_type(messages, Cycle)


@pytest.mark.parametrize("sensor", [{}, {"contrast": -1}, {"bits": 16}, {"drift_px_per_s": 2.0}], ids=str)
def test_one_walker_is_one_track_with_a_true_outline(sensor):
    frames, truth = filmed([a_pass(start_s=2.5)], **sensor)
    messages, masks = analysed(frames)
    assert len(of_type(messages, TrackStart)) == len(of_type(messages, TrackEnd)) == 1
    assert len(of_type(messages, Cycle)) >= 5
    assert np.mean([overlap(masks[n], truth[n]) for n in range(120, 190)]) > 0.8
    assert not masks[-1].any()


@pytest.mark.parametrize("fps", [8.6, 25, 60])
@pytest.mark.parametrize("cadence_hz", [0.6, 0.92, 1.25])
@pytest.mark.parametrize("path", [RIGHTWARD, Path((0.3, 4), 270, 6)], ids=["side", "front"])
def test_period_is_the_stride_at_any_rate(fps, cadence_hz, path):
    walker = person(2)
    walker.traits.cadence_hz = cadence_hz
    _, truth = filmed([Pass.along(path, "", walker, 0, np.random.default_rng(0))], fps, duration_s=4.5)
    cycles = of_type(analysed([255 * mask.view(np.uint8) for mask in truth], fps, segmented=True)[0], Cycle)
    assert np.median([cycle.period_s for cycle in cycles]) * cadence_hz == pytest.approx(1, abs=0.1)


def test_stored_silhouettes_give_back_the_spectrum_that_was_sent():
    for cycle in of_type(analysed(filmed([a_pass()])[0])[0], Cycle):
        sent, cycle.spectrum = cycle.spectrum, None
        assert np.abs(spectrum_of(cycle) - sent).max() < 1e-3


def test_someone_standing_in_the_first_frame_leaves_no_ghost():
    frames, truth = filmed([a_pass(Path((-1.5, 0), 0, 5.3, pause=(0, 4)))])
    messages, masks = analysed(frames)
    assert overlap(masks[180], truth[180]) > 0.8
    assert of_type(messages, Cycle) and not masks[-1].any()


@pytest.mark.parametrize(("break_s", "roll_px", "is_kept"), [(0.5, 0, True), (3, 0, False), (0.5, 90, False)])
def test_the_background_outlasts_only_a_short_break_in_the_same_scene(break_s, roll_px, is_kept):
    frames, stage, views = filmed([a_pass()], duration_s=3)[0], a_stage(), []
    for n, pixels in enumerate(frames):
        stage.process(Frame("a", n / 30, n, pixels))
    assert of_type(stage.process(SourceEnd("a", 3, final=False)), TrackEnd)
    stage.watchers.append(views.append)
    stage.process(Frame("a", 3 + break_s, 90, np.roll(frames[40], roll_px, axis=0)))
    assert [len(view.outlines) for view in views] == [1] * is_kept


def test_someone_who_pauses_is_not_absorbed():
    frames, truth = filmed([a_pass(replace(RIGHTWARD, pause=(2.5, 40)))], fps=15)
    messages, masks = analysed(frames, fps=15)
    assert overlap(masks[15 * 41], truth[15 * 41]) > 0.8
    assert len(of_type(messages, TrackEnd)) == 1 and not masks[-1].any()


def test_people_who_cross_keep_their_tracks_and_give_no_merged_cycle():
    passes = [a_pass(Path((-3.8, 0.3), 0, 7.6), seed=1), a_pass(Path((3.8, -0.3), 180, 7.6), seed=2)]
    messages, _ = analysed(filmed(passes)[0])
    assert len(of_type(messages, TrackEnd)) == 2
    ways = {(cycle.track, cycle.travel[0] > 0) for cycle in of_type(messages, Cycle)}
    assert len(ways) == 2 and {rightward for _, rightward in ways} == {True, False}
    alone = [cycle for each in passes for cycle in of_type(analysed(filmed([each])[0])[0], Cycle)]
    largest, largest_alone = (
        max(unpack(c.silhouettes).sum((1, 2)).max() for c in cycles)
        for cycles in (of_type(messages, Cycle), alone)
    )
    assert largest < 1.1 * largest_alone


def test_a_walker_cut_by_the_border_or_a_mask_gives_no_features():
    close, _ = filmed([a_pass(Path((-2, -5), 0, 4), start_s=2)])
    for frames, ignore in [
        (close, []),
        (filmed([a_pass()])[0], [[(0, 150), (320, 150), (320, 240), (0, 240)]]),
    ]:
        messages, _ = analysed(frames, ignore=ignore)
        assert not of_type(messages, Cycle)
        assert {end.reason for end in of_type(messages, TrackEnd)} == {"cut by the border"}


@pytest.mark.parametrize("pulse", [0, 6])
def test_a_warm_box_is_not_a_walker(pulse):
    frames = [frame.copy() for frame in filmed([], duration_s=6)[0]]
    for n, frame in enumerate(frames):
        frame[80:180, 2 * n : 2 * n + 30 + round(pulse * np.sin(n / 5))] = 180
    assert not of_type(analysed(frames)[0], Cycle)


@given(st.integers(0, 1000), st.integers(1, 70), st.integers(1, 70), st.floats(0.1, 0.9))
def test_cleaning_and_labelling_agree_with_opencv(seed, height, width, density):
    mask = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8)
    table, runs = pieces_of(mask, False)
    stats = cv2.connectedComponentsWithStats(mask)[2][1:]
    assert sorted(table[table[:, 4] > 0, :5].tolist()) == sorted(
        [x, y, x + w, y + h, a] for x, y, w, h, a in stats.tolist()
    )
    assert (runs[:, 2] - runs[:, 1]).sum() == mask.sum()
    square = np.ones((2 * (height // 60) + 3, 3), np.uint8)
    expected = cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, square)
    assert np.array_equal(cleaned(mask)[5:-5, 4:-4], expected[5:-5, 4:-4])
