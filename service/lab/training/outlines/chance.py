"""Random numbers and random textures, cheap enough to draw by the hundred for each picture."""

import functools
import random

import cv2
import numpy as np

from gaitid.workers.vision.segmentation.network_inputs import CROP_HEIGHT, CROP_WIDTH

_FIELD_PX = 640


class Chance(random.Random):
    def happens(self, share: float) -> bool:
        return self.random() < share

    def sign(self) -> int:
        return self.choice((-1, 1))

    def mostly_small(self, most: float, power: float = 2.0) -> float:
        return float(most * self.random() ** power)

    def texture(self, grain_px: int, grain_down_px: int | None = None) -> np.ndarray:
        """A crop of smooth noise, with a spread of one."""
        left, top = self.randrange(_FIELD_PX - CROP_WIDTH), self.randrange(_FIELD_PX - CROP_HEIGHT)
        return _field(grain_px, grain_down_px or grain_px)[top : top + CROP_HEIGHT, left : left + CROP_WIDTH]


@functools.cache
def _field(grain_px: int, grain_down_px: int) -> np.ndarray:
    rng = np.random.default_rng([grain_px, grain_down_px])
    coarse = rng.standard_normal((_FIELD_PX // grain_down_px, _FIELD_PX // grain_px), np.float32)
    field = cv2.resize(coarse, (_FIELD_PX, _FIELD_PX), interpolation=cv2.INTER_CUBIC)
    return field / field.std()
