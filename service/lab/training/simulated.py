"""Simulated people's cycles, from every side, through cameras and segmentation of every quality."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.service.lab.simulation.body import Material, dress
from gaitid.service.lab.simulation.bumps import BUMPS, bumps_on
from gaitid.service.lab.simulation.gait import Path, walk
from gaitid.service.lab.simulation.optics import Camera, silhouettes
from gaitid.service.lab.simulation.people import Person, random_outfit, random_person, with_bag, with_coat
from gaitid.service.lab.training.examples import Examples
from gaitid.workers.bus.messages import Cycle
from gaitid.workers.vision.silhouette.volume import align

WALKS_PER_PERSON = 12
PLAIN_WALKS = 7  # the others have a bag, a coat or other clothes
_OTHER_PACE_SHARE = 0.25
_FRAMES = 20
_CAMERAS = 40
_BUMP_HEIGHT, _FOLD_HEIGHT = 0.011, 0.008  # in statures
_CANVAS_PX = (80, 112)


class Look(NamedTuple):
    """A camera, and how its outlines are spoilt: blurred, fattened or thinned, ragged, and now and then cut short."""

    camera: Camera
    blur_px: float
    level: float  # of 255: the cover above which a pixel is the figure's
    raggedness: float
    size: float  # under 1 for a small figure
    shadow_size: float  # of what lies round the feet, against them; 0 for none
    loss_share: float  # of the frames, in which the head or the feet match the background
    lost: tuple[float, float]  # the shares of the height that are then missing, above and below

    @staticmethod
    def random(rng: np.random.Generator, camera: Camera | None = None) -> Look:
        return Look(
            camera=camera or _random_camera(rng),
            blur_px=rng.uniform(0.6, 1.5),
            level=rng.uniform(40, 135),
            raggedness=0.11 * rng.random() ** 2,
            size=rng.uniform(0.4, 1.0) if rng.random() < 0.3 else 1.0,
            shadow_size=rng.uniform(1, 2.6) if rng.random() < 0.4 else 0.0,
            loss_share=rng.uniform(0, 0.6) if rng.random() < 0.2 else 0.0,
            lost=(rng.uniform(0.03, 0.2), 0.0) if rng.random() < 0.6 else (0.0, rng.uniform(0.03, 0.12)),
        )


def simulate_people(numbers: range, views_deg: Sequence[float] = ()) -> Examples:
    """A person's number is their seed. Given views, they walk plainly once in each, and not at random."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([1, numbers.start])
    cameras = [_random_camera(rng) for _ in range(_CAMERAS)]
    labelled = []
    for number in numbers:
        rng = np.random.default_rng(number)
        person = usual_person(rng)
        for index in range(len(views_deg) or WALKS_PER_PERSON):
            dressed = person
            if index >= PLAIN_WALKS and not views_deg:
                change = (with_bag, with_bag, with_coat, with_coat, lambda _, rng: random_outfit(rng))[
                    index - PLAIN_WALKS
                ]
                dressed = person.wearing(change(person.outfit, rng))
            view_deg = views_deg[index] if views_deg else rng.uniform(0, 360)
            dressed = dressed.on_another_walk(rng)
            if not views_deg and rng.random() < _OTHER_PACE_SHARE:
                dressed = dressed.at_pace(rng.lognormal(-0.03, 0.13))
            cycle = cycle_of(dressed, view_deg, Look.random(rng, cameras[rng.integers(len(cameras))]), rng)
            labelled.append((cycle, number, 0, view_deg))
    return Examples.of(labelled)


def traits_of(numbers: Iterable[int]) -> np.ndarray:
    """A row for each of these people: build, gait, hair and usual clothes, each in units of its spread."""
    rows = []
    for number in numbers:
        person = usual_person(np.random.default_rng(number))
        length, bulk = person.hair
        clothes = [value for name, value in vars(person.outfit).items() if not name.startswith("bag")]
        curves = person.curves.ravel().view(float)
        rows.append(
            [
                *vars(person.traits).values(),
                *curves,
                *np.asarray(person.bumps),
                length,
                bulk if length else 0.0,
                *clothes,
            ]
        )
    return (rows - np.mean(rows, axis=0)) / (np.std(rows, axis=0) + 1e-9)


