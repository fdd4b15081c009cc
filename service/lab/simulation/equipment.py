"""What people push before them. Each is (T, parts, 13), as a dressed body is."""

import numpy as np

from gaitid.service.lab.simulation.body import PART_FIELDS, Material
from gaitid.service.lab.simulation.gait import UP, Joints

Place = tuple[float, float, float]  # metres ahead of the pelvis, to its left, and above the floor
_TUBE_M = 0.018


def trolley(joints: Joints, rng: np.random.Generator) -> np.ndarray:
    """A loaded cart or a pram."""
    radius_m, height_m, length_m = rng.uniform(0.18, 0.36), rng.uniform(0.4, 0.7), rng.uniform(0.2, 0.6)
    near_m = 0.4 + radius_m
    rods = [((near_m, 0.0, height_m), (near_m + length_m, 0.0, height_m), radius_m)]
    for side_m in (-0.25, 0.25):
        rods.append(((0.35, side_m, 1.0), (near_m, side_m, 0.1), _TUBE_M))
        rods += [((x, side_m, 0.08), (x, side_m, 0.08), 0.08) for x in (near_m, near_m + length_m)]
    return _carried_along(joints, rods)


def walking_frame(joints: Joints, rng: np.random.Generator) -> np.ndarray:
    near_m, height_m = rng.uniform(0.15, 0.3), rng.uniform(0.75, 0.95)
    far_m, half_width_m = near_m + 0.35, 0.27
    rods = [((far_m, -half_width_m, 0.7), (far_m, half_width_m, 0.7), _TUBE_M)]
    for side_m in (-half_width_m, half_width_m):
        rods.append(((near_m, side_m, height_m), (far_m, side_m, height_m), _TUBE_M))
        rods.append(((near_m, side_m, height_m), (near_m - 0.08, side_m, 0.0), _TUBE_M))
        rods.append(((far_m, side_m, height_m), (far_m + 0.08, side_m, 0.0), _TUBE_M))
    return _carried_along(joints, rods)


def _carried_along(joints: Joints, rods: list[tuple[Place, Place, float]]) -> np.ndarray:
    """Each rod has two ends and a radius."""
    left = (joints["left_shoulder"] - joints["right_shoulder"]) * (1 - UP)
    left /= np.linalg.norm(left, axis=1, keepdims=True)
    axes = np.stack([np.cross(left, UP), left, np.broadcast_to(UP, left.shape)], axis=1)
    on_floor = joints["pelvis"] * (1 - UP)
    parts = np.empty((len(left), len(rods), PART_FIELDS), np.float32)
    for index, (start, end, radius_m) in enumerate(rods):
        parts[:, index, :3] = on_floor + np.array(start) @ axes
        parts[:, index, 3:6] = on_floor + np.array(end) @ axes
        parts[:, index, 6:] = radius_m, radius_m, 1, 0, 0, 1, Material.LUGGAGE
    return parts
