"""What a thermal camera, or a stereo rig, makes of a room and the bodies in it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gaitid.service.lab.simulation.body import Material
from gaitid.service.lab.simulation.optics import Camera, draw, silhouettes
from gaitid.workers.vision.head.rig import Lens, Pose, Rig

_COUNTS_PER_KELVIN = 60.0
_ROOM_COUNTS = 8000.0
# Above the room's temperature, in the order of body.Material.
_WARMTH_K = np.array([11.0, 7.0, 5.5, 6.5, 4.5, 2.5], np.float32)


# In daylight: grey level, and strength of texture.
_LOOKS = np.array([(175, 6), (50, 9), (80, 12), (60, 8), (35, 5), (95, 10)], np.float32)
_SHADOW_SLANT = (0.35, 0.25)  # metres along the floor for each metre of height


def room(camera: Camera, seed: int, half_size_m: float = 14.0) -> np.ndarray:
    """The floor and walls of a square room: a mottled, panelled pattern from about -1 to 1."""
    rays, origin = np.moveaxis(camera.rays, 0, -1), np.array(camera.position_m, np.float32)
    walls = np.where(rays > 0, [half_size_m, half_size_m, 6.0], [-half_size_m, -half_size_m, 0.0])
    ranges_m = (np.abs(walls - origin) / np.maximum(np.abs(rays), 1e-6)).min(axis=-1)
    points = (origin + rays * ranges_m[..., None]).astype(np.float32)
    rng = np.random.default_rng(seed)
    waves = (rng.normal(size=(3, 10)) * np.geomspace(0.3, 9, 10)).astype(np.float32)
    mottle = np.sin(points @ waves + rng.uniform(0, 7, 10).astype(np.float32)).sum(axis=-1) / 5
    panels = np.sin(np.floor((points + 0.37) / 1.5) @ rng.uniform(1, 9, 3))
    return cv2.GaussianBlur((mottle + 0.4 * panels).astype(np.float32), (0, 0), 0.8)


class Noise:
    """Gaussian noise, cut at random from one long strip: far quicker than drawing it afresh."""

    def __init__(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self._shape, self._size, self._rng = shape, shape[0] * shape[1], rng
        self._strip = rng.standard_normal(4 * self._size, np.float32)

    def __call__(self) -> np.ndarray:
        start = self._rng.integers(3 * self._size)
        return self._strip[start : start + self._size].reshape(self._shape)


@dataclass
class ThermalSensor:
    camera: Camera
    seed: int = 0
    bits: int = 8
    noise_k: float = 0.1
    drift_px_per_s: float = 0.05
    contrast: float = 1.0  # negative for bodies colder than the room

    def __post_init__(self) -> None:
        rng = np.random.default_rng(self.seed)
        self._room_k = room(self.camera, self.seed)
        self._noise = Noise(self._room_k.shape, rng)
        self._columns_k = 0.05 * rng.standard_normal(self._room_k.shape[1], np.float32)

    def capture(self, parts: np.ndarray, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """A frame of parts (P, 13), and its true foreground."""
        image_k = self._room_k.copy()
        warmth_k = self.contrast * _WARMTH_K[parts[:, 12].astype(int)]
        coverage = draw(self.camera, parts, np.stack([warmth_k, 0.05 * warmth_k], axis=1), image_k)
        shift_px = self.drift_px_per_s * 40 * np.sin(time_s / 40)
        motion = np.array([[1, 0, shift_px], [0, 1, 0.3 * shift_px]])
        image_k, coverage = (
            cv2.warpAffine(image, motion, self.camera.size_px, borderMode=cv2.BORDER_REPLICATE)
            for image in (cv2.GaussianBlur(image_k, (3, 3), 0.5), coverage)
        )
        image_k += self.noise_k * self._noise() + self._columns_k + np.float32(0.5 * np.sin(time_s / 15))
        if self.bits == 16:
            return (_ROOM_COUNTS + _COUNTS_PER_KELVIN * image_k).astype(np.uint16), coverage > 0.5
        room_grey = 70 if self.contrast > 0 else 185
        return np.clip(room_grey + 14 * image_k, 0, 255).astype(np.uint8), coverage > 0.5


@dataclass
class StereoSensor:
    """Two cameras of unequal gain, side by side, in a room where people cast shadows."""

    left: Camera
    baseline_m: float = 0.6
    seed: int = 0
    noise_grey: float = 2.0
    light: float = 1.0
    hair_grey: float = 50.0  # the floor is about 130
    shadow_share: float = 0.25  # of the light, that a shadow takes

    def __post_init__(self) -> None:
        position_m = self.left.position_m + self.baseline_m * self.left.rotation[0]
        # No rig is built quite parallel.
        self.right = replace(
            self.left, position_m=tuple(position_m), heading_deg=self.left.heading_deg + 1.0, roll_deg=0.3
        )
        self._rooms = [130 + 22 * room(camera, self.seed) for camera in (self.left, self.right)]
        self._looks = _LOOKS.copy()
        self._looks[Material.HAIR, 0] = self.hair_grey
        self._noise = Noise(self._rooms[0].shape, np.random.default_rng(self.seed))

    def rig(self) -> Rig:
        """Its true calibration."""
        left, right = (Lens(c.matrix.tolist(), [*c.distortion, 0.0, 0.0]) for c in (self.left, self.right))
        left_pose, right_pose = (
            Pose.of(c.rotation, -c.rotation @ c.position_m) for c in (self.left, self.right)
        )
        return Rig(self.left.size_px, left, right, left_pose.inverse().then(right_pose), left_pose)

    def capture(self, parts: np.ndarray, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """A side-by-side frame of parts (P, 13), and the left half's true foreground."""
        shadows = parts.copy()
        for end in (0, 3):
            shadows[:, end : end + 3] += parts[:, end + 2, None] * np.array([*_SHADOW_SLANT, -1], np.float32)
        shadows[:, 8:12] = 0, 0, 1, 0.1
        halves, covered = [], []
        for camera, empty, gain in zip((self.left, self.right), self._rooms, (1.0, 0.8), strict=True):
            shade = cv2.convertScaleAbs(silhouettes(camera, shadows[None])[0], alpha=self.shadow_share)
            image = cv2.multiply(empty, ~shade, scale=1 / 255, dtype=cv2.CV_32F)
            covered.append(draw(camera, parts, self._looks[parts[:, 12].astype(int)], image))
            image = cv2.GaussianBlur(image, (3, 3), 0.5)
            halves.append(
                cv2.addWeighted(image, gain * self.light, self._noise(), self.noise_grey, 0, dtype=cv2.CV_8U)
            )
        return np.hstack(halves), covered[0] > 0.5
