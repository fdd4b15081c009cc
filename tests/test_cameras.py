"""What real cameras do to their pictures."""

from pathlib import Path as FilePath

import numpy as np
import pytest

from benchmarks.common import frames_of, gaitid, records
from gaitid.service.lab.simulation.footage import film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA
from gaitid.workers.bus.messages import Cycle, Frame, SourceEnd, Stride, TrackStart
from gaitid.workers.capture.framing import picture_in
from gaitid.workers.capture.pairs import halves
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common import strict_yaml
from gaitid.workers.vision.feed import CameraFeed
from tests.scenes import a_pass, analysed, filmed, of_type

COUNTS = np.random.default_rng(0).integers(0, 16000, (512, 256), np.uint16)


@pytest.mark.parametrize(
    ("settings", "sent", "picture"),
    [
        ({"preset": "lepton"}, COUNTS[:122], COUNTS[:120]),
        ({"preset": "lepton"}, COUNTS[:120], COUNTS[:120]),
        ({"preset": "lepton", "telemetry": "top"}, COUNTS[:122], COUNTS[2:122]),
        ({"preset": "boson"}, COUNTS[:258], COUNTS[:256]),
        ({"preset": "lepton"}, COUNTS[:63], COUNTS[:60]),
        ({"telemetry": "top"}, COUNTS[:120], COUNTS[:120]),
        ({"preset": "topdon"}, COUNTS[:384], COUNTS[192:384]),
        ({"black_hot": True}, COUNTS, 65535 - COUNTS),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_the_picture_is_taken_out_of_the_frame(settings, sent, picture):
    assert np.array_equal(picture_in(sent, CameraSettings(source="0", **settings)), picture)


@pytest.mark.long
def test_a_9_hz_camera_that_repeats_frames_is_measured_and_recognised(site, store):
    frames = frames_of(site / "enroll/person-01/walk-1/thermal.mp4")
    np.save("slow.npy", np.repeat(frames[::3], 3, axis=0))
    FilePath("config.yaml").write_text(
        "cameras:\n  slow: {source: slow.npy}\n  gone: {source: /dev/video99}\n"
    )
    assert [event["person"] for event in records("identify", "slow.npy")] == ["person-01"]
    (slow,) = records("check", "slow")
    assert (slow["size"], slow["bits"], slow["fps"]) == ("320x240", 8, 30) and slow[
        "new_fps"
    ] == pytest.approx(10, abs=1.5)
    assert gaitid("check", "gone").returncode == 1


def upset(frames, kind):
    noise = np.random.default_rng(0).normal(0, 1, (len(frames), 240, 320))
    changed = np.array(frames, float)
    if kind == "shutter":
        changed[90:120] = changed[89]
        changed[120:] += 25
    elif kind == "gain":
        changed[100:] = 1.6 * changed[100:] - 30
    elif kind == "lights":
        changed[100:130] = 0.05 * changed[100:130] + noise[100:130] + 3
    else:
        changed[100:] = np.roll(changed[100:], 9, axis=1)
    return changed.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("kind", ["shutter", "gain", "lights", "knock"])
def test_an_upset_makes_no_false_walker(kind):
    assert not of_type(analysed(upset(filmed([], duration_s=9)[0], kind))[0], TrackStart)
    messages, _ = analysed(upset(filmed([a_pass(start_s=1)])[0], kind))
    assert all(cycle.travel[0] > 0.5 for cycle in of_type(messages, Cycle)) and of_type(messages, Cycle)


@pytest.mark.parametrize(("tilt_deg", "state"), [(0, "ok"), (1, "moved")])
def test_a_knocked_rig_gives_no_strides_even_after_a_restart(tmp_path, tilt_deg, state):
    strict_yaml.save(FilePath("rig.yaml"), StereoSensor(RIG_CAMERA).rig())
    knocked = Camera(
        RIG_CAMERA.size_px,
        700,
        RIG_CAMERA.position_m,
        tilt_deg=24 + tilt_deg,
        distortion=RIG_CAMERA.distortion,
    )
    for camera, passes in ((RIG_CAMERA, []), (knocked, [a_pass(Path((0.3, 6.5), 270, 3.5), start_s=0.5)])):
        feed = CameraFeed("rig", CameraSettings(source="a", rig="rig.yaml"), tmp_path)
        frames = enumerate(film(StereoSensor(camera), passes, 30, None if passes else 2))
        messages = [
            m for n, (pixels, _) in frames for m in feed.take(Frame("rig", n / 30, n, halves(pixels)))
        ]
        health = feed.report(1.0)[-1]
    assert health.state == state
    assert bool(of_type(messages + feed.take(SourceEnd("rig", 9)), Stride)) == (state == "ok")


def test_health_tells_nobody_there_from_blind(tmp_path):
    empty = filmed([], duration_s=6)[0]
    cases = {
        "ok": empty,
        "frozen": [empty[0]] * 180,
        "saturated": [np.full_like(empty[0], 255)] * 30,
        "resized": [*empty[:60], *(frame[:120].copy() for frame in empty[:60])],
    }
    for state, frames in cases.items():
        feed = CameraFeed("a", CameraSettings(source="a"), tmp_path)
        for n, pixels in enumerate(frames):
            feed.take(Frame("a", n / 30, n, pixels))
            health = feed.report(1.0)[-1]
        assert (health.state, health.walkers) == (state, 0)
