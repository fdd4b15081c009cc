"""Footage that cuts from one walker to another, as that of a camera which records only on motion does."""

import numpy as np
import pytest

from gaitid.service.lab.simulation.footage import Pass
from gaitid.service.lab.simulation.gait import Path
from gaitid.workers.bus.messages import Cycle, Interruption, TrackEnd, TrackStart
from tests.scenes import a_pass, analysed, filmed, of_type, person


def spliced(path, fps, stature_m=1.75):
    """The messages, and the time of the cut. The first walker has reached the middle, from the left."""
    first, second = person(1), person(2)
    first.traits.stature_m, second.traits.stature_m = 1.75, stature_m
    rng = np.random.default_rng(0)
    arriving = Pass.along(Path((-4, 0), 0, 4), "first", first, 2, rng)
    leaving = Pass.along(path, "second", second, arriving.end_s, rng)
    return analysed(filmed([arriving, leaving], fps)[0], fps)[0], arriving.end_s


def spans(cycle, time_s):
    """Whether a good part of it is on each side of that time."""
    return 0.2 < np.mean(cycle.time_s + cycle.offsets_s > time_s) < 0.8


@pytest.mark.parametrize("fps", [9, 15, 30])
def test_a_cut_to_somebody_going_back_ends_the_track(fps):
    messages, cut_s = spliced(Path((0, 0), 180, 4), fps)
    kinds = [type(each) for each in messages if isinstance(each, TrackStart | TrackEnd)]
    assert kinds == [TrackStart, TrackEnd] * 2
    assert [end.reason for end in of_type(messages, TrackEnd)] == ["", ""]
    assert not any(spans(cycle, cut_s) for cycle in of_type(messages, Cycle))


def test_a_cut_to_somebody_a_step_ahead_ends_the_track():
    messages, _ = spliced(Path((0.6, 0), 0, 3.4), 15)
    assert len(of_type(messages, TrackEnd)) == 2


def test_a_cut_to_somebody_shorter_is_an_interruption():
    messages, cut_s = spliced(Path((0, 0), 0, 4), 15, stature_m=1.55)
    (interruption,) = of_type(messages, Interruption)
    assert interruption.since_s == pytest.approx(cut_s, abs=0.2)
    assert not any(spans(cycle, cut_s) for cycle in of_type(messages, Cycle))


@pytest.mark.parametrize("fps", [9, 30])
@pytest.mark.parametrize(
    "path",
    [Path((0, -0.5), 0, 5, turn_deg_per_m=115), Path((-3, 0), 0, 6, pause=(2, 0.7)), Path((0.3, 2), 270, 5)],
    ids=["tight circle", "brief stop", "head-on"],
)
def test_what_a_walker_can_do_is_no_cut(path, fps):
    messages, _ = analysed(filmed([a_pass(path, start_s=2)], fps)[0], fps)
    assert len(of_type(messages, TrackEnd)) == 1 and not of_type(messages, Interruption)
