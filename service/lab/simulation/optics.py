"""A perspective camera with lens distortion, and the ray caster that draws bodies through it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gaitid.workers.common.kernels import kernel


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
        """(3, H, W) unit vectors in the world, one through each pixel."""
        width, height = self.size_px
        x, y = (np.mgrid[:height, :width][::-1] - self.matrix[:2, 2, None, None]) / self.focal_px
        shrink = np.ones_like(x)
        for _ in range(12 if any(self.distortion) else 0):
            squared = (x * x + y * y) * shrink**2
            shrink = 1 / (1 + self.distortion[0] * squared + self.distortion[1] * squared**2)
        rays = np.stack([x * shrink, y * shrink, np.ones_like(x)], axis=-1) @ self.rotation
        return np.moveaxis(rays / np.linalg.norm(rays, axis=-1, keepdims=True), -1, 0).astype(np.float32, "C")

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


_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)  # a plain 1.0 would halve the speed
_TINY, _FAR, _ALMOST_ONE = np.float32(1e-9), np.float32(1e9), np.float32(0.9999)
_WEAVES_PER_M = np.array([[21, 0, 7.5], [0, 18, -9.4], [8.4, -11.3, 14.2]], np.float32)


def draw(camera: Camera, parts: np.ndarray, shades: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Paint parts (P, 13) over a float32 image. `shades` is (P, 2): level, and strength of texture.

    Returns how much of each pixel they cover.
    """
    coverage, boxes = np.zeros(image.shape, np.float32), camera.bounds(parts)
    boxes_in_sight = boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    if len(boxes_in_sight):
        rows = slice(boxes_in_sight[:, 1].min(), boxes_in_sight[:, 3].max())
        _draw(
            camera.rays,
            np.float32(camera.focal_px),
            _from(camera, parts),
            boxes,
            shades,
            image,
            coverage,
            rows,
        )
    return coverage


def silhouettes(camera: Camera, parts: np.ndarray) -> np.ndarray:
    """(T, H, W) coverage from 0 to 255, of parts (T, P, 13)."""
    out = np.zeros((len(parts), *camera.size_px[::-1]), np.uint8)
    _cover(camera.rays, np.float32(camera.focal_px), _from(camera, parts), camera.bounds(parts), out)
    return out


def _from(camera: Camera, parts: np.ndarray) -> np.ndarray:
    """The parts with the camera at the origin."""
    return parts - np.array([*camera.position_m, *camera.position_m] + [0] * 7, np.float32)


@kernel(fastmath=True, error_model="numpy")
def _meet(
    part: np.ndarray, rays: np.ndarray, y: int, left: int, right: int, focal_px: np.float32, hits: np.ndarray
) -> None:
    """For a run of pixels: how much of each the part covers, and the range at which its ray enters."""
    # Work in the space where the part's section is round.
    ux, uy, uz, squeeze = part[8], part[9], part[10], _ONE / part[11] - _ONE
    along = (part[0] * ux + part[1] * uy + part[2] * uz) * squeeze
    ax, ay, az = part[0] + along * ux, part[1] + along * uy, part[2] + along * uz
    along = (part[3] * ux + part[4] * uy + part[5] * uz) * squeeze
    dx, dy, dz = part[3] + along * ux - ax, part[4] + along * uy - ay, part[5] + along * uz - az
    first_radius, widening = part[6], part[7] - part[6]
    ray_x, ray_y, ray_z = rays[0, y, left:right], rays[1, y, left:right], rays[2, y, left:right]
    covers, ranges_m = hits[0], hits[1]
    for i in range(len(ray_x)):
        along = (ray_x[i] * ux + ray_y[i] * uy + ray_z[i] * uz) * squeeze
        rx, ry, rz = ray_x[i] + along * ux, ray_y[i] + along * uy, ray_z[i] + along * uz
        shrink = _ONE / np.sqrt(rx * rx + ry * ry + rz * rz)
        rx, ry, rz = rx * shrink, ry * shrink, rz * shrink
        # Seen along the ray, the part is the hull of two discs, at p and p + q.
        start_range, added_range = ax * rx + ay * ry + az * rz, dx * rx + dy * ry + dz * rz
        px, py, pz = ax - start_range * rx, ay - start_range * ry, az - start_range * rz
        qx, qy, qz = dx - added_range * rx, dy - added_range * ry, dz - added_range * rz
        length = np.sqrt(qx * qx + qy * qy + qz * qz + _TINY)
        along = -(px * qx + py * qy + pz * qz) / length
        aside_squared = max(px * px + py * py + pz * pz - along * along, _ZERO)
        taper = min(max(widening / length, -_ALMOST_ONE), _ALMOST_ONE)
        share = min(
            max((along + taper * np.sqrt(aside_squared / (_ONE - taper * taper))) / length, _ZERO), _ONE
        )
        radius, beyond = first_radius + share * widening, along - share * length
        miss_squared = aside_squared + beyond * beyond
        range_m = (
            start_range + share * added_range - np.sqrt(max(radius * radius - miss_squared, _ZERO))
        ) * shrink
        covers[i] = min(max((radius - np.sqrt(miss_squared)) * focal_px / range_m + _HALF, _ZERO), _ONE)
        ranges_m[i] = range_m


