"""What the outline network adds, and when it is spared."""

import numpy as np
import pytest

from gaitid.service.lab.simulation.footage import film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.workers.bus.messages import Cycle, TrackEnd
from gaitid.workers.capture.pairs import halves
from gaitid.workers.common.networks import Network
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
