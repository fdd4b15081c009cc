"""Joint positions of a person walking along a path. Metres, z up."""

from dataclasses import dataclass

import numpy as np

from gaitid.service.lab.simulation.people import Person

Joints = dict[str, np.ndarray]  # name to (T, 3)
UP = np.array([0.0, 0.0, 1.0])

# Usual angles in degrees at each tenth of a stride, from heel strike.
_USUAL_CURVES = (
    np.fft.rfft(
        [
            [22, 19, 10, 0, -9, -16, -10, 8, 21, 24],  # thigh, forward of vertical
            [3, 16, 16, 9, 5, 13, 38, 61, 53, 17],  # knee, bent
            [20, 3, 0, -1, -5, -20, -60, -60, -25, 9],  # foot, toes up
        ]
    )[:, :5]
    / [10, 5, 5, 5, 5]
)


@dataclass(frozen=True)
class Path:
    """A straight line or an arc on the floor."""

    start_m: tuple[float, float]
    heading_deg: float  # anticlockwise from the x axis
    length_m: float
    turn_deg_per_m: float = 0.0
    pause: tuple[float, float] | None = None  # seconds after setting off, and for how long

    def duration_s(self, person: Person) -> float:
        traits = person.traits
        return (
            self.length_m / (traits.stride * traits.stature_m * traits.cadence_hz) + (self.pause or (0, 0))[1]
        )

    def at(self, distance_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places (T, 3) and headings in radians."""
        turned = np.radians(self.turn_deg_per_m) * distance_m
        chord_m = distance_m * np.sinc(turned / (2 * np.pi))
        middle = np.radians(self.heading_deg) + turned / 2
        return [*self.start_m, 0.0] + chord_m[:, None] * _level(middle), middle + turned / 2


def walk(person: Person, path: Path, times_s: np.ndarray, rng: np.random.Generator) -> Joints:
    """`times_s` rise from the moment of setting off."""
    traits, stature_m = person.traits, person.traits.stature_m

    def wander(spread: float) -> np.ndarray:
        """Slow change from stride to stride."""
        phases = np.outer(times_s, rng.uniform(0.5, 2.5, 3)) + rng.uniform(0, 2 * np.pi, 3)
        return spread * np.sqrt(2 / 3) * np.sin(phases).sum(axis=1)

    effort = np.ones(len(times_s))
    if path.pause:
        middle_s, half_s = path.pause[0] + path.pause[1] / 2, path.pause[1] / 2
        effort = np.clip((np.abs(times_s - middle_s) - half_s) / 0.6 + 0.5, 0, 1)
    steps = np.diff(times_s, prepend=0.0) * traits.cadence_hz * effort * (1 + wander(0.012))
    phase = 2 * np.pi * (np.cumsum(steps) + rng.random())
    place, heading = path.at(np.cumsum(steps * traits.stride * stature_m * (1 + wander(0.012))))
    ahead, left = _level(heading), _level(heading + np.pi / 2)

    def swung(forward_deg: np.ndarray, leftward_deg: np.ndarray | float = 0.0) -> np.ndarray:
        """A unit vector that hangs straight down, then swings forward and to the left."""
        forward = np.radians(forward_deg)[:, None]
        leftward = np.radians(leftward_deg * np.ones(len(phase)))[:, None]
        return (np.sin(forward) * ahead - np.cos(forward) * UP) * np.cos(leftward) + np.sin(leftward) * left

    joints: Joints = {"pelvis": np.zeros_like(place)}
    leg_m = (traits.leg - 0.04) * stature_m
    for side, sign in (("left", 1), ("right", -1)):
        waves = np.exp(1j * np.outer(np.arange(1, 5), phase if side == "left" else phase + np.pi))
        swings = ((_USUAL_CURVES[:, 1:] + person.curves) @ waves).real * (1 + sign * traits.leg_asymmetry)
        thigh, knee, foot = (_USUAL_CURVES[:, :1].real + swings) * effort
        thigh = thigh * traits.stride / 0.8 + traits.thigh_offset_deg + traits.knee_offset_deg / 2
        knee = np.maximum(knee * traits.knee_swing + traits.knee_offset_deg, -3)
        inward_deg = -sign * np.degrees((traits.hip_width - traits.step_width) * stature_m / leg_m)
        splay_deg = sign * np.degrees(2 * traits.knee_splay * stature_m / leg_m)
        hip = (
            _level(heading + sign * np.pi / 2 - 0.07 * effort * np.cos(phase)) * traits.hip_width * stature_m
        )
        joints[f"{side}_hip"] = hip
        joints[f"{side}_knee"] = hip + traits.thigh_share * leg_m * swung(thigh, inward_deg + splay_deg)
        shin = (1 - traits.thigh_share) * leg_m * swung(thigh - knee, inward_deg - splay_deg)
        joints[f"{side}_ankle"] = ankle = joints[f"{side}_knee"] + shin
        toe = swung(foot * traits.foot_roll + 78, sign * traits.toe_out_deg)
        joints[f"{side}_toe"] = ankle + traits.foot * stature_m * toe

    sway_m = traits.sway_m * effort * (1 + wander(0.12)) * np.sin(phase + traits.sway_phase - 0.3) + wander(
        0.006
    )
    surge_m = traits.surge_m * effort * np.sin(2 * phase)
    trunk_m = (0.945 - traits.leg - traits.neck) * stature_m
    lean_deg = traits.lean_deg + wander(0.4)
    spine = "pelvis"
    for name, share, hunch in (("waist", 0.3, -0.5), ("chest", 0.4, 0.0), ("neck", 0.3, 1.5)):
        direction = swung(180 - lean_deg - hunch * traits.hunch_deg, traits.side_lean_deg)
        joints[name], spine = joints[spine] + share * trunk_m * direction, name
    nod = swung(180 - traits.head_forward_deg - wander(1.5), traits.head_tilt_deg + wander(0.8))
    joints["head"] = joints["neck"] + traits.neck * stature_m * nod  # the middle of the cranium

    twist = np.radians(traits.twist_deg) * effort * np.cos(phase)
    for side, sign in (("left", 1), ("right", -1)):
        out = _level(heading + sign * np.pi / 2 + twist) * traits.shoulder_width
        shoulder = (
            joints["neck"] + (out - (traits.shoulder_drop + sign * traits.shoulder_tilt) * UP) * stature_m
        )
        reach_deg = (
            max(traits.arm_swing_deg, 2) * (1 + sign * traits.arm_asymmetry) * effort * (1 + wander(0.1))
        )
        upper_deg = traits.arm_offset_deg - sign * reach_deg * np.cos(phase + traits.arm_lag)
        bend_deg = traits.elbow_deg - sign * traits.elbow_swing * reach_deg * np.cos(
            phase + traits.arm_lag - 0.3
        )
        if person.outfit.bag in ("hand", "shoulder") and person.outfit.bag_side == sign:
            upper_deg, bend_deg = 0.35 * upper_deg, 0.5 * bend_deg
        elbow = shoulder + 0.55 * traits.arm * stature_m * swung(upper_deg, sign * traits.arm_out_deg)
        forearm = swung(
            upper_deg + np.maximum(bend_deg, 0), sign * (traits.arm_out_deg - traits.forearm_in_deg)
        )
        joints |= {f"{side}_shoulder": shoulder, f"{side}_elbow": elbow}
        joints[f"{side}_wrist"] = elbow + 0.45 * traits.arm * stature_m * forearm

    # The body is lowest just after each heel strike.
    bob = 1 + np.cos(2 * (phase + traits.bob_phase) - 0.4) + traits.bob_limp * np.cos(phase - 1.7)
    drop_m = effort * (traits.bob_m * (1 + wander(0.08)) * bob + 0.006) + wander(0.0015)
    pelvis = place + sway_m[:, None] * left + surge_m[:, None] * ahead
    pelvis[:, 2] = traits.leg * stature_m + person.outfit.sole_m - 0.02 - drop_m
    for name in joints:
        # Feet stay on the line of the path while the body sways over them.
        planted = 1.0 if name.endswith(("ankle", "toe")) else 0.5 if name.endswith("knee") else 0.0
        joints[name] = joints[name] + pelvis - planted * sway_m[:, None] * left
    return joints


def _level(heading: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(heading), np.sin(heading), np.zeros_like(heading)], axis=-1)
