"""What impostors really score at a site, and the scale that follows from it.

The model's calibration was fitted elsewhere, so a site checks it against two sources of impostor scores that need no
label: each enrolled walk against the other people, and each pass against everybody whom it is not. Then

    calibrated z = z / scale - margin

The gallery can only raise the scale. So can a camera, unless its case is one whose first scale is a cautious guess.
The margins were set on CASIA-B's people 1 to 74, and on the half of each other set that docs/accuracy.md uses.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from scipy.special import ndtr, ndtri

from gaitid.workers.capture.settings import Sensor

# How a probe was compared: with nothing known of its camera, only by its mean, also by its spread, across views,
# or by a transformation that the site has learnt. "Alike" is for a camera that shows people as the gallery's did.
Comparison = Literal["blind", "centred", "alike centred", "whitened", "far", "transformed"]

CENTRED_SPREAD = 1.3  # impostors spread up to so many times as wide where they are not whitened
_LEAST_SCALES = {
    "centred": 0.88 / CENTRED_SPREAD,
    "distant alike centred": 1 / CENTRED_SPREAD,
    "distant centred": 0.8 / CENTRED_SPREAD,
}
_BULK_Z, _TAIL_Z = 1.0, 2.0
# So that one person under two names, or one wrong lesson, does not set everybody's scale.
_MOST_Z, _SAME_PERSON_Z = 3.5, 4.5
# The spreads that real sites show by each measure, where the rate is right.
_USUAL_BULK_SPREAD, _USUAL_TAIL_SPREAD, _USUAL_INNER_SPREAD = 0.94, 1.04, 0.97
_HALF_TRUSTED_PAIRS = 35.0  # of enrolled people
_HALF_TRUSTED_PASSES_FOR_BULK, _HALF_TRUSTED_PASSES_FOR_INNER = 30.0, 3.0
_HALF_GUESSED_PASSES = 5.0
_FULL_PASS_SCORES = 8  # a pass with fewer impostor scores counts for less
# Each is for a gallery that is too small to check itself, and for a large one. A look-alike is likelier among
# many people, and scores highest from the same camera and view, where nothing is whitened.
_USUAL_MARGINS_Z = (0.26, 0.14)
_SILHOUETTE_MARGINS_Z = {
    "blind": (0.26, 0.42),
    "centred": (0.4, 0.55),
    "whitened": (0.26, 0.22),
    "distant centred": (0.25, 0.25),
    "distant alike centred": (0.4, 0.55),
}
# Look-alikes seldom stay so from another side, so there the scale is a base, and a share of the inner scale.
_SHORT_TAILED_CASES, _SHORT_TAIL_BASE, _SHORT_TAIL_SHARE = ("distant far", "distant transformed"), 0.53, 0.46
_STANDOUT_CHANCE, MIN_STANDOUT_PEOPLE = 0.06, 6
# For estimates: the scales of real sites and how widely they vary, and the error of one that is measured.
_USUAL_SCALE, _USUAL_CENTRED_SCALE = (1.0, 0.07), (0.85, 0.15)
CREDITED_MARGIN_Z = 0.1  # the rest of a margin is spent on look-alikes, whom no normal curve foresees
_LEAST_TOLD_SCALE = 0.85  # a small gallery often has no score in the tail at all
_SCALE_NOISE, _SCALE_BIAS, _PASSES_PER_WALKER = 0.28, 0.08, 4

_SPREADS = np.geomspace(0.3, 5, 100)


class Evidence(NamedTuple):
    """One probe against the people who can be compared with it in one way."""

    comparison: Comparison
    z_scores: np.ndarray  # (the matcher's people,), by the model's calibration. NaN for the others
    sample: np.ndarray  # the places of those who were not picked for their likeness to the probe
    is_distant: bool = False  # their walks are from another camera, or from further round than others'

    @property
    def case(self) -> str:
        """Impostor scores are kept apart for each."""
        return f"distant {self.comparison}" if self.is_distant else self.comparison

    def standout(self) -> int | None:
        """The place of the best, if it leads the rest as a stranger's seldom does. That needs no calibration."""
        best = int(np.nanargmax(self.z_scores))
        rest = self.z_scores[self.sample[self.sample != best]]
        if len(rest) + 1 < MIN_STANDOUT_PEOPLE:
            return None
        lead = -ndtri(_STANDOUT_CHANCE / len(self.z_scores))
        return best if self.z_scores[best] > rest.mean() + lead * rest.std(ddof=1) else None


