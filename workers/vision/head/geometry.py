"""Points on the floor's frame to pixels and back, one at a time: no frame is ever rectified."""

import cv2
import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.head.rig import Lens, Pose


class Eye:
    """One calibrated camera. `packed` is all of it as the one array that kernels take."""

    def __init__(self, lens: Lens, floor_to_camera: Pose) -> None:
        self._matrix = np.array(lens.matrix, float)
        self._distortion = np.r_[lens.distortion, np.zeros(12)][:12]
        self._rotation, self.origin_m = np.array(floor_to_camera.rotation, float), floor_to_camera.origin_m
        pinhole = self._matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
        self.packed = np.r_[self.origin_m, self._rotation.ravel(), pinhole, self._distortion]

    def ray(self, x_px: float, y_px: float) -> np.ndarray:
        """The unit vector through a pixel."""
        pixel = np.array([[[x_px, y_px]]], float)
        x, y = cv2.undistortPoints(pixel, self._matrix, self._distortion).ravel()
        direction = np.array([x, y, 1.0]) @ self._rotation
        return direction / np.linalg.norm(direction)

    def window(self, centre_m: np.ndarray) -> np.ndarray:
        """The small plane through a point that faces this camera, as (3, 5).

        Row 0 is the point, row 1 a metre to the right and row 2 a metre up: each as x and y in
        pixels, then x, y and z in metres. Sampling an image along it rectifies just that patch.
        """
        if centre_m.shape != (3,):
            raise ValueError("expected one point")
        return _window(self.packed, centre_m)


def point_in(window: np.ndarray, offset_m: np.ndarray) -> np.ndarray:
    """The point so far right and up in a window."""
    return window[0, 2:] + offset_m @ window[1:, 2:]


def triangulate(
    origin_a: np.ndarray, through_a: np.ndarray, origin_b: np.ndarray, through_b: np.ndarray
) -> tuple[np.ndarray, float]:
    """Where two lines of sight come closest, and by how far they miss, in metres."""
    if not origin_a.shape == through_a.shape == origin_b.shape == through_b.shape == (3,):
        raise ValueError("expected four points")
    return _triangulate(origin_a, through_a, origin_b, through_b)


@kernel(error_model="numpy")
def _project(eye: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    px, py, pz = point[0] - eye[0], point[1] - eye[1], point[2] - eye[2]
    depth = max(eye[9] * px + eye[10] * py + eye[11] * pz, 1e-3)
    x = (eye[3] * px + eye[4] * py + eye[5] * pz) / depth
    y = (eye[6] * px + eye[7] * py + eye[8] * pz) / depth
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = eye[16:]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
    bent_y = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4)
    return eye[12] * bent_x + eye[14], eye[13] * bent_y + eye[15]


@kernel(error_model="numpy")
def _window(eye: np.ndarray, centre: np.ndarray) -> np.ndarray:
    window = np.zeros((3, 5))
    x, y, z = centre[0] - eye[0], centre[1] - eye[1], centre[2] - eye[2]
    level = max(np.hypot(x, y), 1e-9)
    distance = np.hypot(level, z)
    window[0, 0], window[0, 1] = _project(eye, centre)
    window[0, 2:] = centre
    window[1, 2], window[1, 3] = y / level, -x / level
    window[2, 2] = -x * z / (level * distance)
    window[2, 3] = -y * z / (level * distance)
    window[2, 4] = level / distance
    for axis in (1, 2):
        moved_x, moved_y = _project(eye, centre + 0.01 * window[axis, 2:])
        window[axis, 0], window[axis, 1] = (moved_x - window[0, 0]) / 0.01, (moved_y - window[0, 1]) / 0.01
    return window


@kernel(error_model="numpy")
def _triangulate(
    origin_a: np.ndarray, through_a: np.ndarray, origin_b: np.ndarray, through_b: np.ndarray
) -> tuple[np.ndarray, float]:
    a, b, apart = through_a - origin_a, through_b - origin_b, origin_b - origin_a
    aa, ab, bb, ad, bd = (a * a).sum(), (a * b).sum(), (b * b).sum(), (a * apart).sum(), (b * apart).sum()
    determinant = aa * bb - ab * ab + 1e-12
    on_a = origin_a + a * (ad * bb - bd * ab) / determinant
    on_b = origin_b + b * (ad * ab - bd * aa) / determinant
    return (on_a + on_b) / 2, np.sqrt(((on_a - on_b) ** 2).sum())
