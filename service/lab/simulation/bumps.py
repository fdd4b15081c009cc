"""Small swellings on a dressed body: a person's own, which stay, and the folds of their clothes, which do not."""

import numpy as np

from gaitid.service.lab.simulation.body import PART_FIELDS, Material
from gaitid.service.lab.simulation.gait import UP, Joints

# Where a bump may be: between two joints, how far along, and how far the usual surface is from there in statures.
_PLACES = [
    ("head", "neck", 0.0, 0.052),
    ("head", "neck", 0.45, 0.04),
    ("neck", "chest", 0.3, 0.05),
    ("neck", "chest", 0.9, 0.068),
    ("chest", "waist", 0.6, 0.068),
    ("waist", "pelvis", 0.9, 0.07),
    *(
        (f"{side}_hip", f"{side}_knee", along, 0.048 - 0.016 * along)
        for side in ("left", "right")
        for along in (0.3, 0.7)
    ),
    *((f"{side}_knee", f"{side}_ankle", 0.5, 0.031) for side in ("left", "right")),
]
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])  # ahead and to the left
_BREADTHS = [1.0, 1.0, 1.55, 1.4, 1.35, 1.4, *[1.0] * 6]  # a trunk is wider than it is deep
_RADIUS = 0.026  # in statures
BUMPS = len(_PLACES) * len(_SIDES)


def bumps_on(joints: Joints, heights: np.ndarray, stature_m: float) -> np.ndarray:
    """(T, parts, 13). `heights` says how far each of `BUMPS` stands out, in statures; most do not."""
    left = (joints["left_shoulder"] - joints["right_shoulder"]) * (1 - UP)
    left /= np.linalg.norm(left, axis=1, keepdims=True)
    ahead, chosen = np.cross(left, UP), np.flatnonzero(heights > 0)
    parts = np.empty((len(left), len(chosen), PART_FIELDS), np.float32)
    for index, bump in enumerate(chosen):
        place, side = divmod(bump, len(_SIDES))
        (start, end, along, depth), (forward, leftward) = _PLACES[place], _SIDES[side]
        reach = depth * (_BREADTHS[place] if leftward else 1) + heights[bump] - _RADIUS
        centre = (
            joints[start]
            + along * (joints[end] - joints[start])
            + (forward * ahead + leftward * left) * reach * stature_m
        )
        parts[:, index, :3] = parts[:, index, 3:6] = centre
        parts[:, index, 6:] = _RADIUS * stature_m, _RADIUS * stature_m, 0, 0, 1, 1.5, Material.TOP
    return parts
