"""A stereo rig's calibration, and its file."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from gaitid.workers.common import strict_yaml
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.matrices import Format, Matrix, Number, Triple


class Lens(Struct):
    matrix: Matrix
    distortion: Annotated[list[Number], Meta(max_length=12)]  # in OpenCV's order

    def __post_init__(self) -> None:
        if min(self.matrix[0][0], self.matrix[1][1]) <= 0:
            raise ValueError("matrix must have positive focal lengths")


class Pose(Struct):
    """Takes a point p to rotation @ p + translation."""

    rotation: Matrix
    translation_m: Triple

    def __post_init__(self) -> None:
        if not np.allclose(np.dot(self.rotation, np.transpose(self.rotation)), np.eye(3), atol=1e-3):
            raise ValueError("rotation is not a rotation matrix")

    @staticmethod
    def of(rotation: np.ndarray, translation_m: np.ndarray) -> Pose:
        return Pose(rotation.tolist(), np.ravel(translation_m).tolist())

    @property
    def origin_m(self) -> np.ndarray:
        """The point that it takes to zero: a camera's position."""
        return -np.dot(self.translation_m, self.rotation)

    def inverse(self) -> Pose:
        return Pose.of(np.transpose(self.rotation), self.origin_m)

    def then(self, other: Pose) -> Pose:
        return Pose.of(
            np.dot(other.rotation, self.rotation),
            np.dot(other.rotation, self.translation_m) + other.translation_m,
        )


class Rig(Struct):
    size_px: tuple[int, int]  # of one camera: width, height
    left: Lens
    right: Lens
    left_to_right: Pose
    floor_to_left: Pose | None = None
    calibrated: str = ""  # when; a new calibration is what clears a rig that has been moved
    format: Format = 1

    @property
    def baseline_m(self) -> float:
        return float(np.linalg.norm(self.left_to_right.translation_m))


def load_rig(path: Path) -> Rig:
    try:
        return strict_yaml.load(path, Rig)
    except InputError as error:
        if path.is_file() and any(
            mark in path.read_bytes()[:4096] for mark in (b"opencv-matrix", b"camera_matrix")
        ):
            raise InputError(
                f"{path}: an OpenCV or ROS file; convert it with `gaitid calibrate import`"
            ) from error
        raise
