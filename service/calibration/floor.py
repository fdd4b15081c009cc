"""Where the floor is. Its origin lies under the rig's left camera, with y the way that it looks, and z up."""

import cv2
import numpy as np

from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.rig import Pose
from gaitid.workers.vision.silhouette.floor import FloorMap

TYPICAL_RANGE_M = 4.0
_TAPE_M, _INCLINOMETER_DEG = 0.005, 0.2  # what a height and a tilt are usually measured to


def from_height_and_tilt(height_m: float, tilt_deg: float, roll_deg: float) -> tuple[Pose, float]:
    """The floor's pose, and the error in a head's height at 4 m that such measuring leaves, in mm."""
    tilt, roll = np.radians([tilt_deg, roll_deg])
    up = np.array([-np.sin(roll) * np.cos(tilt), -np.cos(roll) * np.cos(tilt), -np.sin(tilt)])
    return _pose(up, height_m), 1000 * float(
        np.hypot(_TAPE_M, TYPICAL_RANGE_M * np.radians(_INCLINOMETER_DEG))
    )


def from_boards(boards_m: np.ndarray) -> tuple[Pose, float]:
    """The same from boards on the floor, as (boards, cameras, corners, 3) in the left camera's frame.

    The error is how far each single sight of a board would put the floor from there, across the walkway.
    """
    pose = _plane_through(boards_m.reshape(-1, 3))
    if pose.origin_m[2] < 1.0 or pose.rotation[2][2] > 0.2:
        raise InputError(f"the rig would be {pose.origin_m[2]:.2f} m up; is the board flat on the floor?")
    walkway_m = np.array([(x, TYPICAL_RANGE_M + y, 0) for x in (-1, 1) for y in (-2, 2)])
    sights = [pose.then(_plane_through(points_m).inverse()) for board_m in boards_m for points_m in board_m]
    heights_m = [walkway_m @ sight.rotation[2] + sight.translation_m[2] for sight in sights]
    return pose, 1000 * float(np.sqrt(np.mean(np.square(heights_m))))


def _plane_through(points_m: np.ndarray) -> Pose:
    middle_m = points_m.mean(axis=0)
    normal = np.linalg.svd(points_m - middle_m, full_matrices=False)[2][2]
    return _pose(normal * -np.sign(normal @ middle_m), float(abs(normal @ middle_m)))


def height_and_tilt(pose: Pose) -> tuple[float, float]:
    return float(pose.origin_m[2]), float(np.degrees(np.arcsin(-pose.rotation[2][2])))


def _pose(up: np.ndarray, height_m: float) -> Pose:
    ahead = np.array([0.0, 0.0, 1.0]) - up[2] * up
    ahead /= np.linalg.norm(ahead)
    return Pose.of(np.stack([np.cross(ahead, up), ahead, up], axis=1), -height_m * up)


def floor_map(size_px: tuple[int, int], pixels: np.ndarray, places_m: np.ndarray) -> tuple[FloorMap, float]:
    """From four or more known points. The error, in mm, is their misfit or one pixel's worth, whichever is more."""
    if len(pixels) < 4 or ((pixels < 0) | (pixels > size_px)).any():
        raise InputError("give at least four points, all inside the picture")
    matrix, _ = cv2.findHomography(pixels, places_m)
    if matrix is None or np.linalg.cond(matrix) > 1e9:
        raise InputError("three of the points lie on one line")
    divisors = np.c_[pixels, np.ones(len(pixels))] @ matrix[2]
    matrix = matrix * np.sign(divisors[0])
    # Pixel rows count downward, so a true view of the floor reverses handedness.
    if (divisors * divisors[0] <= 0).any() or np.linalg.det(matrix) > 0:
        raise InputError("no camera sees the points so; are two mixed up, or is x not to the right of y?")
    here_m, beside_m = (cv2.perspectiveTransform(pixels[None] + shift, matrix)[0] for shift in (0.0, 0.7))
    error_m = max(np.linalg.norm(here_m - other, axis=1).mean() for other in (places_m, beside_m))
    return FloorMap(size_px, matrix.tolist()), 1000 * float(error_m)
