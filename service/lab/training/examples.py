"""Cycles to learn from, held in a few flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gaitid.workers.bus.messages import Cycle


@dataclass
class Examples:
    silhouettes: np.ndarray  # (frames, 44), every cycle's in turn
    offsets_s: np.ndarray  # (frames,)
    counts: np.ndarray  # frames in each cycle
    periods_s: np.ndarray
    people: np.ndarray
    walks: np.ndarray  # which of a person's walks; one walk may be seen from many views
    views_deg: np.ndarray

    def __post_init__(self) -> None:
        self.starts = np.cumsum(self.counts) - self.counts

    @staticmethod
    def of(labelled: Iterable[tuple[Cycle, int, int, float]]) -> Examples:
        """From cycles, each with its person, walk and view."""
        cycles, people, walks, views_deg = zip(*labelled, strict=True)
        return Examples(
            np.concatenate([cycle.silhouettes for cycle in cycles]),
            np.concatenate([cycle.offsets_s for cycle in cycles]),
            np.array([len(cycle.offsets_s) for cycle in cycles]),
            np.array([cycle.period_s for cycle in cycles]),
            np.array(people),
            np.array(walks),
            np.array(views_deg, float),
        )

    @staticmethod
    def joined(parts: Sequence[Examples]) -> Examples:
        return Examples(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in Examples.__annotations__)
        )

    def cycle(self, index: int) -> Cycle:
        frames = slice(self.starts[index], self.starts[index] + self.counts[index])
        return Cycle(
            "",
            0.0,
            0,
            float(self.periods_s[index]),
            self.silhouettes[frames],
            self.offsets_s[frames],
            (0.0, 0.0),
        )
