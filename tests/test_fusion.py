"""Association, from each sensor's real stage, with heads taken from the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common import a_stage
from gaitid.service.lab.simulation.footage import Pass
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.site import THERMAL_CAMERA, true_floor
from gaitid.workers.bus.messages import Frame, HeadPoint, SourceEnd, TimeMark
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.vision.trajectory_stage import TrajectoryStage
from tests.scenes import filmed, person


def in_file(count, gap_s):
    """Of one build and pace, so that only time and place tell them apart."""
    path = Path((0.3, 8.8), 270, 7.6)
    first = Pass.along(path, "", person(1), 2.2, np.random.default_rng(0))
    return [replace(first, start_s=first.start_s + n * gap_s) for n in range(count)]


def thermal_messages(passes, late_s, calibrated):
    stage = a_stage("thermal", floor=true_floor(THERMAL_CAMERA) if calibrated else None)
    frames = [
        Frame("thermal", n / 30 + late_s, n, pixels)
        for n, pixels in enumerate(filmed(passes, camera=THERMAL_CAMERA)[0])
    ]
    return [(each.time_s, stage.process(each)) for each in [*frames, SourceEnd("thermal", frames[-1].time_s)]]


def rig_messages(passes):
    timed, places = [], {}
    for number, each in enumerate(passes):
        stage, times_s = TrajectoryStage("rig"), np.arange(np.ceil(60 * each.start_s), 60 * each.end_s) / 60
        stage._track = 10 * number
        points = [
            HeadPoint("rig", t, 0, tuple(p))
            for t, p in zip(times_s, each.vertex_at(times_s).tolist(), strict=True)
        ]
        for point in [*points, SourceEnd("rig", each.end_s)]:
            for message in stage.process(point):
                if isinstance(message, TimeMark):
                    places.setdefault(message.time_s, []).extend(message.positions)
                elif not isinstance(message, SourceEnd):
                    timed.append((point.time_s, [message]))
    timed += [(time_s, [TimeMark("rig", time_s, positions)]) for time_s, positions in places.items()]
    return [*timed, (passes[-1].end_s + 1, [SourceEnd("rig", passes[-1].end_s + 1)])]


def joined_tracks(timed, delay_s=None):
    """For each walker that ended, when each of its tracks began."""
    cameras = {"thermal": CameraSettings(source="a", delay_s=delay_s), "rig": CameraSettings(source="a.csv")}
    identifier, walkers, ended = Identifier(Gallery(Templater(MatchSettings()), []), cameras), {}, []
    for _, messages in sorted(timed, key=lambda each: each[0]):
        for message in embedded(identifier.gallery.model, messages):
            ended += [event.track for event in identifier.process(message) if event.phase == "end"]
            walkers |= {walker.id: walker for walker in identifier.in_view()}
    return [{each.camera: each.started_s for each in walkers[track].tracks} for track in ended]


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_lone_walker_is_one_track(calibrated):
    passes = in_file(1, 0)
    (walker,) = joined_tracks(thermal_messages(passes, 0.5, calibrated) + rig_messages(passes))
    assert set(walker) == {"thermal", "rig"}


@pytest.mark.parametrize(
    ("gap_s", "late_s", "stated", "calibrated", "fused"),
    [
        (0.95, 0, True, True, 2),
        (1.6, 0, True, True, 2),
        (1.6, 0.5, False, True, 2),
        (1.6, -0.5, False, True, 2),
        (0.95, 0.5, False, True, 0),  # within the delay that is allowed for, either could be the other
        (1.6, 0.5, False, False, 0),
    ],
)
def test_walkers_in_file_are_fused_only_where_they_cannot_be_mixed_up(
    gap_s, late_s, stated, calibrated, fused
):
    passes = in_file(2, gap_s)
    walkers = joined_tracks(
        thermal_messages(passes, late_s, calibrated) + rig_messages(passes), 0.5 if stated else None
    )
    joined = [walker for walker in walkers if len(walker) == 2]
    assert (len(joined), len(walkers)) == (fused, 4 - fused)
    # The thermal camera announces a walker about a second after they set off.
    assert all(abs(walker["thermal"] - late_s - walker["rig"] - 1.0) < 0.45 for walker in joined)


def test_one_sensor_carries_on_when_the_other_falls_silent():
    passes = in_file(1, 0)
    alive = [(0.0, [TimeMark("rig", 0.0, [])])]
    assert [set(walker) for walker in joined_tracks(alive + thermal_messages(passes, 0, True))] == [
        {"thermal"}
    ]
