"""A perspective camera with lens distortion, and the ray caster that draws bodies through it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numba import njit


@dataclass(frozen=True)
class Camera:
    size_px: tuple[int, int]  # width, height
    focal_px: float
    position_m: tuple[float, float, float]
    heading_deg: float = 90.0  # anticlockwise from the x axis
    tilt_deg: float = 0.0  # down from level
    roll_deg: float = 0.0
    distortion: tuple[float, float] = (0.0, 0.0)  # OpenCV's k1 and k2

    @cached_property
    def matrix(self) -> np.ndarray:
        width, height = self.size_px
        return np.array(
            [[self.focal_px, 0, (width - 1) / 2], [0, self.focal_px, (height - 1) / 2], [0, 0, 1]]
        )

    @cached_property
    def rotation(self) -> np.ndarray:
        """World to camera: the rows are right, down and forward."""
        heading, tilt, roll = np.radians([self.heading_deg, self.tilt_deg, self.roll_deg])
        forward = np.array([np.cos(heading) * np.cos(tilt), np.sin(heading) * np.cos(tilt), -np.sin(tilt)])
        right = np.array([np.sin(heading), -np.cos(heading), 0.0])
        return cv2.Rodrigues(np.array([0.0, 0.0, roll]))[0] @ np.stack(
            [right, np.cross(forward, right), forward]
        )

    @cached_property
    def rays(self) -> np.ndarray:
        """(H, W, 3) unit vectors in the world, one through each pixel."""
        width, height = self.size_px
        x, y = (np.mgrid[:height, :width][::-1] - self.matrix[:2, 2, None, None]) / self.focal_px
        shrink = np.ones_like(x)
        for _ in range(12 if any(self.distortion) else 0):
            squared = (x * x + y * y) * shrink**2
            shrink = 1 / (1 + self.distortion[0] * squared + self.distortion[1] * squared**2)
        rays = np.stack([x * shrink, y * shrink, np.ones_like(x)], axis=-1) @ self.rotation
        return (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """(..., 3) in the world to (..., 3): pixel x, pixel y and depth in metres."""
        local = (points_m - self.position_m) @ self.rotation.T
        plane = local[..., :2] / np.maximum(local[..., 2:], 0.05)
        squared = np.minimum((plane**2).sum(axis=-1, keepdims=True), 1.0)  # the model folds back far outside
        plane *= 1 + self.distortion[0] * squared + self.distortion[1] * squared**2
        return np.concatenate([plane * self.focal_px + self.matrix[:2, 2], local[..., 2:]], axis=-1)

    def bounds(self, parts: np.ndarray) -> np.ndarray:
        """(..., 4) pixel boxes that hold each part, empty for parts out of sight."""
        ends = self.project(parts[..., :6].reshape(*parts.shape[:-1], 2, 3))
        radii_m = parts[..., 6:8] * np.maximum(parts[..., 11:12], 1)
        reach = (1.25 * self.focal_px * radii_m / np.maximum(ends[..., 2], 0.05) + 2)[..., None]
        corners = [(ends[..., :2] - reach).min(axis=-2), (ends[..., :2] + reach).max(axis=-2)]
        boxes = np.clip(np.concatenate(corners, axis=-1), 0, self.size_px * 2).astype(np.int32)
        return boxes * (ends[..., 2].min(axis=-1) > 0.3)[..., None]


def draw(camera: Camera, parts: np.ndarray, shades: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Paint parts (P, 13) over a float32 image. `shades` is (P, 2): level, and strength of texture.

    Returns how much of each pixel they cover.
    """
    coverage = np.zeros(image.shape, np.float32)
    origin = np.array(camera.position_m, np.float32)
    _draw(camera.rays, origin, camera.focal_px, parts, camera.bounds(parts), shades, image, coverage)
    return coverage


