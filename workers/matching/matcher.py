"""What the encoder, the view transformation model and the head SVM have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from workers.capture.settings import Sensor
from workers.matching.model import Description
from workers.matching.templates import HeadTemplate


class Probe(NamedTuple):
    """What has been seen of a walker who is to be identified."""

    cycles: Sequence[Description] = ()
    head: HeadTemplate | None = None


class Matcher(Protocol):
    """It is fitted to its own kind of templates, each with its person's number."""

    sensor: Sensor
    people: np.ndarray  # the numbers of those who have such templates

    def evidence(self, probe: Probe) -> np.ndarray | None:
        """For each of `people`, minus the log of the chance that an impostor scores as well.

        None if the probe holds nothing from this matcher's sensor.
        """

    def familiarity(self, probe: Probe) -> np.ndarray | float:
        """For each of `people`, from 0 to 1: how surely they would match well if this were their walk."""
