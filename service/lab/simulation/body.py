"""Flesh, clothes and luggage on a skeleton, as tapered capsules of oval section."""

from enum import IntEnum

import numpy as np

from gaitid.service.lab.simulation.gait import UP, Joints
from gaitid.service.lab.simulation.people import Person
from gaitid.workers.common.matrices import unit

# A part is a row: two ends, their radii, an axis along which it is stretched, by how much, its material.
PART_FIELDS = 13


class Material(IntEnum):
    SKIN = 0
    HAIR = 1
    TOP = 2
    TROUSERS = 3
    SHOES = 4
    LUGGAGE = 5


def cranium_radius_m(person: Person) -> float:
    """Also the height of the vertex above the `head` joint."""
    return 0.083 * person.traits.head_size * (person.traits.stature_m / 1.71) ** 0.3


def dress(person: Person, joints: Joints) -> np.ndarray:
    """(T, parts, 13) float32. The joints may come from `gait.walk` or from motion capture."""
    traits, outfit, stature_m = person.traits, person.outfit, person.traits.stature_m
    left = unit(
        (joints["left_hip"] - joints["right_hip"]) + (joints["left_shoulder"] - joints["right_shoulder"])
    )
    ahead = unit(np.cross(left, UP))
    parts: list[np.ndarray] = []

    def add(
        material: Material,
        start: np.ndarray,
        end: np.ndarray,
        radii: tuple[float, float],
        stretch: float = 1.0,
        axis: np.ndarray = left,
    ) -> None:
        part = np.empty((len(start), PART_FIELDS), np.float32)
        part[:, :3], part[:, 3:6], part[:, 6:8] = start, end, np.multiply(radii, stature_m)
        part[:, 8:11], part[:, 11:] = axis, (stretch, material)
        parts.append(part)

    def shifted(
        joint: np.ndarray, forward: float = 0.0, up: float = 0.0, leftward: float = 0.0
    ) -> np.ndarray:
        return joint + (forward * ahead + up * UP + leftward * left) * stature_m

    head, skull = joints["head"], cranium_radius_m(person) / stature_m
    add(Material.HAIR, head, head, (skull, skull), traits.head_length, ahead)
    add(
        Material.SKIN,
        shifted(head, 0.008, -0.018),
        shifted(head, 0.024, -0.052),
        (0.88 * skull, 0.58 * skull),
    )
    add(Material.SKIN, shifted(head, -0.008, -0.03), joints["neck"], (0.029 * traits.neck_size,) * 2)
    if person.hair[0]:
        ends = shifted(head, -0.02, -0.012), shifted(head, -0.045, -person.hair[0])
        add(Material.HAIR, *ends, (0.85 * skull, person.hair[1] * skull))

    girth, top = traits.girth, outfit.top
    seat = 0.064 * girth * traits.seat_depth + outfit.trousers
    waist = 0.057 * girth**1.4 * traits.waist_depth + 1.3 * top
    chest = 0.063 * girth * traits.chest_depth + top
    seat_width = 0.094 * girth**0.7 * traits.seat_width + outfit.trousers
    waist_width = 0.082 * girth * traits.waist_width + 1.3 * top
    chest_width = 0.09 * girth**0.7 * traits.chest_width + top
    hips, belly = shifted(joints["pelvis"], -0.01), shifted(joints["waist"], traits.belly)
    ribs = shifted(joints["chest"], 0.004)
    add(Material.TROUSERS, hips, belly, (seat, waist - 1.3 * top), seat_width / seat)
    add(Material.TOP, belly, ribs, (waist, chest), waist_width / waist)
    add(
        Material.TOP, ribs, shifted(joints["neck"], -0.004, -0.036), (chest, 0.043 + top), chest_width / chest
    )
    if outfit.coat_length:
        hem = seat + top + outfit.coat_flare
        # Thin rings, as one capsule would end in a bulb instead of a hem.
        for share in np.linspace(0, 1, 2 + int(outfit.coat_length / 0.03)):
            ring = shifted(hips, up=0.04 - share * (0.02 + outfit.coat_length))
            radius = (1 - share) * (max(seat, waist) + 0.5 * top) + share * hem
            reach = (seat_width - seat) * left * stature_m
            add(Material.TOP, ring - reach, ring + reach, (radius, radius), 0.55, UP * np.ones_like(left))
    if outfit.hood:
        hood = shifted(joints["neck"], -0.04, 0.005)
        add(Material.TOP, hood, shifted(hood, -0.012, -0.03), (outfit.hood,) * 2, 1.4)

    for side in ("left", "right"):
        shoulder, elbow, wrist, hip, knee, ankle, toe = (
            joints[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")
        )
        arm, sleeve = girth**0.8 * traits.arm_size, 0.7 * top
        add(
            Material.TOP,
            shifted(joints["neck"], -0.005, -0.014),
            shifted(shoulder, up=-0.014),
            (0.036 + sleeve, 0.026 + sleeve),
        )
        add(Material.TOP, shifted(shoulder, up=-0.012), elbow, (0.028 * arm + sleeve, 0.023 * arm + sleeve))
        add(Material.TOP, elbow, wrist, (0.023 * arm + sleeve, 0.015 * arm + sleeve))
        add(Material.SKIN, wrist, wrist + unit(wrist - elbow) * 0.06 * stature_m, (0.018, 0.015))
        thigh, calf, cloth = girth * traits.thigh_size, girth**0.7 * traits.calf_size, outfit.trousers
        add(Material.TROUSERS, hip, knee, (0.05 * thigh + cloth, 0.031 * np.sqrt(thigh * calf) + cloth))
        muscle = shifted(0.68 * knee + 0.32 * ankle, -0.005)
        add(Material.TROUSERS, knee, muscle, (0.03 * calf + cloth, 0.031 * calf + cloth))
        add(Material.TROUSERS, muscle, ankle, (0.031 * calf + cloth, 0.019 + outfit.trouser_flare))
        along = unit(toe - ankle)
        heel = ankle - (0.012 * along + 0.014 * np.cross(along, left)) * stature_m
        add(
            Material.SHOES,
            heel,
            toe - 0.012 * stature_m * along,
            (0.02 + 0.25 * outfit.sole_m / stature_m, 0.016),
            1.2,
        )

    size, side_sign, shift = outfit.bag_size, outfit.bag_side, outfit.bag_shift
    if outfit.bag == "backpack":
        pack = shifted(ribs, -chest - 0.35 * size, 0.02 * shift)
        add(Material.LUGGAGE, pack, shifted(pack, -0.012, -1.4 * size), (0.55 * size, 0.7 * size), 1.5)
    elif outfit.bag:
        bag = shifted(
            hips, 0.06 * shift - 0.02, 0.04 + 0.05 * np.sin(9 * shift), side_sign * (seat_width + 0.015)
        )
        if outfit.bag == "hand":
            bag = shifted(joints["left_wrist" if side_sign > 0 else "right_wrist"], up=-0.05 - size)
        add(Material.LUGGAGE, shifted(bag, -0.3 * size), shifted(bag, 0.3 * size), (0.85 * size,) * 2, 0.45)
    return np.stack(parts, axis=1)
