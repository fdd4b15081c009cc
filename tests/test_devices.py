"""V4L2 devices, through a mock of the kernel's interface."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.common import records
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA
from gaitid.workers.common import strict_yaml
from tests.harness import wait_for

# Each line of its input is a device's modes and a camera's settings. It prints what the first frame is.
FIRST_FRAMES = """
import json, os, sys
from gaitid.workers.capture.live import live_frames
from gaitid.workers.capture.settings import CameraSettings
for line in sys.stdin:
    os.environ["MOCK_MODES"], settings = json.loads(line)
    try:
        pixels = next(live_frames("a", CameraSettings(source="/dev/video-test", **settings))).pixels
        print(*pixels.shape, pixels.dtype)
    except Exception as error:
        print(error)
"""
CASES = [
    ("YUYV 320 240 30;YUYV 640 480 30;YUYV 1280 720 10", {}, "480 640 uint8"),
    ("YUYV 320 240 30;YUYV 640 480 30", {"size": "320x240"}, "240 320 uint8"),
    ("YUYV 640 240 60;YUYV 1504 480 15", {"rig": "rig.yaml"}, "2 480 752 uint8"),
    ("YUYV 640 240 60", {"rig": "rig.yaml"}, "has no mode 1504x480; it offers YUYV 640x240 at 60"),
    ("YUYV 640 480 30", {"bits": 16}, "has no mode Y16; it offers YUYV 640x480 at 30"),
    ("YUYV 80 60 9;Y16 80 63 9", {"preset": "lepton"}, "60 80 uint16"),
    ("YUYV 256 192 25;YUYV 256 384 25", {"preset": "topdon"}, "192 256 uint16"),
    ("YUYV 256 196 25", {"preset": "ht301"}, "192 256 uint16"),
    ("YUYV 256 196 25", {"preset": "infiray"}, "try preset ht301"),
]


@pytest.fixture(scope="session")
def mock(tmp_path_factory):
    library = tmp_path_factory.mktemp("mock") / "v4l2_mock.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("v4l2_mock.c"), "-ldl"], check=True
    )
    return {**os.environ, "LD_PRELOAD": str(library)}


@pytest.mark.parametrize("unlisted", [{}, {"MOCK_UNLISTED": "1"}], ids=["listed", "unlisted"])
def test_a_device_gives_the_mode_that_is_needed_or_says_that_it_has_none(mock, unlisted):
    strict_yaml.save(Path("rig.yaml"), StereoSensor(RIG_CAMERA).rig())
    lines = "\n".join(json.dumps(case[:2]) for case in CASES)
    result = subprocess.run(
        [sys.executable, "-c", FIRST_FRAMES], input=lines, env=mock | unlisted, capture_output=True, text=True
    )
    for (*_, expected), printed in zip(CASES, result.stdout.splitlines(), strict=True):
        assert printed.endswith(expected)


def test_check_lists_the_modes_and_measures_the_one_that_reaches_the_rate(mock):
    Path("config.yaml").write_text("cameras: {a: {source: /dev/video-test, size: 160x120}}")
    (record,) = records("check", "--seconds", 1, env=mock | {"MOCK_MODES": "YUYV 160 120 5;UYVY 160 120 25"})
    assert record["modes"] == ["UYVY 160x120 at 25", "YUYV 160x120 at 5"] and 12 < record["fps"] < 26


@pytest.mark.long
def test_a_stalled_device_is_not_taken_for_a_hung_worker(mock, start_service):
    environment = mock | {"MOCK_MODES": "YUYV 160 120 25", "MOCK_FRAMES": "5"}
    service = start_service({"a": {"source": "/dev/video-test"}}, env=environment)
    assert wait_for(lambda: service.log("camera lost"))[0]["cause"] == "stopped sending frames"
    assert len([entry for entry in service.log("worker ready") if "capture" in entry["worker"]]) == 1
