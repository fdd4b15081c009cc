"""Who a simulated person is, and how they differ from one walk to the next."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

# Mean, spread between people, spread between one person's walks. Lengths without a unit are shares of
# stature; sizes of body parts are factors on the usual size. What moves the head varies from walk to
# walk about as it does in the GIST and CMU recordings.
_TRAITS = {
    "stature_m": (1.71, 0.085, 0.005),
    "cadence_hz": (0.90, 0.055, 0.033),
    "stride": (0.80, 0.045, 0.033),
    "bob_m": (0.016, 0.0035, 0.0018),
    "bob_phase": (0.0, 0.12, 0.06),
    "bob_limp": (0.0, 0.14, 0.12),
    "sway_m": (0.026, 0.006, 0.005),
    "sway_phase": (0.0, 0.2, 0.16),
    "surge_m": (0.005, 0.0017, 0.0018),
    "leg": (0.50, 0.018, 0.0),
    "thigh_share": (0.51, 0.015, 0.0),
    "arm": (0.33, 0.014, 0.0),
    "neck": (0.105, 0.008, 0.0),
    "shoulder_width": (0.097, 0.008, 0.0),
    "shoulder_drop": (0.026, 0.008, 0.001),
    "shoulder_tilt": (0.0, 0.004, 0.001),
    "hip_width": (0.05, 0.004, 0.0),
    "step_width": (0.03, 0.011, 0.003),
    "knee_splay": (0.0, 0.006, 0.0),
    "foot": (0.115, 0.008, 0.0),
    "toe_out_deg": (7.0, 6.0, 1.0),
    "lean_deg": (-0.5, 2.6, 0.7),
    "side_lean_deg": (0.0, 1.1, 0.3),
    "hunch_deg": (2.5, 4.5, 0.8),
    "head_forward_deg": (9.0, 7.0, 2.5),
    "head_tilt_deg": (0.0, 3.0, 1.2),
    "twist_deg": (4.0, 2.0, 0.5),
    "thigh_offset_deg": (0.0, 2.2, 0.4),
    "knee_offset_deg": (1.0, 3.0, 0.5),
    "knee_swing": (1.0, 0.09, 0.015),
    "foot_roll": (1.0, 0.14, 0.025),
    "leg_asymmetry": (0.0, 0.03, 0.008),
    "arm_swing_deg": (12.0, 6.0, 1.8),
    "arm_asymmetry": (0.0, 0.25, 0.07),
    "arm_offset_deg": (-4.0, 4.0, 1.0),
    "arm_out_deg": (5.5, 2.6, 0.5),
    "arm_lag": (0.0, 0.25, 0.06),
    "elbow_deg": (22.0, 7.5, 1.6),
    "elbow_swing": (0.8, 0.35, 0.08),
    "forearm_in_deg": (2.0, 7.0, 1.2),
    "girth": (1.0, 0.1, 0.0),
    "head_size": (1.04, 0.055, 0.0),
    "head_length": (1.2, 0.07, 0.0),
    "neck_size": (1.0, 0.12, 0.0),
    "chest_depth": (1.0, 0.09, 0.0),
    "chest_width": (1.0, 0.06, 0.0),
    "waist_depth": (1.0, 0.11, 0.0),
    "waist_width": (1.0, 0.08, 0.0),
    "seat_depth": (1.0, 0.08, 0.0),
    "seat_width": (1.0, 0.06, 0.0),
    "belly": (0.006, 0.007, 0.0),
    "thigh_size": (1.0, 0.08, 0.0),
    "calf_size": (1.0, 0.1, 0.0),
    "arm_size": (1.0, 0.1, 0.0),
}
_CURVE_HARMONICS = 4


@dataclass(frozen=True)
class Outfit:
    """Thicknesses and lengths are shares of stature."""

    top: float = 0.004  # how far the top stands off the body
    coat_length: float = 0.0  # below the hips
    coat_flare: float = 0.0
    hood: float = 0.0
    trousers: float = 0.004
    trouser_flare: float = 0.004
    sole_m: float = 0.02
    bag: str = ""  # backpack, shoulder or hand
    bag_size: float = 0.07
    bag_side: int = 1
    bag_shift: float = 0.0


@dataclass(frozen=True)
class Person:
    traits: SimpleNamespace
    curves: np.ndarray  # (3, 4) complex: own departures from the usual thigh, knee and foot curves
    hair: tuple[float, float]  # length and bulk
    outfit: Outfit
    bumps: np.ndarray | None = None  # as `bumps_on` takes them

    def on_another_walk(self, rng: np.random.Generator, variation: float = 1.0) -> Person:
        varied = {
            name: getattr(self.traits, name) + variation * within * rng.normal()
            for name, (_, _, within) in _TRAITS.items()
        }
        return replace(self, traits=SimpleNamespace(**varied), curves=self.curves + 0.25 * _curves(rng))

    def at_pace(self, factor: float) -> Person:
        """Hurrying above one, and dawdling below. The stride grows by this factor."""
        powers = {
            "stride": 1,
            "cadence_hz": 1,
            "bob_m": 1.5,
            "arm_swing_deg": 2,
            "foot_roll": 0.7,
            "knee_swing": 0.3,
        }
        changed = {name: getattr(self.traits, name) * factor**power for name, power in powers.items()}
        return replace(self, traits=SimpleNamespace(**vars(self.traits) | changed))

    def wearing(self, outfit: Outfit) -> Person:
        return replace(self, outfit=outfit)


def random_person(rng: np.random.Generator) -> Person:
    traits = {
        name: mean + between * np.clip(rng.normal(), -2.5, 2.5)
        for name, (mean, between, _) in _TRAITS.items()
    }
    hair = (rng.uniform(0.02, 0.13) if rng.random() < 0.3 else 0.0, rng.uniform(0.3, 0.95))
    return Person(SimpleNamespace(**traits), _curves(rng), hair, random_outfit(rng))


def random_outfit(rng: np.random.Generator) -> Outfit:
    """Indoor clothes and shoes."""
    return Outfit(
        top=rng.uniform(0.001, 0.016),
        coat_length=_or_none(rng.uniform(0.01, 0.06), rng),
        trousers=rng.uniform(0.001, 0.012),
        trouser_flare=rng.uniform(0.002, 0.02),
        sole_m=rng.uniform(0.01, 0.035),
    )


def with_coat(outfit: Outfit, rng: np.random.Generator) -> Outfit:
    return replace(
        outfit,
        top=rng.uniform(0.008, 0.026),
        coat_length=rng.uniform(0.02, 0.1) if rng.random() < 0.65 else rng.uniform(0.1, 0.26),
        coat_flare=rng.uniform(0.0, 0.02),
        hood=_or_none(rng.uniform(0.025, 0.05), rng),
    )


def with_bag(outfit: Outfit, rng: np.random.Generator) -> Outfit:
    return replace(
        outfit,
        bag=str(rng.choice(["backpack", "shoulder", "shoulder", "hand"])),
        bag_size=rng.uniform(0.05, 0.095),
        bag_side=int(rng.choice([-1, 1])),
        bag_shift=rng.uniform(-1, 1),
    )


def _or_none(size: float, rng: np.random.Generator) -> float:
    """Half of the time."""
    return size if rng.random() < 0.5 else 0.0


def _curves(rng: np.random.Generator) -> np.ndarray:
    spread_deg = np.outer([1.0, 1.8, 2.2], [1.0, 0.8, 0.4, 0.2])
    return spread_deg * (rng.normal(size=(3, _CURVE_HARMONICS)) + 1j * rng.normal(size=(3, _CURVE_HARMONICS)))
