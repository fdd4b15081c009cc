from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from benchmarks.common import gaitid, records
from gaitid.service.calibration.foreign import import_rig
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.sensors import StereoSensor
from gaitid.service.lab.simulation.site import THERMAL_CAMERA
from gaitid.workers.common import strict_yaml
from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.rig import load_rig
from gaitid.workers.vision.silhouette.floor import FloorMap
from tests.harness import assert_refused

SENSOR = StereoSensor(Camera((752, 480), 700, (0, 0, 3.0), tilt_deg=35, roll_deg=2, distortion=(-0.1, 0)))


@pytest.fixture
def rig_file():
    rig = SENSOR.rig()
    rig.floor_to_left = None
    strict_yaml.save(Path("rig.yaml"), rig)


def assert_true_floor(atol):
    found, true = load_rig(Path("rig.yaml")).floor_to_left, SENSOR.rig().floor_to_left
    assert np.allclose(found.rotation, true.rotation, atol=atol) and np.allclose(
        found.origin_m, true.origin_m, atol=3 * atol
    )


def test_floor_from_height_and_tilt(rig_file):
    records("calibrate", "floor", "rig.yaml", "--height-m", 3, "--tilt-deg", 35, "--roll-deg", -2)
    assert_true_floor(1e-6)


def test_floor_from_a_board(rig_file):
    for name, camera in (("left.png", SENSOR.left), ("right.png", SENSOR.right)):
        camera = replace(camera, size_px=(3 * 752, 3 * 480), focal_px=3 * 700)
        x, y = np.floor(
            (np.reshape(camera.position_m[:2], (2, 1, 1)) - 3 * camera.rays[:2] / camera.rays[2]) / 0.2
        )
        dark = (x >= -4) & (x < 6) & (y >= 16) & (y < 23) & ((x + y) % 2 == 0)
        cv2.imwrite(name, cv2.GaussianBlur(np.where(dark, 20, 230).astype(np.uint8), (0, 0), 3)[1::3, 1::3])
    arguments = ("calibrate", "floor", "rig.yaml", "--square-mm", 200, "--pictures")
    assert_refused(gaitid(*arguments, "right.png", "left.png"), "swapped")
    assert records(*arguments, "left.png", "right.png")[0]["error_mm"] < 10
    assert_true_floor(0.005)


def test_thermal_floor_from_four_points():
    places_m = np.array([(-1, 3, 0), (1, 3, 0), (1, 7, 0), (-1, 7, 0), (0.2, 4.4, 0)])
    pixels = THERMAL_CAMERA.project(places_m)[:, :2]
    points = [f"{u:.1f},{v:.1f}={x},{y}" for (u, v), (x, y, _) in zip(pixels, places_m, strict=True)]
    records("calibrate", "thermal", "--size", "320x240", *points[:4])
    assert strict_yaml.load(Path("floor.yaml"), FloorMap).position_m(*pixels[4]) == pytest.approx(
        (0.2, 4.4), abs=0.05
    )
    assert_refused(gaitid("calibrate", "thermal", "--size", "320x240", *points[:3]), "four points")


def test_real_chessboards_in_either_order(data):
    left, right = (data / "calibration/chessboard" / side for side in ("left", "right"))
    straight, crossed = (
        records("calibrate", "rig", *sides, "--square-mm", 25)[0] for sides in ((left, right), (right, left))
    )
    assert straight["error_px"] <= 0.3 and straight["error_mm"] < 1
    assert (straight["swapped"], crossed["swapped"]) == (False, True)
    assert load_rig(Path("rig.yaml")).left_to_right.origin_m[0] == pytest.approx(0.083, abs=0.001)


def test_opencv_and_ros_files(data):
    opencv, ros = (sorted(data.glob(f"calibration/{kind}/*.y*ml")) for kind in ("opencv", "ros"))
    assert_refused(gaitid("calibrate", "import", *opencv), "--size", "--unit")
    assert_refused(
        gaitid("calibrate", "import", *opencv, "--size", "1280x960", "--unit", "mm"), "not for 1280x960"
    )
    assert records("calibrate", "import", *opencv, "--size", "640x480", "--unit", "mm")[0]["swapped"]
    records("calibrate", "import", *ros)
    assert load_rig(Path("rig.yaml")).left_to_right.origin_m == pytest.approx([0.110, 0, 0.001], abs=0.001)


def test_kalibrs_chain_and_ros_files_that_pyyaml_has_saved_give_one_rig():
    lens = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": [-0.2, 0, 1e-05, 0]}
    lens |= {"intrinsics": [450, 450, 376, 240], "resolution": [752, 480]}
    pose = [[1, 0, 0, -0.6], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    Path("chain.yaml").write_text(yaml.safe_dump({"cam0": lens, "cam1": lens | {"T_cn_cnm1": pose}}))
    for name, tx in (("left.yaml", 0), ("right.yaml", -270)):
        matrices = {
            "camera_matrix": [450, 0, 376, 0, 450, 240, 0, 0, 1],
            "distortion_coefficients": lens["distortion_coeffs"],
            "rectification_matrix": np.eye(3).ravel().tolist(),
            "projection_matrix": [450, 0, 376, tx, 0, 450, 240, 0, 0, 0, 1, 0],
        }
        file = {"image_width": 752, "image_height": 480, "distortion_model": "plumb_bob"}
        Path(name).write_text(yaml.safe_dump(file | {key: {"data": data} for key, data in matrices.items()}))
    assert import_rig([Path("chain.yaml")], None, None) == import_rig(
        [Path("left.yaml"), Path("right.yaml")], None, None
    )
    with pytest.raises(InputError, match=r"Tx.*is zero"):
        import_rig([Path("left.yaml")] * 2, None, None)