def usual_person(rng: np.random.Generator) -> Person:
    person = replace(random_person(rng), bumps=rng.normal(0, _BUMP_HEIGHT, BUMPS).clip(0))
    # Some people's usual clothes are a coat.
    return person.wearing(with_coat(person.outfit, rng)) if rng.random() < 0.15 else person


def _random_camera(rng: np.random.Generator) -> Camera:
    range_m, down_deg = rng.uniform(4, 12), rng.uniform(0, 12) if rng.random() < 0.75 else rng.uniform(12, 30)
    position_m = (0, -range_m * np.cos(np.radians(down_deg)), 0.9 + range_m * np.sin(np.radians(down_deg)))
    return Camera(_CANVAS_PX, 50 * range_m, position_m, tilt_deg=down_deg, roll_deg=rng.normal(0, 2.5))


def cycle_of(person: Person, view_deg: float, look: Look, rng: np.random.Generator) -> Cycle:
    period_s, camera = float(1 / person.traits.cadence_hz), look.camera
    times_s = np.arange(_FRAMES) * period_s / _FRAMES
    # Passing a camera turns a walker in its view by a few degrees each stride.
    turn_deg_per_m = rng.normal(0, 3) + np.degrees(np.sin(np.radians(view_deg)) / camera.position_m[1])
    joints = walk(
        person, Path((0, 0), 270 - view_deg - 0.7 * turn_deg_per_m, 2, turn_deg_per_m), times_s, rng
    )
    scale = 1.71 / person.traits.stature_m
    folds = rng.normal(0, _FOLD_HEIGHT * rng.random(), BUMPS) + (0 if person.bumps is None else person.bumps)
    parts = np.concatenate(
        [dress(person, joints), bumps_on(joints, folds - _FOLD_HEIGHT / 2, person.traits.stature_m)], axis=1
    )
    parts[..., :6] -= np.tile(joints["pelvis"] * [1, 1, 0], 2)[:, None]
    parts[..., :8] *= scale
    covers = silhouettes(camera, parts)
    if look.shadow_size:
        feet = parts[:, parts[0, :, 12] == Material.SHOES].copy()
        feet[..., 6:8] *= look.shadow_size
        feet[..., [2, 5]], feet[..., 8:12] = 0, (0, 0, 1, 0.4)
        covers = np.maximum(covers, silhouettes(camera, feet))
    volume = np.array([align(mask) for mask in _segmented(covers, look, rng)])
    return Cycle("", 0.0, 0, period_s, volume, times_s - times_s[-1], (0.0, 0.0))


@functools.cache
def _mottle() -> np.ndarray:
    """Fine and coarse noise, to be cut from."""
    fine, coarse = np.random.default_rng(0).standard_normal((2, 700, 700), np.float32)
    fine = cv2.GaussianBlur(fine, (0, 0), 1.0)
    return fine / fine.std() + 12 * cv2.GaussianBlur(coarse, (0, 0), 3.5)


def _segmented(covers: np.ndarray, look: Look, rng: np.random.Generator) -> list[np.ndarray]:
    """Cropped masks."""
    height, width = covers.shape[1:]
    top, left = rng.integers(150, 450, 2)
    drift_px, masks = rng.integers(-4, 5), []
    for n, cover in enumerate(covers):
        x, y = left + drift_px * n, top + rng.integers(-2, 3)
        mottle = _mottle()[y : y + height, x : x + width]
        seen = cv2.GaussianBlur(cover, (0, 0), look.blur_px) * (1 + 2 * look.raggedness * mottle)
        if look.size < 1:
            seen = cv2.resize(seen, None, fx=look.size, fy=look.size)
        mask = (seen > look.level).view(np.uint8)
        x, y, across, down = cv2.boundingRect(mask)
        if rng.random() < look.loss_share:  # what is left is scaled up in their place
            y, down = y + int(look.lost[0] * down), int((1 - sum(look.lost)) * down)
        masks.append(np.ascontiguousarray(mask[y : y + down, x : x + across]))
    return masks
