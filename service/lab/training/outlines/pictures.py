"""Training pictures: a cast in a made-up place, as a camera and a background model would give them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gaitid.service.lab.training.outlines import scenery
from gaitid.service.lab.training.outlines.cast import (
    CROP_PX,
    Actor,
    Cast,
    anybody,
    coarse,
    placed,
    random_cast,
)
from gaitid.service.lab.training.outlines.chance import Chance
from gaitid.service.lab.training.outlines.figures import BODY, CANVAS_PX, COVER, PAINT, POSES, SHOWN, Figures
from gaitid.service.lab.training.outlines.scenery import blank, blurred
from gaitid.workers.vision.segmentation.network_inputs import (
    CROP_HEIGHT,
    CROP_WIDTH,
    FIGURE_HEIGHT,
    OTHERS,
    VISIBLE,
    WHOLE,
    network_inputs,
)

_LEAST_CONTRAST = 6 / 255  # as the service's background model has it for 8-bit pictures


@dataclass
class _Light:
    """How a camera renders bodies: as they are lit, or by how much warmer than the room they are."""

    is_thermal: bool
    room: float = 0.0  # the level of a body as warm as the room
    contrast: float = 1.0


class Composer:
    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self._pools = {kind: np.flatnonzero(figures.is_thermal == kind) for kind in (False, True)}

    def batch(self, seed: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The network's inputs, and the maps that it should make of them."""
        chance = Chance(seed)
        inputs, maps = zip(*(self._example(chance) for _ in range(size)), strict=True)
        return np.array(inputs), np.array(maps)

    def _example(self, chance: Chance) -> tuple[np.ndarray, np.ndarray]:
        is_thermal = bool(chance.choice(self._figures.is_thermal))
        cast, empty = random_cast(self._figures, self._pools[is_thermal], chance), scenery.empty_scene(chance)
        light = _Light(is_thermal)
        if is_thermal:
            empty = 0.3 + np.float32(chance.uniform(0.1, 0.8)) * (empty - empty.mean())
            light = _Light(True, 0.3 - chance.mostly_small(0.3, 4), chance.uniform(0.2, 0.7))
        frame = empty.copy()
        maps = self._stage(cast, frame, light, chance)
        if chance.happens(0.22):
            cover, surface = scenery.furniture(chance), scenery.surface(chance) * (0.6 if is_thermal else 1)
            for image in (frame, empty):
                image += cover * (surface - image)
            maps[VISIBLE:] *= 1 - cover
        frame, background = _photographed(frame, self._as_learnt(empty, cast, light, chance), light, chance)
        if chance.happens(0.2):
            beyond = _beyond_a_border(chance)
            frame[beyond] = background[beyond] = background.mean()
            maps[VISIBLE][beyond] = maps[OTHERS][beyond] = 0
        if maps[VISIBLE].sum() < 0.05 * maps[WHOLE].sum():
            maps[WHOLE] = maps[VISIBLE] = 0
        return network_inputs(frame, background, cast.hints, least_contrast=_LEAST_CONTRAST), maps

    def _stage(self, cast: Cast, frame: np.ndarray, light: _Light, chance: Chance) -> np.ndarray:
        """Paints everybody into the frame, furthest first, and returns the true maps."""
        actors = sorted(cast.everybody, key=lambda actor: chance.gauss(actor.feet_y, 1.5))
        layers = [actor.layers(self._figures) for actor in actors]
        paints = [_painted(own, frame, light, chance) for own in layers]
        is_polished = chance.happens(0.25)
        for actor, own, paint in zip(actors, layers, paints, strict=True):
            if not light.is_thermal:
                frame *= scenery.light_left(actor, own[COVER], chance)
            elif chance.happens(0.4):  # some thermal sensors leave a dark halo round what is hot
                frame -= np.float32(chance.uniform(0, 0.2)) * blurred(own[COVER], chance.uniform(2, 5))
            if is_polished:
                scenery.reflect(frame, actor, paint, own[COVER], chance)
        if cast.decoy == "shadow":
            cover = blurred(cast.middle.layers(self._figures)[COVER], chance.uniform(1.4, 5))
            frame *= 1 + np.float32(chance.uniform(0.05, 0.45) * (1 if light.is_thermal else -1)) * cover
        if cast.decoy == "thing" or chance.happens(0.05):
            thing = self._thing(chance)
            frame += _painted(thing, frame, light, chance) - thing[COVER] * frame
            if cast.decoy == "thing" and cast.hints[0].any() and chance.happens(0.6):
                cast.hints[0] = coarse(thing[COVER])

        maps = np.zeros((3, CROP_HEIGHT, CROP_WIDTH), np.float32)
        for actor, own, paint in zip(actors, layers, paints, strict=True):
            frame += paint - own[COVER] * frame
            maps[VISIBLE:] *= 1 - own[COVER]
            if actor is cast.meant:
                maps[WHOLE], maps[VISIBLE] = own[BODY], own[SHOWN]
            else:
                maps[OTHERS] += own[SHOWN]
        return maps

    def _bystander(self, light: _Light, chance: Chance) -> Actor:
        x, y = chance.uniform(0, CROP_WIDTH), chance.gauss(CROP_HEIGHT / 2, 8)
        return anybody(self._pools[light.is_thermal], chance, x, y, FIGURE_HEIGHT * chance.uniform(0.7, 1.2))

    def _thing(self, chance: Chance) -> np.ndarray:
        scale = chance.uniform(0.5, 1.2)
        x, y = chance.gauss(CROP_WIDTH / 2, 10), chance.gauss(CROP_HEIGHT / 2, 10)
        if chance.happens(0.4):
            cover = scenery.furniture(chance) if chance.happens(0.4) else scenery.streak(chance)
            return np.array([cover * scenery.surface(chance), cover, blank(), blank()])
        to_crop = [[scale, 0, x - scale * CANVAS_PX[0] / 2], [0, scale, y - scale * CANVAS_PX[1] / 2]]
        return placed(self._figures.things[chance.randrange(len(self._figures.things))], np.array(to_crop))

    def _as_learnt(self, empty: np.ndarray, cast: Cast, light: _Light, chance: Chance) -> np.ndarray:
        """A background model keeps traces of who has been there, and lags behind the camera and the light."""
        background = empty.copy()
        if cast.decoy == "ghost":
            layers = cast.middle.layers(self._figures)
            background += _painted(layers, empty, light, chance) - layers[COVER] * empty
        elif cast.meant and chance.happens(0.12):  # somebody slow has been learnt, a little way back
            meant = cast.meant
            x, y = chance.gauss(meant.x, 3), chance.gauss(meant.y, 4)
            behind = replace(
                meant,
                x=x,
                y=y,
                height_px=meant.height_px * chance.uniform(0.85, 1.1),
                pose=chance.randrange(POSES),
            )
            layers = behind.layers(self._figures)
            trace = blurred(
                _painted(layers, empty, light, chance) - layers[COVER] * empty, chance.uniform(0.5, 3)
            )
            background += np.float32(chance.uniform(0.3, 1)) * trace
        elif chance.happens(0.27):
            earlier = self._bystander(light, chance)
            layers, trace = earlier.layers(self._figures), blank()
            if light.is_thermal or chance.happens(0.55):
                trace = _painted(layers, empty, light, chance) - layers[COVER] * empty
            else:
                trace = empty * (scenery.light_left(earlier, layers[COVER], chance) - 1)
            if chance.happens(0.5):
                trace = cv2.blur(trace, (chance.randrange(3, 25), 3))
            background += np.float32(min(chance.uniform(0, 1.3), 1)) * trace
        if chance.happens(0.4):
            shift_px = chance.mostly_small(4)
            shift = [[1, 0, shift_px * chance.uniform(-1, 1)], [0, 1, shift_px * chance.uniform(-1, 1)]]
            background = cv2.warpAffine(background, np.array(shift), CROP_PX, borderMode=cv2.BORDER_REPLICATE)
        gain = 1 + chance.sign() * chance.mostly_small(0.1, 3)
        return background * (np.float32(gain) + np.float32(chance.mostly_small(0.05)) * chance.texture(30))