def silhouettes(camera: Camera, parts: np.ndarray) -> np.ndarray:
    """(T, H, W) coverage from 0 to 255, of parts (T, P, 13)."""
    out = np.zeros((len(parts), *camera.size_px[::-1]), np.uint8)
    _cover(
        camera.rays,
        np.array(camera.position_m, np.float32),
        camera.focal_px,
        parts,
        camera.bounds(parts),
        out,
    )
    return out


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _squeezed(part: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector in the space where the part's section is round."""
    along = (x * part[8] + y * part[9] + z * part[10]) * (1 / part[11] - 1)
    return x + along * part[8], y + along * part[9], z + along * part[10]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _meet(part: np.ndarray, origin: np.ndarray, ray: np.ndarray) -> tuple[float, float, float]:
    """How far inside the part the ray passes, the range at which it enters, and where along the part."""
    ax, ay, az = _squeezed(part, part[0] - origin[0], part[1] - origin[1], part[2] - origin[2])
    dx, dy, dz = _squeezed(part, part[3] - part[0], part[4] - part[1], part[5] - part[2])
    rx, ry, rz = _squeezed(part, ray[0], ray[1], ray[2])
    shrink = 1 / np.sqrt(rx * rx + ry * ry + rz * rz)
    start_range, added_range = (ax * rx + ay * ry + az * rz) * shrink, (dx * rx + dy * ry + dz * rz) * shrink
    # Seen along the ray, the part is the hull of two discs.
    start_squared = ax * ax + ay * ay + az * az - start_range**2
    length = np.sqrt(max(dx * dx + dy * dy + dz * dz - added_range**2, 1e-10))
    along = (start_range * added_range - ax * dx - ay * dy - az * dz) / length
    aside_squared = max(start_squared - along**2, 0.0)
    taper = min(max((part[7] - part[6]) / length, -0.9999), 0.9999)
    share = min(max((along + taper * np.sqrt(aside_squared / (1 - taper**2))) / length, 0.0), 1.0)
    radius, miss_squared = (
        part[6] + share * (part[7] - part[6]),
        aside_squared + (along - share * length) ** 2,
    )
    entry = start_range + share * added_range - np.sqrt(max(radius**2 - miss_squared, 0.0))
    return radius - np.sqrt(miss_squared), entry * shrink, share


@njit(cache=True, nogil=True, fastmath=True)
def _cover(
    rays: np.ndarray,
    origin: np.ndarray,
    focal_px: float,
    parts: np.ndarray,
    boxes: np.ndarray,
    out: np.ndarray,
) -> None:
    for n in range(len(parts)):
        for p in range(parts.shape[1]):
            part, (left, top, right, bottom) = parts[n, p].astype(np.float64), boxes[n, p]
            for y in range(top, bottom):
                for x in range(left, right):
                    if out[n, y, x] < 255:
                        inside_m, range_m, _ = _meet(part, origin, rays[y, x])
                        out[n, y, x] = max(out[n, y, x], 255 * min(inside_m * focal_px / range_m + 0.5, 1.0))


@njit(cache=True, nogil=True, fastmath=True)
def _draw(
    rays: np.ndarray, origin: np.ndarray, focal_px: float, parts: np.ndarray, boxes: np.ndarray,
    shades: np.ndarray, image: np.ndarray, coverage: np.ndarray,
) -> None:  # fmt: skip
    behind = image.copy()
    nearest_m = np.full(image.shape, 1e9, np.float32)
    for p in range(len(parts)):
        part, (left, top, right, bottom) = parts[p].astype(np.float64), boxes[p]
        for y in range(top, bottom):
            for x in range(left, right):
                inside_m, range_m, share = _meet(part, origin, rays[y, x])
                cover = min(inside_m * focal_px / range_m + 0.5, 1.0)
                in_front = range_m < nearest_m[y, x]
                if cover <= 0 or (not in_front and coverage[y, x] >= 1):
                    continue
                # The texture is fixed to the part, so that two cameras see the same surface.
                px = origin[0] + range_m * rays[y, x, 0] - part[0]
                py = origin[1] + range_m * rays[y, x, 1] - part[1]
                pz = origin[2] + range_m * rays[y, x, 2] - part[2]
                u, v = px * part[8] + py * part[9], py * part[8] - px * part[9]
                weave = np.sin(131 * u + 47 * pz + p) * np.sin(113 * v - 59 * pz) + np.sin(
                    53 * u - 71 * v + 89 * pz
                )
                shade = shades[p, 0] + shades[p, 1] * (0.6 * weave + 0.3 * share)
                if in_front:
                    image[y, x] += cover * (shade - image[y, x])
                    if cover > 0.5:
                        nearest_m[y, x] = range_m
                else:
                    image[y, x] += cover * (1 - coverage[y, x]) * (shade - behind[y, x])
                coverage[y, x] += cover * (1 - coverage[y, x])
