"""What the outline network adds, and when it is spared."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import a_stage
from benchmarks.corridor import CAMERA, ShinyFloor
from gaitid.service.lab.simulation.footage import film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor
from gaitid.workers.bus.messages import Cycle, Frame, TrackEnd, TrackStart
from gaitid.workers.capture.pairs import halves
from gaitid.workers.common.networks import Network
from gaitid.workers.vision.segmentation.maps import read_maps
from gaitid.workers.vision.segmentation.outlines import find_outlines
from gaitid.workers.vision.segmentation.spot_checks import SpotChecks
from gaitid.workers.vision.silhouette.volume import align, unpack
from gaitid.workers.vision.tracking.association import pairs_of
from tests.scenes import SIDE_CAMERA, a_pass, analysed, filmed, of_type, overlap


@pytest.fixture
def crops(monkeypatch):
    """How many the network is shown in each run."""
    counts, run = [], Network.run
    monkeypatch.setattr(
        Network, "run", lambda network, batch: counts.append(len(batch)) or run(network, batch)
    )
    return counts


def test_a_shadow_is_no_part_of_the_outline(crops):
    shots = list(film(StereoSensor(SIDE_CAMERA, shadow_share=0.5), [a_pass(start_s=2)], 30))
    messages, masks = analysed([halves(pixels)[0] for pixels, _ in shots])
    middle = range(110, 170)
    assert np.mean([overlap(masks[n], shots[n][1][:, :320] > 0) for n in middle]) > 0.75
    assert [end.reason for end in of_type(messages, TrackEnd)] == [""] and sum(crops) > 50


def test_a_clean_camera_mostly_spares_the_network_and_an_empty_one_wholly(crops):
    analysed(filmed([], duration_s=4)[0])
    assert not crops
    messages, _ = analysed(filmed([a_pass(start_s=2)])[0])
    assert len(of_type(messages, Cycle)) >= 6 and 0 < sum(crops) < 40


def test_without_outlines_the_network_never_runs_and_a_clean_walk_still_gives_cycles(crops):
    messages, _ = analysed(filmed([a_pass(start_s=2)])[0], outlines=False)
    assert len(of_type(messages, Cycle)) >= 6 and not crops


def test_two_who_walk_abreast_and_touch_each_give_cycles():
    passes = [a_pass(Path((x_m, 3), 270, 5), seed, start_s=2) for x_m, seed in ((-0.2, 1), (0.2, 2))]
    messages, _ = analysed(filmed(passes)[0])
    assert len({cycle.track for cycle in of_type(messages, Cycle)}) == 2


@pytest.mark.parametrize(("stride_s", "reason"), [(2.4, ""), (3.6, "too slow")])
def test_a_slow_stride_is_measured_or_refused(stride_s, reason):
    frames = filmed([a_pass(start_s=1)])[0]
    usual_s = np.median([cycle.period_s for cycle in of_type(analysed(frames)[0], Cycle)])
    messages, _ = analysed(frames, fps=30 * usual_s / stride_s)
    assert [end.reason for end in of_type(messages, TrackEnd)] == [reason]
    assert all(cycle.period_s == pytest.approx(stride_s, rel=0.06) for cycle in of_type(messages, Cycle))


def test_somebody_who_stands_is_outlined_only_now_and_then(crops):
    standing = a_pass(Path((-3.8, 0), 0, 7.6, pause=(2.5, 10)), start_s=2)
    shots = film(StereoSensor(SIDE_CAMERA, shadow_share=0.5), [standing], 15)
    stage, counts, messages = a_stage(), [], []
    for n, (pixels, _) in enumerate(shots):
        messages += stage.process(Frame("a", n / 15, n, halves(pixels)[0]))
        counts.append(sum(crops))
    assert 0 < counts[15 * 13] - counts[15 * 8] < 0.6 * 15 * 5
    assert len(of_type(messages, TrackStart)) == 1 and of_type(messages, Cycle)[-1].time_s > 16


def test_a_reflection_in_the_floor_is_no_second_walker():
    frames = [
        pixels for pixels, _ in film(ShinyFloor(CAMERA), [a_pass(Path((0.3, 11), 270, 9), start_s=2)], 20)
    ]
    assert len(of_type(analysed(frames, 20)[0], TrackStart)) == 1


@given(st.floats(8, 15), st.floats(20, 40), st.floats(-3, 3), st.floats(0.4, 3))
def test_a_field_is_read_as_its_fine_mask_would_be(across, down, shift, step_px):
    def ellipse(zoom):
        y, x = (np.mgrid[: 96 * zoom, : 64 * zoom] + 0.5) / zoom
        return (30 - 30 * np.hypot((x - 32 - shift) / across, (y - 48) / down)).astype(np.float32)

    maps = np.array([[ellipse(1), ellipse(1)]])
    (outline,) = read_maps(maps, np.array([[5.0, 7.0, step_px]]), (400, 400)).outlines()
    extent = 5 + step_px * (32 + shift - across), 7 + step_px * (48 - down)
    assert outline.extent[:2] == pytest.approx(extent, abs=0.15 * step_px)
    assert outline.area_px == pytest.approx(np.pi * across * down * step_px**2, rel=0.1)
    (fine,) = find_outlines((ellipse(4) > 0).view(np.uint8), 1)
    assert overlap(unpack(outline.body.silhouette), unpack(align(fine.mask))) > 0.96
    assert outline.body.certainty > 0.8 and outline.body.hidden_share == 0


@given(st.permutations(range(4)))
def test_the_tracker_pairs_people_by_place_in_whatever_order_they_are_found(order):
    expected = np.array([(30.0 * n, 0, 30 * n + 25, 80, 30 * n + 12) for n in range(5)])
    found = np.vstack([expected[order] + 9, expected[4] + 200])
    assert pairs_of(expected, found, np.zeros(5)) == [(row, order.index(row)) for row in range(4)]


def test_plain_foreground_stands_in_with_nearly_the_networks_silhouette(monkeypatch):
    """Or somebody who is enrolled walking alone would be missed in company, where the network outlines them."""
    differences, compare = [], SpotChecks.compare

    def noted(checks, outlined, figure, picture, levels, time_s):
        compare(checks, outlined, figure, picture, levels, time_s)
        if outlined.body.check and checks.trusts_camera:
            own, plain = outlined.body.silhouette, checks.trimmed(figure, picture, levels, 1.0).silhouette
            differences.append(np.bitwise_count(own ^ plain).sum() / np.bitwise_count(own).sum())

    monkeypatch.setattr(SpotChecks, "compare", noted)
    passes = [a_pass(Path((-4, 8), 0, 8), seed, start_s=2 + 7 * seed) for seed in range(2)]
    analysed([pixels for pixels, _ in film(ThermalSensor(CAMERA), passes, 20)], 20)
    assert len(differences) >= 4 and np.mean(differences) < 0.085
