from pathlib import Path as FilePath

import numpy as np
import pytest

from gaitid.service.analysis.camera_check import check_camera
from gaitid.service.analysis.placement import advice_on_angles
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.workers.capture.settings import CameraSettings
from tests.scenes import SIDE_CAMERA, a_pass, filmed


@pytest.mark.parametrize(
    ("camera", "fps", "advice"),
    [
        (SIDE_CAMERA, 30, []),
        (SIDE_CAMERA, 5, ["frame rate too low"]),
        (Camera((320, 240), 300, (0, -12, 2), tilt_deg=5), 30, ["too small"]),
        (Camera((320, 240), 380, (0, -7.5, 2), tilt_deg=-5), 30, ["feet cut off"]),
        (Camera((320, 240), 380, (0, -3, 8), tilt_deg=67), 30, ["camera too steep"]),
        (Camera((130, 240), 380, (0, -7.5, 2), tilt_deg=8), 30, ["too few strides"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_advice_names_what_to_change(camera, fps, advice):
    np.save("trial.npy", filmed([a_pass(Path((-3.8, 0), 0, 7.6), start_s=1)], fps, camera=camera)[0])
    given = check_camera(
        "a", CameraSettings(source=str(FilePath("trial.npy")), fps=fps), 20, with_advice=True
    )["advice"]
    assert len(given) >= len(advice) and all(
        any(line.startswith(start) for line in given) for start in advice
    ), given
    assert advice or not given


def test_only_a_zone_with_two_cameras_is_told_which_angles_are_best():
    cameras = [CameraSettings(source="a", zone=zone) for zone in ("hall", "hall", "door")]
    (line,) = advice_on_angles([*cameras, CameraSettings(source="a.csv", zone="door")])
    assert line.startswith("hall:") and "from the side" in line
