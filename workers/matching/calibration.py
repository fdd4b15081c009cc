"""From a matcher's scores to evidence. Every number here is fitted by `gaitid calibrate decision`, and is in the model.

Evidence is a z-score: an impostor reaches z about as often as a standard normal variable does. For a silhouette
matcher, whose score s is at most 1 (docs/methods.md derives this):

    b = (w * usual + n * (cohort - its expected lead)) / (w + n)       what an impostor is expected to score
    z = (atanh((s - b) / (1 - b)) / sqrt(1 + 1 / (w + n)) - centre) / spread

where the cohort is the highest quarter of the probe's scores against the n other people.
"""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from scipy.special import ndtri

COHORT_SHARE = 0.25  # the other people who score highest: they say how common this walk is
_MAX_LIKENESS = 0.999
_SAME_OUTFIT_SHARE = 0.25  # of the way from the likeness that two people seldom reach, to one


class Impostors(Struct):
    """What people score against somebody whom they are not."""

    usual: float
    weight_people: float  # `usual` weighs as much as so many other people's scores
    score_spread: float  # of one probe's scores
    centre: float = 0.0
    spread: float = 1.0

    def z_of(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        """`others` are the same probe's scores against people whom it is not."""
        expected = self._expected(others)
        lead = np.arctanh(np.clip((scores - expected) / (1 - expected), -_MAX_LIKENESS, _MAX_LIKENESS))
        doubt = math.sqrt(1 + 1 / (self.weight_people + len(others)))  # `expected` is only an estimate
        return (lead / doubt - self.centre) / self.spread

    def toward(self, other: Impostors, share: float) -> Impostors:
        return Impostors(
            *(own + share * (theirs - own) for own, theirs in zip(astuple(self), astuple(other), strict=True))
        )

    def _expected(self, others: np.ndarray) -> float:
        count = len(others)
        if not count:
            return self.usual
        highest = np.sort(others)[-max(1, round(COHORT_SHARE * count)) :]
        # Blom's (1958) approximation to the expected order statistics of a normal sample.
        lead = self.score_spread * ndtri((count - np.arange(len(highest)) - 0.375) / (count + 0.25)).mean()
        trust = count / (count + self.weight_people)
        return min((1 - trust) * self.usual + trust * float(highest.mean() - lead), _MAX_LIKENESS)


class Calibration(Struct):
    learnt: Impostors  # of the encoder, at a camera that has learnt its passers-by
    blind: Impostors  # and at one that has learnt nothing
    vtm: Impostors
    head_offset: float  # taken from each log likelihood ratio
    # Likenesses of two walks in one view, before the site has a say.
    same_walk: float  # two parts of one walk hardly ever fall below this
    same_walker: float  # two people seldom reach this, and one person in one outfit nearly always does

    @property
    def same_outfit(self) -> float:
        """One person's walks in one outfit mostly reach this, and in two outfits mostly do not."""
        return self.same_walker + _SAME_OUTFIT_SHARE * (1 - self.same_walker)


def without_the_best(scores: np.ndarray) -> np.ndarray:
    """A probe is at most one of the enrolled people, so the rest are its cohort."""
    return np.delete(scores, scores.argmax())