@kernel(fastmath=True)
def _cover(
    rays: np.ndarray, focal_px: np.float32, parts: np.ndarray, boxes: np.ndarray, out: np.ndarray
) -> None:
    hits = np.empty((2, out.shape[2]), np.float32)
    for n in range(len(parts)):
        for p in range(parts.shape[1]):
            left, top, right, bottom = boxes[n, p]
            left, right = _whole_vectors(left, right, out.shape[2])
            for y in range(top, bottom):
                _meet(parts[n, p], rays, y, left, right, focal_px, hits)
                row, covers = out[n, y, left:right], hits[0]
                for i in range(len(row)):
                    row[i] = max(row[i], np.uint8(np.float32(255) * covers[i]))


@kernel()
def _whole_vectors(left: int, right: int, width: int) -> tuple[int, int]:
    """A run widened to a multiple of 16 pixels, as a remainder would be done one pixel at a time."""
    count = min((right - left + 15) // 16 * 16, width)
    left = min(left, width - count)
    return left, left + count


@kernel(fastmath=True, inline="always")
def _wave(turns: np.float32) -> np.float32:
    """Close to a sine, and much cheaper."""
    offset = turns - np.floor(turns + _HALF)
    return np.float32(16) * offset * (_HALF - abs(offset))


@kernel(fastmath=True)
def _draw(
    rays: np.ndarray,
    focal_px: np.float32,
    parts: np.ndarray,
    boxes: np.ndarray,
    shades: np.ndarray,
    image: np.ndarray,
    coverage: np.ndarray,
    rows: slice,
) -> None:
    width = image.shape[1]
    hits = np.empty((2, width), np.float32)
    nearest_m = np.empty(width, np.float32)
    paint = np.empty(width, np.float32)
    for y in range(rows.start, rows.stop):
        nearest_m[:], paint[:] = _FAR, _ZERO
        for p in range(len(parts)):
            if not boxes[p, 1] <= y < boxes[p, 3]:
                continue
            left, right = _whole_vectors(boxes[p, 0], boxes[p, 2], width)
            _meet(parts[p], rays, y, left, right, focal_px, hits)
            covers, ranges_m, textures = hits[0], hits[1], np.empty(right - left, np.float32)
            ray_x, ray_y, ray_z = rays[0, y, left:right], rays[1, y, left:right], rays[2, y, left:right]
            ax = parts[p, 0]
            ay = parts[p, 1]
            az = parts[p, 2]
            ux = parts[p, 8]
            uy = parts[p, 9]
            k = _WEAVES_PER_M
            level, strength = shades[p, 0], shades[p, 1]
            for i in range(len(textures)):
                # The texture is fixed to the part, so that two cameras see the same surface.
                px = ranges_m[i] * ray_x[i] - ax
                py = ranges_m[i] * ray_y[i] - ay
                w = ranges_m[i] * ray_z[i] - az
                u, v = px * ux + py * uy, py * ux - px * uy
                weave = _wave(k[0, 0] * u + k[0, 2] * w) * _wave(k[1, 1] * v + k[1, 2] * w)
                textures[i] = level + strength * (weave + _wave(k[2, 0] * u + k[2, 1] * v + k[2, 2] * w))
            painted, covered, nearest = paint[left:right], coverage[y, left:right], nearest_m[left:right]
            for i in range(len(textures)):
                in_front, added = ranges_m[i] < nearest[i], covers[i] * (_ONE - covered[i])
                painted[i] += covers[i] * (textures[i] - painted[i]) if in_front else added * textures[i]
                nearest[i] = ranges_m[i] if in_front & (covers[i] > _HALF) else nearest[i]
                covered[i] += added
        row, covered = image[y], coverage[y]
        for x in range(width):
            row[x] = paint[x] + (_ONE - covered[x]) * row[x]