class ImpostorSums(Struct, frozen=True):
    """Of many probes' impostor scores. They hold nothing of any one walker."""

    passes: float = 0.0
    scores: int = 0
    bulk_excess: float = 0.0  # over _BULK_Z
    tail_excess: float = 0.0  # over _TAIL_Z
    squares: float = 0.0  # about each pass's own mean
    degrees: int = 0  # of freedom, in those

    @staticmethod
    def of(z_scores: np.ndarray) -> ImpostorSums:
        """One pass's."""
        z_scores = np.minimum(z_scores[z_scores < _SAME_PERSON_Z], _MOST_Z)
        count = len(z_scores)
        if not count:
            return ImpostorSums()
        bulk, tail = (float(np.maximum(z_scores - each, 0).sum()) for each in (_BULK_Z, _TAIL_Z))
        passes = min(count / _FULL_PASS_SCORES, 1)
        return ImpostorSums(passes, count, bulk, tail, float(count * z_scores.var()), count - 1)

    def __add__(self, other: ImpostorSums) -> ImpostorSums:
        return ImpostorSums(
            *(own + theirs for own, theirs in zip(astuple(self), astuple(other), strict=True))
        )

    @property
    def tail_scale(self) -> float:
        """From the far tail, which is what names strangers. Only the gallery's own scores show all of it."""
        return _spread_with(self.tail_excess / max(self.scores, 1), _TAIL_Z) / _USUAL_TAIL_SPREAD

    @property
    def bulk_scale(self) -> float:
        """From nearer the middle, for passes whose highest score may have been left out as genuine."""
        return _spread_with(self.bulk_excess / max(self.scores, 1), _BULK_Z) / _USUAL_BULK_SPREAD

    @property
    def inner_scale(self) -> float:
        """From their spread within each pass. Unlike the others, that does not depend on the model's usual level."""
        return math.sqrt(self.squares / max(self.degrees, 1)) / _USUAL_INNER_SPREAD


def _spread_with(excess: float, above_z: float) -> float:
    """Of the normal variable z for which the mean of max(z - above_z, 0) is this."""
    starts = above_z / _SPREADS
    excesses = _SPREADS * np.exp(-0.5 * starts**2) / math.sqrt(2 * math.pi) - above_z * ndtr(-starts)
    return float(np.interp(excess, excesses, _SPREADS))


class Scale(NamedTuple):
    factor: float
    margin_z: float

    def applied(self, z_scores: np.ndarray) -> np.ndarray:
        return z_scores / self.factor - self.margin_z


def scale_of(case: str, sensor: Sensor, people: int, gallery: ImpostorSums, camera: ImpostorSums) -> Scale:
    pairs = math.comb(people, 2)
    trust = pairs / (pairs + _HALF_TRUSTED_PAIRS)
    factor = 1.0
    if case in _SHORT_TAILED_CASES:
        inner_trust = (
            camera.passes / (camera.passes + _HALF_TRUSTED_PASSES_FOR_INNER) if camera.degrees else 0.0
        )
        factor += trust * inner_trust * (_SHORT_TAIL_BASE + _SHORT_TAIL_SHARE * camera.inner_scale - 1)
    else:
        if case in _LEAST_SCALES:
            # The first guess is far too wide for some cameras, so it must be gone after a few dozen passes.
            guess_share = 1 / (1 + (camera.passes / _HALF_GUESSED_PASSES) ** 2) if camera.degrees else 1.0
            factor = max(guess_share + (1 - guess_share) * camera.inner_scale, _LEAST_SCALES[case])
        bulk_trust = camera.passes / (camera.passes + _HALF_TRUSTED_PASSES_FOR_BULK)
        factor += bulk_trust * max(camera.bulk_scale - factor, 0)
    if gallery.tail_scale > 1 and case not in _SHORT_TAILED_CASES:
        factor = max(factor, 1 + trust * (gallery.tail_scale - 1))
    margins_z = _SILHOUETTE_MARGINS_Z.get(case) if sensor == "silhouette" else None
    return Scale(factor, float(np.interp(trust, (0, 1), margins_z or _USUAL_MARGINS_Z)))


def estimated_scales(case: str, people: int, gallery: ImpostorSums, camera: ImpostorSums) -> np.ndarray:
    """The factor that would give just the set rate, as best it can be told, and a 95% interval: (3,).

    Each source is weighed by the inverse of its variance, as seen across the real sets.
    """
    is_centred = case.endswith("centred")
    sources = [_USUAL_CENTRED_SCALE if is_centred else _USUAL_SCALE]
    if people > 1 and not is_centred:
        sources.append(
            (
                max(gallery.tail_scale, _LEAST_TOLD_SCALE),
                math.hypot(_SCALE_NOISE / math.sqrt(people - 1), _SCALE_BIAS),
            )
        )
    # Those whom a pool was made from score lower in its space than new strangers do.
    if camera.degrees and not (case == "whitened" and camera.bulk_scale < 1):
        walkers = camera.passes / _PASSES_PER_WALKER
        scale = camera.inner_scale if is_centred else camera.bulk_scale
        sources.append((scale, math.hypot(_SCALE_NOISE / math.sqrt(walkers), _SCALE_BIAS)))
    scales, errors = np.transpose(sources)
    error = 1 / math.sqrt(np.sum(errors**-2.0))
    return np.average(scales, weights=errors**-2.0) + 2 * error * np.array([0, -1, 1])
