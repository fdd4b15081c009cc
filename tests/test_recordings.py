import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.common import frames_of, gaitid, records
from gaitid.service.analysis.video import VideoFile
from gaitid.workers.capture.clock import CaptureClock
from gaitid.workers.capture.settings import redacted
from gaitid.workers.common.errors import InputError
from tests.harness import assert_refused


def write_video(path, frames):
    with VideoFile(Path(path), 30) as video:
        for frame in frames:
            video.write(frame)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_form_gives_the_same_frames(dtype):
    frames = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (12, 32, 48), dtype)
    np.save("a.npy", frames)
    np.save("columns.npy", np.asfortranarray(frames).astype(frames.dtype.newbyteorder(">")))
    np.savez_compressed("a.npz", frames)
    write_video("a.mkv", frames)
    Path("é folder").mkdir()
    for index, frame in enumerate(frames):
        cv2.imwrite(f"é folder/frame{index}.PNG", frame)
    for name in ("a.npy", "columns.npy", "a.npz", "a.mkv", "é folder"):
        read = np.array(frames_of(Path(name)))
        assert read.dtype == dtype and np.array_equal(read, frames), name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "no such file"),
        ("empty.mp4", "empty"),
        ("notes.txt", "video"),
        ("half.mp4", "truncated"),
        ("half.npy", "truncated"),
        ("half.npz", "truncated"),
        ("flat.npy", "shape"),
        ("pickle.npy", "pixels must be"),
        ("folder", "no images"),
    ],
)
def test_a_bad_file_names_its_fault(name, cause):
    Path("empty.mp4").touch()
    Path("notes.txt").write_text("not a video\n" * 500)
    Path("folder").mkdir()
    np.save("flat.npy", np.zeros((30, 30), np.uint8))
    np.save("pickle.npy", np.full((2, 30, 30), None))
    if name.startswith("half"):
        {"npy": np.save, "npz": np.savez}.get(name[-3:], write_video)(name, np.ones((40, 32, 32), np.uint8))
        Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        frames_of(Path(name))


def test_a_bad_file_stops_no_other(site):
    for person, name, data in (
        ("a", "walk.dav", (site / "enroll/person-01/walk-1/thermal.mp4").read_bytes()),
        ("b", "walk.x", b"?"),
    ):
        Path("people", person).mkdir(parents=True)
        Path("people", person, name).write_bytes(data)
    result = gaitid("enroll", "--folders", "people")
    assert result.returncode == 1 and "walk.x: not a video" in result.stderr and "enrolled a" in result.stdout
    result = gaitid("identify", "people/b/walk.x", "people/a/walk.dav")
    assert result.returncode == 2 and "identified a" in result.stdout


@pytest.mark.long
def test_a_recording_with_no_usable_walk_says_why(site, store):
    frames = frames_of(site / "enroll/person-01/walk-1/thermal.mp4")
    np.save("still.npy", [frames[0]] * 40)
    np.save("brief.npy", [frames[0]] * 70 + frames[70:90])
    assert_refused(gaitid("enroll", "somebody", "still.npy"), "nothing moved")
    assert "too short" in gaitid("identify", "brief.npy").stderr
    assert [(e["verdict"], e["reason"]) for e in records("identify", "brief.npy")] == [
        ("insufficient", "too short")
    ]


def test_inspect_writes_a_picture_and_a_mask_for_every_frame(site):
    recording = site / "enroll/person-01/walk-1/thermal.mp4"
    (track,) = records("inspect", recording, "--video", "seen.mp4", "--masks", "masks.npz")
    masks = np.load("masks.npz")["frames"]
    assert track["cycles"] > 4 and set(np.unique(masks)) == {0, 255}
    assert len(masks) == len(frames_of(recording)) == len(frames_of(Path("seen.mp4")))


def test_bursts_on_the_network_do_not_disturb_capture_times():
    clock, stamps_s = CaptureClock(), np.arange(300) / 30
    times_s = [clock.time_of(stamp_s, 1000 + np.ceil(stamp_s * 4) / 4) for stamp_s in stamps_s]
    assert np.allclose(np.diff(times_s), 1 / 30, rtol=0.03)


def test_a_stream_with_no_times_is_timed_by_its_arrivals_less_their_jitter():
    clock, sent_s = CaptureClock(), 1000 + np.arange(100) / 10
    times_s = [clock.time_of(None, each) for each in sent_s + np.random.default_rng(0).uniform(0, 0.09, 100)]
    assert np.allclose(np.diff(times_s)[10:], 0.1, atol=0.025)


@pytest.mark.parametrize(
    "url", ["rtsp://me:s3cret@cam/a", "rtsp://me:a@b/ s3cret@cam", "http://cam/v?pwd=s3cret"]
)
def test_passwords_are_redacted(url):
    assert "s3cret" not in redacted(url) and "cam" in redacted(url)


def test_capture_never_imports_numba():
    code = "import sys, gaitid.service.worker_process, gaitid.workers.capture.worker; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
