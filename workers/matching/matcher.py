"""What the encoder, the view transformation model and the head SVM have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from workers.capture.settings import Sensor
from workers.matching.model import Description
from workers.matching.templates import HeadTemplate


class Probe(NamedTuple):
    """What one camera has seen of a walker who is to be identified."""

    cycles: Sequence[Description] = ()
    head: HeadTemplate | None = None


class Matcher(Protocol):
    """It is fitted to its own kind of templates, each with its person's number."""

    sensor: Sensor
    people: np.ndarray  # the numbers of those who have such templates

    def evidence(self, probe: Probe) -> np.ndarray | None:
        """For each of `people`, as a z-score among impostors. None if the probe holds nothing from this sensor."""


def without_the_best(scores: np.ndarray) -> np.ndarray:
    """A probe is at most one of the enrolled people, so the rest are its cohort."""
    return np.delete(scores, scores.argmax())
