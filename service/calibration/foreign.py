"""Rig files as OpenCV's sample, ROS's camera_calibration and Kalibr write them."""

from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import yaml

from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.rig import Lens, Pose, Rig

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001}
BASELINES_M = (0.02, 3.0)
_MAX_BYTES = 1 << 16


def import_rig(paths: list[Path], size_px: tuple[int, int] | None, unit_m: float | None) -> Rig:
    files = [_read(path) for path in paths]
    try:
        if "cam0" in files[0]:
            rig = _from_kalibr(files[0], unit_m or 1.0)
        elif all("camera_matrix" in file for file in files):
            rig = _from_ros(files, unit_m or 1.0)
        else:
            rig = _from_opencv({key: value for file in files for key, value in file.items()}, size_px, unit_m)
        rig = msgspec.convert(msgspec.to_builtins(rig), Rig)
    except KeyError as error:
        raise InputError(
            f"the files lack {error.args[0]}; give OpenCV's two, ROS's left and right, or Kalibr's camchain"
        ) from error
    except (ValueError, TypeError, IndexError, msgspec.ValidationError) as error:
        raise InputError(f"the files do not describe a rig: {error}") from error
    centre_px = np.array(rig.left.matrix)[:2, 2]
    if size_px not in (None, rig.size_px) or np.abs(centre_px / rig.size_px - 0.5).max() > 0.15:
        raise InputError("the calibration is not for {}x{} pictures".format(*(size_px or rig.size_px)))
    if not BASELINES_M[0] < rig.baseline_m < BASELINES_M[1]:
        raise InputError(f"the cameras would be {rig.baseline_m:.3g} m apart; check --unit")
    return rig


def _read(path: Path) -> dict[str, Any]:
    """Only OpenCV's parser reads OpenCV's files, and it reads few others."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: too large for a calibration file")
    text = path.read_text("utf-8-sig", "replace").lstrip()
    try:
        if text.startswith(("%YAML:", "<?xml")) or "opencv-matrix" in text:
            text = text if text.startswith(("%YAML", "<?xml", "{")) else "%YAML:1.0\n" + text
            storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            return {key: _value(storage.getNode(key)) for key in storage.root().keys()}  # noqa: SIM118
        return {key: _plain_value(value) for key, value in yaml.safe_load(text).items()}
    except (
        cv2.error,
        SystemError,
        yaml.YAMLError,
        AttributeError,
        ValueError,
        TypeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: not a calibration file from OpenCV, ROS or Kalibr") from error


def _value(node: cv2.FileNode) -> np.ndarray | str:
    node = node.getNode("data") if node.isMap() else node
    if node.isString():
        return node.string()
    return np.array(
        [node.at(index).real() for index in range(node.size())] if node.isSeq() else [node.real()]
    )


def _plain_value(value: Any) -> Any:
    value = value["data"] if isinstance(value, dict) and "data" in value else value
    return (
        _numbers(value if isinstance(value, list) else [value])
        if isinstance(value, list | int | float)
        else value
    )


def _numbers(values: list) -> np.ndarray:
    """One level of rows at most. YAML takes 1e-05 for text."""
    return np.array([float(each) for row in values for each in (row if isinstance(row, list) else [row])])


def _lens(matrix: np.ndarray, distortion: np.ndarray) -> Lens:
    if distortion[12:].any():
        raise ValueError("tilted sensors are not supported")
    return Lens(matrix.reshape(3, 3).tolist(), distortion[:12].tolist())


def _size(file: dict) -> tuple[int, int]:
    return int(file["image_width"][0]), int(file["image_height"][0])


def _from_opencv(file: dict, size_px: tuple[int, int] | None, unit_m: float | None) -> Rig:
    lenses = [_lens(file[f"K{n}" if f"K{n}" in file else f"M{n}"], file[f"D{n}"]) for n in (1, 2)]
    rotation, translation = file["R"].reshape(3, 3), file["T"]
    size_px = _size(file) if "image_width" in file else size_px
    if size_px is None or unit_m is None:
        raise InputError("OpenCV's files state no picture size or unit of length; give --size and --unit")
    return Rig(size_px, lenses[0], lenses[1], Pose.of(rotation, unit_m * translation))


def _from_ros(files: list[dict], unit_m: float) -> Rig:
    if len(files) != 2 or _size(files[0]) != _size(files[1]):
        raise ValueError("ROS needs two files, left and right, of one picture size")
    for file in files:
        if file["distortion_model"] not in ("plumb_bob", "rational_polynomial"):
            raise ValueError(f"the lens model {file['distortion_model']} is not supported")
    if not any(file["projection_matrix"].reshape(3, 4)[:, 3].any() for file in files):
        raise ValueError(
            "Tx, the fourth number of the right projection_matrix, is zero, so nothing says how far apart the "
            "cameras are; they were calibrated one at a time, and must be calibrated as a pair"
        )
    # Each file gives the turn into the shared rectified frame, and there, minus focal length times position.
    poses = []
    for file in files:
        projection = file["projection_matrix"].reshape(3, 4)
        into_rectified = Pose.of(
            file["rectification_matrix"].reshape(3, 3), -unit_m * projection[:, 3] / projection[0, 0]
        )
        poses.append(into_rectified)
    left, right = (_lens(file["camera_matrix"], file["distortion_coefficients"]) for file in files)
    return Rig(_size(files[0]), left, right, poses[0].then(poses[1].inverse()))


def _from_kalibr(chain: dict, unit_m: float) -> Rig:
    cameras, lenses = (chain["cam0"], chain["cam1"]), []
    for camera in cameras:
        if camera["camera_model"] != "pinhole" or camera["distortion_model"] not in ("radtan", "none"):
            raise ValueError(
                f"the lens model {camera['camera_model']}-{camera['distortion_model']} is not supported"
            )
        fx, fy, cx, cy = _numbers(camera["intrinsics"])
        lenses.append(
            _lens(np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1]), _numbers(camera["distortion_coeffs"] or [0] * 4))
        )
    if cameras[0]["resolution"] != cameras[1]["resolution"]:
        raise ValueError("its two cameras differ in picture size")
    pose = _numbers(cameras[1]["T_cn_cnm1"]).reshape(4, 4)  # from the first camera's frame to the second's
    return Rig(
        tuple(cameras[0]["resolution"]), lenses[0], lenses[1], Pose.of(pose[:3, :3], unit_m * pose[:3, 3])
    )
