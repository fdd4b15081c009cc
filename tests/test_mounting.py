"""Cameras as they are mounted: rolled, turned, wide, under flickering lamps, and behind a recorder."""

import functools
from pathlib import Path as FilePath

import cv2
import numpy as np
import pytest

from benchmarks.common import frames_of, gaitid, records
from gaitid.service.analysis.camera_check import check_camera
from gaitid.service.analysis.video import VideoFile
from gaitid.service.lab.simulation.footage import Pass
from gaitid.service.lab.simulation.optics import Camera
from gaitid.workers.bus.messages import Cycle, Frame
from gaitid.workers.capture.framing import frame_of
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.flicker import FlickerFilter
from gaitid.workers.vision.silhouette.optics import Optics, OpticsLearner
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from tests.harness import assert_refused
from tests.scenes import RIGHTWARD, a_pass, analysed, filmed, of_type, person

FPS = 15
LEVEL = Camera((320, 240), 380, (0, -7.5, 1.2), tilt_deg=2)


@functools.cache
def level_frames():
    return np.array(filmed([a_pass(start_s=2)], FPS, camera=LEVEL)[0])


def mean_shape(frames):
    cycles = of_type(analysed(frames, FPS)[0], Cycle)
    assert len(cycles) >= 5
    return np.mean([spectrum_of(each)[0].real for each in cycles], axis=0)


def rolled(frame):
    turn = cv2.getRotationMatrix2D((160, 120), 8, 1)
    return cv2.warpAffine(frame, turn, (320, 240), borderMode=cv2.BORDER_REPLICATE)


def barrelled(frame):
    y, x = np.mgrid[-120:120, -160:160].astype(np.float32)
    stretch = 1 + 0.25 * (x**2 + y**2) / 160**2
    return cv2.remap(
        frame, x * stretch + 160, y * stretch + 120, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def flickering(frames):
    turns = 3 * np.linspace(0, 1, 240)[:, None] - 1.3 * np.arange(len(frames))[:, None, None] / FPS
    return (frames * (1 + 0.25 * np.sin(2 * np.pi * turns))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("spoil", [rolled, barrelled])
def test_a_roll_and_a_wide_lens_are_taken_out_of_the_silhouettes(spoil, monkeypatch):
    true, frames = mean_shape(level_frames()), list(map(spoil, level_frames()))
    corrected = np.abs(mean_shape(frames) - true).sum()
    monkeypatch.setattr(OpticsLearner, "straightened", lambda *_: None)
    assert corrected < 0.7 * np.abs(mean_shape(frames) - true).sum()


def test_a_stoop_is_not_taken_for_a_roll(monkeypatch):
    walker, learnt, note = person(1), [], OpticsLearner.note
    walker.traits.lean_deg = 20
    monkeypatch.setattr(
        OpticsLearner, "note", lambda own, *seen: (note(own, *seen), learnt.append(own.optics))
    )
    analysed(
        filmed([Pass.along(RIGHTWARD, "", walker, 2, np.random.default_rng(0))], FPS, camera=LEVEL)[0], FPS
    )
    assert set(learnt) == {Optics()}


def test_flicker_is_corrected_and_mentioned():
    frames = flickering(level_frames())
    assert np.abs(mean_shape(frames) - mean_shape(level_frames())).sum() < 0.05 * mean_shape(frames).sum()
    np.save("lamp.npy", frames)
    record = check_camera("a", CameraSettings(source="lamp.npy", fps=FPS), 3, with_advice=False)
    assert record["problem"] is None and "flickers" in record["remarks"][0]


def test_steady_pictures_and_noise_pass_the_flicker_filter_untouched():
    noise = np.random.default_rng(0).integers(20, 60, (30, 240, 320), np.uint8)
    for frames in (level_frames(), noise):
        flicker, sent = FlickerFilter(), [Frame("a", 0, 0, each) for each in frames]
        assert all(flicker.steadied(each) is each for each in sent)


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_check_says_which_turn_works_and_then_it_does(turn_deg):
    np.save("turned.npy", np.rot90(level_frames(), turn_deg // 90, axes=(1, 2)))
    wrong, right = (
        check_camera("a", CameraSettings(source="turned.npy", fps=FPS, rotate=each), 20, with_advice=True)
        for each in (0, turn_deg)
    )
    assert wrong["advice"] == [f"not upright: set rotate: {turn_deg}, and check again"]
    assert right["advice"] == [] and right["size"] == "320x240"


@pytest.mark.long
def test_identify_says_which_turn_works(store):
    np.save("turned.npy", np.rot90(level_frames(), axes=(1, 2)))
    assert "--rotate 90" in gaitid("identify", "turned.npy", "--fps", FPS).stderr
    (end,) = records("identify", "turned.npy", "--fps", FPS, "--rotate", 90)
    assert end["evidence"]["silhouette"]["cycles"] >= 5
    assert_refused(gaitid("identify", "turned.npy", "--rotate", 45), "90, 180 or 270")


def test_a_picture_is_turned_and_then_mirrored():
    sent = np.arange(32 * 48, dtype=np.uint16).reshape(32, 48)
    frame = frame_of("a", 0, sent, CameraSettings(source="a", rotate=90, mirror=True), 1.0)
    assert np.array_equal(frame.pixels, sent.T) and frame.size_px == (32, 48)


def test_a_recorders_segments_are_one_recording():
    (folder := FilePath("segments")).mkdir()
    for number, part in zip((9, 10, 11), np.split(level_frames(), [50, 75]), strict=True):
        with VideoFile(folder / f"{number}.mp4", FPS) as video:
            for pixels in part:
                video.write(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR))
    (folder / "10.jpg").write_bytes(b"a thumbnail")
    assert np.abs(np.array(frames_of(folder), float) - level_frames()).mean() < 3
    (track,) = records("inspect", folder)
    assert track["cycles"] >= 5

    (folder / "10.mp4").write_bytes(b"cut short")
    remarks = []
    times_s = [time_s for time_s, _ in open_recording(folder, remark=remarks.append).frames]
    assert np.diff(times_s).max() > 2 and "10.mp4" in remarks[0]
