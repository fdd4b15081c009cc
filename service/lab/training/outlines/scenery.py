"""Made-up places: their walls and furniture, and the shadows and reflections that people cause in them."""

import cv2
import numpy as np

from gaitid.service.lab.training.outlines.cast import CROP_PX, Actor
from gaitid.service.lab.training.outlines.chance import Chance
from gaitid.workers.vision.segmentation.network_inputs import CROP_HEIGHT, CROP_WIDTH

# The grain in pixels, across and down, and the greatest strength, of each texture of a wall or a floor.
_TEXTURES = ((48, 48, 0.16), (16, 16, 0.08), (6, 6, 0.07), (2, 2, 0.06), (1, 1, 0.04), (12, 1, 0.05))
_YS, _XS = np.arange(CROP_HEIGHT, dtype=np.float32)[:, None], np.arange(CROP_WIDTH, dtype=np.float32)


def blank() -> np.ndarray:
    return np.zeros((CROP_HEIGHT, CROP_WIDTH), np.float32)


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px, borderType=cv2.BORDER_REPLICATE)


def surface(chance: Chance) -> np.ndarray:
    """Levels from 0 to 1."""
    image = blank() + np.float32(chance.uniform(0.1, 0.9))
    for grain_px, grain_down_px, most in _TEXTURES:
        if (strength := chance.mostly_small(most, 3)) > 0.002:
            image += np.float32(strength) * chance.texture(grain_px, grain_down_px)
    return image


def empty_scene(chance: Chance) -> np.ndarray:
    image = surface(chance)
    if chance.happens(0.4):  # a floor meets a wall
        top = chance.randrange(CROP_HEIGHT // 3, CROP_HEIGHT)
        image[top:] = surface(chance)[top:]
    for _ in range(int(chance.mostly_small(12))):
        size_px = chance.uniform(1, 9) ** 2, chance.uniform(1, 9) ** 2
        middle = chance.uniform(0, CROP_WIDTH), chance.uniform(0, CROP_HEIGHT)
        slant_deg = chance.uniform(0, 180) if chance.happens(0.4) else 0.0
        image += np.float32(chance.uniform(-0.4, 0.4)) * _box(middle, size_px, slant_deg)
    return image.clip(0.02, 1)


def furniture(chance: Chance) -> np.ndarray:
    """The cover of a post, a desk, a rail or a sign that stands before everybody."""
    x, y = chance.uniform(0, CROP_WIDTH), chance.uniform(0, CROP_HEIGHT)
    kind = chance.choice(("post", "desk", "rail", "sign"))
    if kind == "post":
        return _box((x, CROP_HEIGHT / 2), (2 + chance.mostly_small(36), 2 * CROP_HEIGHT), chance.gauss(0, 3))
    if kind == "desk":
        return _box((x, CROP_HEIGHT), (chance.uniform(30, 150), chance.uniform(20, 110)), chance.gauss(0, 5))
    if kind == "rail":
        return _box((x, y), (3 * CROP_WIDTH, chance.uniform(1, 6)), chance.gauss(0, 25))
    return _box((x, y), (chance.uniform(8, 36), chance.uniform(8, 36)), chance.gauss(0, 10))


def streak(chance: Chance) -> np.ndarray:
    """The cover of something upright and featureless: a door's edge, a glint, a reflection in a window."""
    middle = chance.gauss(CROP_WIDTH / 2, 3), chance.gauss(CROP_HEIGHT / 2, 5)
    cover = _box(middle, (3 + chance.mostly_small(28), chance.uniform(45, 100)), chance.gauss(0, 5))
    ragged = blurred(cover, 2) * (1 + chance.uniform(0, 0.5) * chance.texture(8))
    return blurred((ragged > 0.45).astype(np.float32), chance.uniform(0.4, 1.5))


def light_left(actor: Actor, cover: np.ndarray, chance: Chance) -> np.ndarray:
    """The share of the light that somebody's shadows leave: on a wall, along the floor, underfoot and all round."""
    light, height_px = blank() + 1, actor.height_px
    for _ in range(chance.choices((0, 1, 2), (55, 35, 10))[0]):
        across, down = chance.uniform(0.9, 1.6), chance.uniform(0.75, 1.2)
        x, y = chance.uniform(-0.5, 0.5) * height_px, chance.uniform(-0.1, 0.25) * height_px
        on_wall = [[across, 0, x + (1 - across) * actor.x], [0, down, y + (1 - down) * actor.y]]
        shadow = blurred(_warped(cover, on_wall), chance.uniform(0.7, 2.9) ** 2)
        light *= 1 - np.float32(chance.uniform(0.05, 0.6)) * shadow
    if chance.happens(0.5):
        length, slant = chance.uniform(0.06, 0.6) * chance.choice((-1, 1, 1)), chance.uniform(-1.5, 1.5)
        feet_y = actor.feet_y - chance.uniform(0, 0.05) * height_px
        on_floor = [[1, -slant, slant * feet_y], [0, length, (1 - length) * feet_y]]
        shadow = blurred(_warped(cover, on_floor), chance.uniform(0.6, 1.9) ** 2)
        light *= 1 - np.float32(chance.uniform(0.1, 0.8)) * shadow
    if chance.happens(0.5):
        reach_px = chance.uniform(0.08, 0.4) * height_px, chance.uniform(0.02, 0.08) * height_px
        light *= 1 - np.float32(chance.uniform(0, 0.6)) * _spot((actor.x, actor.feet_y - 2), reach_px)
    if chance.happens(0.3):
        middle = actor.x + chance.uniform(-25, 25), actor.y
        reach_px = chance.uniform(15, 60), chance.uniform(25, 80)
        light *= 1 - np.float32(chance.uniform(0, 0.25)) * _spot(middle, reach_px)
    return light


def reflect(image: np.ndarray, actor: Actor, paint: np.ndarray, cover: np.ndarray, chance: Chance) -> None:
    """In a polished floor. `paint` is the figure's level times its cover."""
    mirror = [[1.0, 0, 0], [0, -1, 2 * actor.feet_y - chance.uniform(0, 4)]]
    sigma_px = chance.uniform(0.5, 2.5)
    fading = np.exp(-np.maximum(_YS - np.float32(actor.feet_y), 0) / np.float32(chance.uniform(15, 80)))
    paint, cover = (blurred(_warped(each, mirror), sigma_px) for each in (paint, cover))
    image += np.float32(chance.uniform(0.08, 0.55)) * fading * (paint - cover * image)


def _warped(image: np.ndarray, matrix: list[list[float]]) -> np.ndarray:
    return cv2.warpAffine(image, np.array(matrix), CROP_PX)


def _spot(middle: tuple[float, float], reach_px: tuple[float, float]) -> np.ndarray:
    across, down = (_XS - middle[0]) / reach_px[0], (_YS - middle[1]) / reach_px[1]
    return (np.exp(-(across**2)) * np.exp(-(down**2))).astype(np.float32)


def _box(middle: tuple[float, float], size_px: tuple[float, float], slant_deg: float) -> np.ndarray:
    cover = np.zeros((CROP_HEIGHT, CROP_WIDTH), np.uint8)
    corners = cv2.boxPoints((middle, size_px, slant_deg)).round().astype(np.int32)
    return cv2.fillConvexPoly(cover, corners, 1).astype(np.float32)
