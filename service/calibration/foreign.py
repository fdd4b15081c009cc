"""Rig files as OpenCV's sample and ROS's camera_calibration write them."""

from pathlib import Path

import cv2
import msgspec
import numpy as np

from workers.common.errors import InputError
from workers.vision.head.rig import Lens, Pose, Rig

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001}
BASELINES_M = (0.02, 3.0)
_MAX_BYTES = 1 << 20


def import_rig(paths: list[Path], size_px: tuple[int, int] | None, unit_m: float | None) -> Rig:
    files = [_read(path) for path in paths]
    try:
        if all("camera_matrix" in file for file in files):
            rig = _from_ros(files, unit_m or 1.0)
        else:
            rig = _from_opencv({key: value for file in files for key, value in file.items()}, size_px, unit_m)
        rig = msgspec.convert(msgspec.to_builtins(rig), Rig)
    except KeyError as error:
        raise InputError(
            f"the files lack {error.args[0]}; give OpenCV's two, or ROS's left and right"
        ) from error
    except (ValueError, IndexError, msgspec.ValidationError) as error:
        raise InputError(f"the files do not describe a rig: {error}") from error
    centre_px = np.array(rig.left.matrix)[:2, 2]
    if size_px not in (None, rig.size_px) or np.abs(centre_px / rig.size_px - 0.5).max() > 0.15:
        raise InputError("the calibration is not for {}x{} pictures".format(*(size_px or rig.size_px)))
    if not BASELINES_M[0] < rig.baseline_m < BASELINES_M[1]:
        raise InputError(f"the cameras would be {rig.baseline_m:.3g} m apart; check --unit")
    return rig


def _read(path: Path) -> dict[str, np.ndarray | str]:
    """OpenCV's own parser reads both, once the text starts as it expects."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: too large for a calibration file")
    text = path.read_text("utf-8-sig", "replace").lstrip()
    text = text if text.startswith(("%YAML", "<?xml", "{")) else "%YAML:1.0\n" + text
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return {key: _value(storage.getNode(key)) for key in storage.root().keys()}  # noqa: SIM118
    except (cv2.error, SystemError) as error:
        raise InputError(f"{path}: not a calibration file from OpenCV or ROS") from error


def _value(node: cv2.FileNode) -> np.ndarray | str:
    node = node.getNode("data") if node.isMap() else node
    if node.isString():
        return node.string()
    return np.array(
        [node.at(index).real() for index in range(node.size())] if node.isSeq() else [node.real()]
    )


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
