"""Whether two cameras that see the same floor are watching one walker, by the walk alone."""

import math
from collections.abc import Sequence

import numpy as np

from gaitid.workers.identification.decision.tracks import MIN_OVERLAP_S, Impression, Track
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.model import Description
from gaitid.workers.matching.same_walker import odds_by_cadence, odds_by_gallery, odds_by_likeness

# Log odds. Two people reach the first about once in a hundred times. A join before the last chance takes more.
JOINING_ODDS, EARLY_JOINING_ODDS, PARTING_ODDS = 2.4, 4.8, -1.0
LEAD_ODDS = 2.0  # over anybody else who could be meant
_PERIOD_SPREAD, _LEAST_PERIOD_SPREAD = 0.028, 0.012  # of one walk's log period between two cameras
_MIN_COMMON_S, _STEADY_S = 1.0, 3.0  # the phase is followed from the first, and is the surer from the second


def odds_of_impressions(gallery: Gallery, one: Impression, other: Impression) -> float:
    """By likeness, and by whom each resembles."""
    odds = odds_by_likeness(gallery.model, gallery.site, one.walk, other.walk)
    return odds + odds_by_gallery(one.z_scores, other.z_scores, len(gallery.people))


def odds_of_tracks(gallery: Gallery, one: Track, other: Track) -> float | None:
    """None if they were not seen at the same time, or if either has given no cycle."""
    if one.camera == other.camera or one.overlap_s(other) < MIN_OVERLAP_S:
        return None
    own, theirs = one.impression_by(gallery), other.impression_by(gallery)
    if not (own and theirs):
        return None
    if not one.might_be(other):
        return -math.inf
    return _odds_by_steps(one, other) + odds_of_impressions(gallery, own, theirs)


def _odds_by_steps(one: Track, other: Track) -> float:
    """By their periods, and by how steady the phase between their steps is. That counts more, the longer it lasts."""
    some, others = list(one.evidence.cycles), list(other.evidence.cycles)
    by_period = odds_by_cadence(math.log(some[-1].period_s / others[-1].period_s), _PERIOD_SPREAD)
    common_s, drift = _drift(some, others)
    if not common_s:
        return by_period
    by_phase = odds_by_cadence(
        drift, max(_PERIOD_SPREAD * min(_STEADY_S / common_s, 1), _LEAST_PERIOD_SPREAD)
    )
    share = common_s / (common_s + _STEADY_S)
    return math.log(share * math.exp(by_phase) + (1 - share) * math.exp(by_period))


def odds_of_walker(gallery: Gallery, track: Track, others: Sequence[Track]) -> float | None:
    """That the track is of the walker who made those. Some pairs of views say little, so the best counts for half."""
    odds = [each for other in others if (each := odds_of_tracks(gallery, track, other)) is not None]
    return (max(odds) + sum(odds) / len(odds)) / 2 if odds else None


def _drift(some: list[Description], others: list[Description]) -> tuple[float, float]:
    """For how long both were followed, and the log ratio of their periods meanwhile, by the phase of their steps."""
    (own_s, own_steps), (their_s, their_steps) = _steps_taken(some), _steps_taken(others)
    span_s = max(own_s[0], their_s[0]), min(own_s[-1], their_s[-1])
    if span_s[1] - span_s[0] <= _MIN_COMMON_S:
        return 0.0, 0.0
    own, theirs = np.ptp(np.interp(span_s, own_s, own_steps)), np.ptp(np.interp(span_s, their_s, their_steps))
    return span_s[1] - span_s[0], math.log(theirs / own)


def _steps_taken(cycles: list[Description]) -> tuple[list[float], list[float]]:
    """Each cycle's time, and the steps until then. The period gives their number roughly, and the phase exactly."""
    times_s, steps = [each.source.time_s if each.source else 0.0 for each in cycles], [0.0]
    for earlier, later, elapsed_s in zip(cycles, cycles[1:], np.diff(times_s), strict=False):
        expected = 2 * elapsed_s / cycles[-1].period_s
        turn = 0 if earlier.swing is None or later.swing is None else np.vdot(earlier.swing, later.swing)
        excess = float(np.angle(turn * np.exp(-2j * np.pi * expected))) / (2 * np.pi)
        steps.append(steps[-1] + max(expected + excess, expected / 2))
    return times_s, steps
