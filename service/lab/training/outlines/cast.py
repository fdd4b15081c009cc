"""Who stands where in a made-up crop, and what a tracker would have expected of them."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from gaitid.service.lab.training.outlines.chance import Chance
from gaitid.service.lab.training.outlines.figures import BODY, POSES, Figures
from gaitid.workers.vision.segmentation.network_inputs import (
    CROP_HEIGHT,
    CROP_WIDTH,
    FIGURE_HEIGHT,
    HINT_SHAPE,
)

CROP_PX = (CROP_WIDTH, CROP_HEIGHT)
_MIDDLE_X, _MIDDLE_Y = (CROP_WIDTH - 1) / 2, (CROP_HEIGHT - 1) / 2
_IN_FILE_SHARE = 0.25
_UNMEANT_FROM_PX = 20  # with no hint, somebody further than this from the middle is not the person meant


@dataclass(frozen=True)
class Actor:
    """One pose of one figure, placed by the middle of its box."""

    figure: int
    pose: int
    x: float
    y: float
    height_px: float
    stretch: float  # across; negative mirrors it

    @property
    def feet_y(self) -> float:
        return self.y + self.height_px / 2

    def to_crop(self, figures: Figures) -> np.ndarray:
        """The affine map from its cut-out."""
        left, top, width, height = figures.boxes[self.figure, self.pose]
        down = self.height_px / height
        across = self.stretch * down
        middle_x, middle_y = left + (width - 1) / 2, top + (height - 1) / 2
        return np.array([[across, 0, self.x - across * middle_x], [0, down, self.y - down * middle_y]])

    def layers(self, figures: Figures) -> np.ndarray:
        """(4, H, W) float32, from 0 to 1."""
        return placed(figures.people[self.figure, self.pose], self.to_crop(figures))


Decoy = Literal["nothing", "shadow", "ghost", "thing", "part"]
_DECOYS: dict[Decoy, int] = {"nothing": 10, "shadow": 22, "ghost": 16, "thing": 30, "part": 22}


@dataclass
class Cast:
    middle: Actor  # the person meant, or the place and shape of the decoy
    decoy: Decoy | None  # what is there instead of a person
    others: list[Actor]
    hints: np.ndarray

    @property
    def meant(self) -> Actor | None:
        return None if self.decoy else self.middle

    @property
    def everybody(self) -> list[Actor]:
        return [self.meant, *self.others] if self.meant else self.others


def placed(cut_out: np.ndarray, to_crop: np.ndarray) -> np.ndarray:
    layers = cv2.split(cv2.warpAffine(cut_out, to_crop, CROP_PX))
    return np.array(layers, np.float32) * np.float32(1 / 255)


def random_cast(figures: Figures, pool: np.ndarray, chance: Chance) -> Cast:
    """`pool` lists the figures to choose from."""
    is_followed = chance.happens(0.72)
    middle = _followed(pool, chance) if is_followed else _stirring(pool, chance)
    is_there = chance.happens(0.84 if is_followed else 0.7)
    decoy = None if is_there else chance.choices(list(_DECOYS), list(_DECOYS.values()))[0]
    others = [
        _companion(middle, pool, chance) for _ in range(chance.choices((0, 1, 2, 3), (55, 31, 10, 4))[0])
    ]
    if decoy or not is_followed:
        least_px = _UNMEANT_FROM_PX if decoy else abs(middle.x - _MIDDLE_X) + 4
        others = [each for each in others if abs(each.x - _MIDDLE_X) > least_px]
    known = [each for each in others if chance.happens(0.7)]
    if decoy == "part":  # somebody who is followed already, or is far too large for this crop
        size = chance.uniform(1, 3.5) if chance.happens(0.6) else 1.0
        x = chance.gauss(_MIDDLE_X, 6 * size)
        y = _MIDDLE_Y + chance.uniform(-0.4, 0.4) * (size - 0.8) * FIGURE_HEIGHT
        others.append(owner := replace(middle, x=x, y=y, height_px=size * FIGURE_HEIGHT))
        known += [owner] if size < 2 or chance.happens(0.6) else []
    elif decoy == "shadow" and chance.happens(0.6):
        others.append(
            caster := replace(middle, x=middle.x + chance.sign() * chance.uniform(_UNMEANT_FROM_PX, 45))
        )
        known += [caster] if chance.happens(0.7) else []

    hints = np.zeros((2, *HINT_SHAPE), np.float32)
    if is_followed:
        hints[0] = _hint_of(
            replace(middle, x=_MIDDLE_X, y=_MIDDLE_Y, height_px=FIGURE_HEIGHT), figures, chance
        )
    if is_there and chance.happens(0.06):  # a part of them has been taken for somebody else
        height_px = middle.height_px * chance.uniform(0.3, 0.75)
        known.append(anybody(pool, chance, chance.gauss(middle.x, 3), chance.gauss(middle.y, 12), height_px))
    for each in known:
        expected = replace(each, x=chance.gauss(each.x, 2.5), y=chance.gauss(each.y, 2))
        hints[1] = np.maximum(hints[1], _hint_of(expected, figures, chance))
    return Cast(middle, decoy, others, hints)


def _followed(pool: np.ndarray, chance: Chance) -> Actor:
    """Near where the tracker expects them, unless it has been following only a part of them."""
    if chance.happens(0.07):
        size = chance.uniform(0.7, 1.7)
        y = _MIDDLE_Y + chance.uniform(-0.5, 0.5) * (size - 1) * FIGURE_HEIGHT
        return anybody(pool, chance, chance.gauss(_MIDDLE_X, 3), y, size * FIGURE_HEIGHT)
    miss_px = 1.5 + chance.mostly_small(6)
    height_px = FIGURE_HEIGHT * chance.lognormvariate(0, 0.02 * miss_px)
    return anybody(
        pool, chance, chance.gauss(_MIDDLE_X, miss_px), chance.gauss(_MIDDLE_Y, 0.8 * miss_px), height_px
    )


def _stirring(pool: np.ndarray, chance: Chance) -> Actor:
    """Found by background subtraction, which may hold their shadow or lack their legs."""
    x, y = _MIDDLE_X + chance.triangular(-1, 1) * _UNMEANT_FROM_PX, chance.gauss(_MIDDLE_Y, 9)
    return anybody(pool, chance, x, y, chance.uniform(0.5, 1.5) * FIGURE_HEIGHT)


def anybody(pool: np.ndarray, chance: Chance, x: float, y: float, height_px: float) -> Actor:
    stretch = chance.sign() * chance.uniform(0.86, 1.16)
    return Actor(int(pool[chance.randrange(len(pool))]), chance.randrange(POSES), x, y, height_px, stretch)


def _companion(first: Actor, pool: np.ndarray, chance: Chance) -> Actor:
    """Whoever is nearer looks larger, and stands lower."""
    if chance.happens(_IN_FILE_SHARE):
        return _in_file_with(first, pool, chance)
    nearness = chance.gauss(0, chance.choice((0.04, 0.1, 0.25)))
    height_px = first.height_px * np.exp(nearness + chance.gauss(0, 0.06))
    feet_y = first.feet_y + nearness * first.height_px * chance.uniform(0.5, 2.2)
    x = first.x + chance.sign() * first.height_px * chance.uniform(0.03, 0.5)
    return anybody(pool, chance, x, feet_y - height_px / 2, height_px)


def _in_file_with(first: Actor, pool: np.ndarray, chance: Chance) -> Actor:
    """To a raised camera, the follower's head shows above the leader's, and the two look like one tall person."""
    nearness = chance.uniform(0.06, 0.35) * (1 if chance.happens(0.3) else -1)
    height_px = first.height_px * np.exp(nearness + chance.gauss(0, 0.05))
    feet_y = first.feet_y + nearness * first.height_px * chance.uniform(1.1, 2.0)
    return anybody(
        pool, chance, chance.gauss(first.x, 0.1 * first.height_px), feet_y - height_px / 2, height_px
    )


def _hint_of(actor: Actor, figures: Figures, chance: Chance) -> np.ndarray:
    """Their outline at another moment."""
    earlier = replace(actor, pose=(actor.pose + chance.randrange(1, POSES)) % POSES)
    body = np.ascontiguousarray(figures.people[earlier.figure, earlier.pose, ..., BODY])
    outline = cv2.warpAffine(body, earlier.to_crop(figures), CROP_PX)
    if chance.happens(0.15):  # part of them was missed
        top = chance.randrange(CROP_HEIGHT)
        outline[top : top + chance.randrange(8, 30)] = 0
    return coarse(outline) / np.float32(255)


def coarse(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, HINT_SHAPE[::-1], interpolation=cv2.INTER_AREA)
