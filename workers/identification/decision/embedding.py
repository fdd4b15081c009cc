"""The stage before the decision: the encoder turns each cycle into what the matchers compare."""

import itertools
from collections.abc import Iterable, Iterator

from gaitid.workers.bus.messages import CameraMessage, Cycle
from gaitid.workers.matching.model import Description, Encoder


class EmbeddedCycle(CameraMessage):
    track: int
    description: Description


def embedded(encoder: Encoder, messages: Iterable[CameraMessage]) -> Iterator[CameraMessage]:
    """Other messages pass unchanged. Only cycles that come together share a call, so no answer waits for more."""
    for are_cycles, run in itertools.groupby(messages, lambda message: isinstance(message, Cycle)):
        if not are_cycles:
            yield from run
            continue
        cycles = [each for each in run if isinstance(each, Cycle)]
        for cycle, description in zip(cycles, encoder.describe(cycles), strict=True):
            yield EmbeddedCycle(cycle.camera, cycle.time_s, cycle.track, description)
