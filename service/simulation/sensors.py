"""What a thermal camera makes of a room and the bodies in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from service.simulation.optics import Camera, draw

_COUNTS_PER_KELVIN = 60.0
_ROOM_COUNTS = 8000.0
# Above the room's temperature, in the order of body.Material.
_WARMTH_K = np.array([11.0, 7.0, 5.5, 6.5, 4.5, 2.5], np.float32)


def room(camera: Camera, seed: int, half_size_m: float = 14.0) -> np.ndarray:
    """The floor and walls of a square room: a mottled, panelled pattern from about -1 to 1."""
    rays, origin = camera.rays, np.array(camera.position_m, np.float32)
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
        coverage = draw(self.camera, parts, np.stack([warmth_k, 0.08 * warmth_k], axis=1), image_k)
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
