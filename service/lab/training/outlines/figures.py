"""Cut-outs of simulated people, and of things that are not people, to compose scenes from."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gaitid.service.lab.simulation.body import PART_FIELDS, Material, dress
from gaitid.service.lab.simulation.equipment import trolley, walking_frame
from gaitid.service.lab.simulation.gait import Path, walk
from gaitid.service.lab.simulation.optics import Camera, draw, silhouettes
from gaitid.service.lab.simulation.people import Person, random_person, with_bag, with_coat

CANVAS_PX = (96, 128)  # width, height
POSES = 4  # of each person, one after the other, so that one can be the hint for the next
# A cut-out's layers: its level times its cover, that cover, the person's whole outline, and what shows of it.
PAINT, COVER, BODY, SHOWN = range(4)

_FIRST_SEED = 20_000_000  # apart from the people of every other training run and benchmark
_STATURE_M, _STATURE_PX = 1.71, 88
_POSE_INTERVAL_S = 0.09
_THERMAL_SHARE, _ASKEW_SHARE = 0.3, 0.2
_WARMTH = np.array([1.0, 0.64, 0.5, 0.6, 0.4, 0.23])  # in the order of Material, as shares of the skin's


@dataclass
class Figures:
    people: np.ndarray  # (N, POSES, H, W, 4) uint8
    boxes: np.ndarray  # (N, POSES, 4): left, top, width and height of each body
    is_thermal: np.ndarray  # (N,)
    things: np.ndarray  # (M, H, W, 4) uint8, with no body in them

    @staticmethod
    def joined(parts: list[Figures]) -> Figures:
        return Figures(*(np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])))


def draw_figures(numbers: range) -> Figures:
    """A person's number is their seed."""
    cv2.setNumThreads(1)
    people, is_thermal, things = [], [], []
    for number in numbers:
        rng = np.random.default_rng(_FIRST_SEED + number)
        camera = _random_camera(rng)
        is_thermal.append(rng.random() < _THERMAL_SHARE)
        people.append(_poses_of(_anybody(rng), camera, is_thermal[-1], rng))
        things.append(_cut_out(camera, _thing(rng), 0, _daylight_shades(rng), rng))
    boxes = [[cv2.boundingRect(pose[..., BODY] >> 7) for pose in poses] for poses in people]
    return Figures(np.array(people), np.array(boxes, np.float32), np.array(is_thermal), np.array(things))


def _anybody(rng: np.random.Generator) -> Person:
    """More varied than the simulator's usual people: the network must not correct anybody toward the average."""
    person = random_person(rng).on_another_walk(rng, variation=2.5).at_pace(rng.lognormal(0, 0.15))
    traits, outfit = person.traits, person.outfit
    traits.girth *= rng.lognormal(0, 0.12)
    traits.head_size *= rng.lognormal(0.02, 0.08)
    if rng.random() < 0.15:  # holding something, or hands in pockets
        traits.elbow_deg, traits.arm_swing_deg = rng.uniform(10, 120), rng.uniform(2, 8)
    if rng.random() < 0.1:  # stooping
        traits.lean_deg += rng.uniform(5, 25)
    if rng.random() < 0.4:
        outfit = with_coat(outfit, rng)
    if rng.random() < 0.12:  # a skirt, or a coat that blows open
        outfit = replace(outfit, coat_length=rng.uniform(0.1, 0.4), coat_flare=rng.uniform(0.01, 0.07))
    if rng.random() < 0.25:
        outfit = with_bag(outfit, rng)
    return person.wearing(outfit)


def _random_camera(rng: np.random.Generator) -> Camera:
    range_m, down_deg = rng.uniform(3, 12), 52 * rng.random() ** 2.5
    down = np.radians(down_deg)
    position_m = (0, -range_m * np.cos(down), _STATURE_M / 2 + range_m * np.sin(down))
    focal_px = _STATURE_PX / _STATURE_M * range_m
    roll_deg = rng.normal(0, 8 if rng.random() < _ASKEW_SHARE else 3)
    return Camera(CANVAS_PX, focal_px, position_m, tilt_deg=down_deg, roll_deg=roll_deg)