def _painted(layers: np.ndarray, scene: np.ndarray, light: _Light, chance: Chance) -> np.ndarray:
    """A figure's level times its cover, with folds and stripes, and sometimes close to the level behind it."""
    cover = layers[COVER]
    folds = (
        1 + chance.mostly_small(0.25) * chance.texture(8) + chance.mostly_small(0.15) * chance.texture(3, 6)
    )
    paint = layers[PAINT] * folds
    if light.is_thermal:
        paint = np.float32(light.room) * cover + np.float32(light.contrast) * paint
    elif chance.happens(0.2):
        top = chance.randrange(CROP_HEIGHT)
        stripe = slice(top, top + chance.randrange(2, 12))
        paint[stripe] = np.float32(chance.random()) * cover[stripe]
    if chance.happens(0.35):
        behind = cover * np.float32((scene * cover).sum() / (cover.sum() + 1))
        # Of the whole figure, or of a band of it, as a coat is.
        top = 0 if chance.happens(0.5) else chance.randrange(CROP_HEIGHT // 2)
        rows = slice(top, top + chance.randrange(15, 45) if top else CROP_HEIGHT)
        paint[rows] += np.float32(chance.uniform(0.3, 0.95 if top else 0.8)) * (behind - paint)[rows]
    if chance.happens(0.45):  # a rounded body darkens toward its edge, and its folds cast lines
        shading = (
            1
            - blurred(cover, chance.uniform(0.7, 2.5))
            + (np.abs(chance.texture(6, 16)) < chance.mostly_small(0.12))
        )
        paint *= 1 - np.float32(chance.uniform(0, 0.6)) * shading.clip(0, 1)
    return paint


def _photographed(
    frame: np.ndarray, background: np.ndarray, light: _Light, chance: Chance
) -> tuple[np.ndarray, np.ndarray]:
    """Through a lens, a sensor, sharpening and a codec."""
    sigma_px = 0.3 + chance.mostly_small(1.3, 1.5)
    frame, background = blurred(frame, sigma_px), blurred(background, sigma_px + chance.mostly_small(0.7, 4))
    if chance.happens(0.35):
        amount = np.float32(chance.uniform(0, 1.2))
        frame, background = (each + amount * (each - blurred(each, 1.2)) for each in (frame, background))
    noise = chance.mostly_small(0.03) * chance.texture(chance.choice((1, 1, 2)))
    frame = frame + noise + chance.mostly_small(0.012) * chance.texture(3)
    exposure = np.float32(chance.uniform(0.35, 1.5))
    frame, background = (exposure * frame).clip(0, 1), (exposure * background).clip(0, 1)
    if chance.happens(0.25):
        quality = [cv2.IMWRITE_JPEG_QUALITY, chance.randrange(25, 90)]
        encoded = cv2.imencode(".jpg", (255 * frame).round().astype(np.uint8), quality)[1]
        frame = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.float32) / np.float32(255)
    if chance.happens(0.35 if light.is_thermal else 0.03):  # black-hot
        frame, background = 1 - frame, 1 - background
    if chance.happens(0.5 if light.is_thermal else 0.1):  # raw counts ride on a large offset
        offset = np.float32(chance.mostly_small(20, 3))
        frame, background = frame + offset, background + offset
    return frame, background


def _beyond_a_border(chance: Chance) -> tuple[slice, slice]:
    x = int(chance.mostly_small(0.7 * CROP_WIDTH, 1.2)) + 1
    y = int(chance.mostly_small(0.55 * CROP_HEIGHT)) + 1
    return chance.choice((np.s_[:, :x], np.s_[:, -x:], np.s_[:y, :], np.s_[-y:, :]))
