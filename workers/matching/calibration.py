"""From a matcher's scores to evidence, by how the site's enrolled people score against each other."""

from typing import NamedTuple

import numpy as np

_TAIL_SHARE = 0.05
_TAIL_SCORES = 100  # with more pairs, the tail is fitted further out, nearer to where names are given
_PRIOR_PEOPLE = 5.0  # how many enrolled people the built-in figures weigh as much as


class Calibration(NamedTuple):
    """Strangers' scores: their median, and an exponential tail that starts at one of their quantiles."""

    median: float
    tail_start: float
    tail_scale: float
    tail_share: float = _TAIL_SHARE

    def refined(self, scores: np.ndarray, people: int) -> "Calibration":
        """With the scores of enrolled walks against the other people. Few of them can only add caution."""
        if people < 2 or len(scores) < 4:
            return self
        share = min(_TAIL_SHARE, _TAIL_SCORES / len(scores))
        median, start = np.quantile(scores, [0.5, 1 - share])
        # The median excess, so that one person enrolled under two names cannot silence the rest.
        scale = np.median(scores[scores >= start] - start) / np.log(2)
        usual_start = self.tail_start + self.tail_scale * np.log(self.tail_share / share)
        trust = 1 / (1 + (_PRIOR_PEOPLE / (people - 1)) ** 2)
        start = usual_start + (max(trust, 0.5) if start > usual_start else trust) * (start - usual_start)
        scale = self.tail_scale + trust**8 * (max(scale, 0.4 * self.tail_scale) - self.tail_scale)
        return Calibration(min(float(median), start - 2 * scale), float(start), float(scale), share)

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """Minus the log of the chance that a stranger scores as well. Below their median it turns negative."""
        at_start = -np.log(self.tail_share)
        beyond = scores - self.tail_start
        return at_start + beyond * np.where(
            beyond > 0, 1 / self.tail_scale, at_start / (self.tail_start - self.median)
        )