def _poses_of(person: Person, camera: Camera, is_thermal: bool, rng: np.random.Generator) -> np.ndarray:
    usual_heading_deg = rng.choice([0, 180, 90, 270, rng.uniform(0, 360)], p=[0.22, 0.22, 0.1, 0.1, 0.36])
    standing = (-5.0, 10.0) if rng.random() < 0.1 else None
    path = Path((0, 0), usual_heading_deg + rng.normal(0, 12), 2, pause=standing)
    equipment = (None, trolley, walking_frame)[rng.choice(3, p=[0.88, 0.07, 0.05])]
    if equipment:
        person.traits.arm_offset_deg, person.traits.arm_swing_deg = rng.uniform(10, 35), 2.0
    joints = walk(person, path, _POSE_INTERVAL_S * np.arange(POSES), rng)
    parts = dress(person, joints)
    body_parts = parts.shape[1]
    if equipment:
        parts = np.concatenate([parts, equipment(joints, rng)], axis=1)
    parts[..., :6] -= np.tile(joints["pelvis"] * [1, 1, 0], 2)[:, None]
    parts[..., :8] *= _STATURE_M / person.traits.stature_m
    shades = _thermal_shades if is_thermal else _daylight_shades
    return np.array([_cut_out(camera, pose, body_parts, shades(rng), rng) for pose in parts])


def _daylight_shades(rng: np.random.Generator) -> np.ndarray:
    """A level from 0 to 1, and a strength of texture, for each material."""
    levels = 0.04 + 0.92 * rng.random(len(Material)) ** 1.5
    if rng.random() < 0.3:  # dressed in one shade
        levels = np.clip(levels[Material.TOP] + rng.normal(0, 0.06, len(Material)), 0.02, 1)
    return np.c_[levels, 0.08 * rng.random(len(Material)) ** 3]


def _thermal_shades(rng: np.random.Generator) -> np.ndarray:
    levels = 0.9 * _WARMTH * rng.lognormal(0, 0.45 * rng.random() ** 2, len(Material))
    return np.c_[np.minimum(levels, 1), 0.05 * levels]


def _cut_out(
    camera: Camera, parts: np.ndarray, body_parts: int, shades: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The first so many parts are the person's."""
    own = shades[parts[:, -1].astype(int)].astype(np.float32)
    own[:, 0] *= rng.lognormal(0, 0.16 * rng.random(), len(own))  # each limb catches the light differently
    paint, shown = np.zeros((2, *CANVAS_PX[::-1]), np.float32)
    cover = draw(camera, parts, own, paint)
    is_body = np.arange(len(parts)) < body_parts
    draw(camera, parts, np.c_[is_body, 0 * is_body].astype(np.float32), shown)
    body = silhouettes(camera, parts[None, :body_parts])[0] / 255 if body_parts < len(parts) else cover
    layers = np.stack([paint, cover, body, shown], axis=-1).astype(np.float32)
    return (255 * _crumpled(layers, rng).clip(0, 1)).round().astype(np.uint8)


def _crumpled(layers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Real clothes and hair are not capsules."""
    places = np.mgrid[: CANVAS_PX[1], : CANVAS_PX[0]][::-1].transpose(1, 2, 0).astype(np.float32)
    for cell_px, reach_px in ((16, 1.1), (5, 0.55)):
        coarse = rng.standard_normal((CANVAS_PX[1] // cell_px, CANVAS_PX[0] // cell_px, 2), np.float32)
        places += np.float32(reach_px * rng.random()) * cv2.resize(coarse, CANVAS_PX)
    return cv2.remap(layers, places[..., 0].copy(), places[..., 1].copy(), cv2.INTER_LINEAR)


def _thing(rng: np.random.Generator) -> np.ndarray:
    """A few capsules of any size and slant: a cart, a door, an animal, a branch."""
    parts = np.zeros((rng.integers(1, 7), PART_FIELDS), np.float32)
    reach_m = rng.uniform(0.1, 0.6), 0.3, rng.uniform(0.2, 0.85)
    for end in (0, 3):
        parts[:, end : end + 3] = rng.uniform(-1, 1, (len(parts), 3)) * reach_m + (0, 0, _STATURE_M / 2)
    parts[:, 6:8] = 0.02 + 0.35 * rng.random((len(parts), 1)) ** 2
    parts[:, 8], parts[:, 11] = 1, 1
    parts[:, 12] = rng.integers(len(Material), size=len(parts))
    return parts
