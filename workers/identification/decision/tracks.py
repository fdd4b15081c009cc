"""One camera's track of a walker, and whether place and pace let two cameras' tracks be the same walker."""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaitid.workers.bus.messages import Stride
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.boxes import Box
from gaitid.workers.matching import head_matcher
from gaitid.workers.matching.clarity import clear_summary
from gaitid.workers.matching.gallery import Gallery, Match
from gaitid.workers.matching.model import Description, Summary, summary_of
from gaitid.workers.matching.templates import HeadTemplate, Probe
from gaitid.workers.vision.head.features import features_of
from gaitid.workers.vision.head.strides import joined

MAX_CYCLES = 24
MAX_STRIDES = 10
MIN_OVERLAP_S = 0.7
NEARBY_S = 2.0  # with no floor positions, any track this close in time might be the same walker
SAME_PLACE_M = 0.5
# How far two cameras' clocks may disagree, once a delay is stated and before.
KNOWN_DELAY_SLACK_S, UNKNOWN_DELAY_SLACK_S = 0.1, 0.7
_SAME_PERIOD = 0.07


@dataclass
class Evidence:
    """The latest features of one track."""

    cycle_count: int = 0  # in all
    stride_count: int = 0
    cycles: deque[Description] = field(default_factory=lambda: deque(maxlen=MAX_CYCLES))
    strides: deque[Stride] = field(default_factory=lambda: deque(maxlen=MAX_STRIDES))
    head: HeadTemplate | None = None
    period_s: float | None = None

    @property
    def count(self) -> int:
        return max(self.cycle_count, self.stride_count)

    @property
    def looks(self) -> float:
        """Within the window, evidence is one growing mean. Each further window is a fresh chance of a false name."""
        return max(self.cycle_count / MAX_CYCLES, self.stride_count / MAX_STRIDES, 1)

    def add(self, feature: Description | Stride) -> None:
        if isinstance(feature, Description):
            self.cycle_count += 1
            self.cycles.append(feature)
            self.period_s = feature.period_s
            return
        self.stride_count += 1
        self.strides.append(feature)
        if found := features_of(joined(self.strides)):
            self.head, self.period_s = head_matcher.template_from(found), 1 / found.cadence_hz

    def extend(self, later: Evidence) -> None:
        for cycle in later.cycles:
            self.add(cycle)
        for stride in later.strides:
            self.add(stride)

    def split_off(self, cycles: int) -> Evidence:
        """The latest so many cycles. The one before them is dropped, as it may hold both people."""
        latest = Evidence()
        for cycle in reversed([self.cycles.pop() for _ in range(cycles + 1)][:cycles]):
            latest.add(cycle)
        self.cycle_count -= cycles + 1
        return latest


@dataclass
class Probation:
    """What a track has shown since it may have passed to somebody else. It counts for nobody until that is settled."""

    since_s: float  # when the track last surely showed its walker
    resumed_s: float
    evidence: Evidence = field(default_factory=Evidence)


class Impression(NamedTuple):
    """What one track's cycles say of its walker, for comparing with another camera's."""

    walk: Summary
    period_s: float  # the latest, which had the most to go on
    z_scores: dict[str, float]  # of the nearest enrolled people
    cycle_count: int


@dataclass(eq=False)
class Track:
    camera: str
    settings: CameraSettings
    started_s: float
    seen_s: float
    end_reason: str | None = None
    places: deque[tuple[float, float, float]] = field(default_factory=lambda: deque(maxlen=60))  # t, x, y
    evidence: Evidence = field(default_factory=Evidence)
    probation: Probation | None = None
    taken_over_s: float = -math.inf  # when it was split from an earlier walker's track
    boxes: tuple[Box, Box] | None = None  # its first and its latest
    first_snapshot: bytes | None = None
    impression: Impression | None = None  # a cache

    @property
    def period_s(self) -> float | None:
        return self.evidence.period_s

    @property
    def probe(self) -> Probe:
        return self.probe_of(self.evidence)

    @cached_property
    def clear_walk(self) -> Summary | None:
        """To be asked only once it has ended."""
        return clear_summary(self.evidence.cycles)

    def probe_of(self, evidence: Evidence) -> Probe:
        return Probe(evidence.cycles, evidence.head, self.settings.scene or self.camera)

    def impression_by(self, gallery: Gallery, match: Match | None = None) -> Impression | None:
        """`match` is that of this track alone, if it is known already."""
        cycles, count = self.evidence.cycles, self.evidence.cycle_count
        if cycles and not (self.impression and self.impression.cycle_count == count):
            z_scores = (match or gallery.match([self.probe])).z_scores
            self.impression = Impression(summary_of(cycles), cycles[-1].period_s, z_scores, count)
        return self.impression if cycles else None

    @property
    def is_trusted(self) -> bool:
        """Whether it still follows its walker, beyond doubt."""
        return self.end_reason is None and self.probation is None

    def overlap_s(self, other: Track) -> float:
        """Negative for the gap between them."""
        return min(self.seen_s, other.seen_s) - max(self.started_s, other.started_s)

    def might_be(self, other: Track, within_s: float = 0.0) -> bool:
        """False only when place rules it out, or they were seen further apart in time than this."""
        distance_m = self.distance_m(other)
        return self.overlap_s(other) >= -within_s if distance_m is None else distance_m < SAME_PLACE_M

    def agrees_with(self, other: Track) -> bool:
        in_step = (
            not (self.period_s and other.period_s) or abs(self.period_s / other.period_s - 1) < _SAME_PERIOD
        )
        return in_step and self.overlap_s(other) > MIN_OVERLAP_S and self.might_be(other)

    def distance_m(self, other: Track) -> float | None:
        """Their mean distance, under the allowed delay that makes it least. None if it cannot be told."""
        if min(len(self.places), len(other.places)) < 3:
            return None
        known = self.settings.delay_s is not None or other.settings.delay_s is not None
        slack_s = KNOWN_DELAY_SLACK_S if known else UNKNOWN_DELAY_SLACK_S
        own, others = np.array(self.places), np.array(other.places)
        times_s = own[:, 0] + np.arange(-slack_s, slack_s + 0.01, 0.1)[:, None]
        others_m = np.interp(times_s, others[:, 0], others[:, 1] + 1j * others[:, 2], np.nan, np.nan)
        apart_m = np.abs(own[:, 1] + 1j * own[:, 2] - others_m)
        comparable = np.isfinite(apart_m).sum(axis=1) >= 3
        return float(np.nanmean(apart_m[comparable], axis=1).min()) if comparable.any() else None


def partners_of(track: Track, others: list[Track], overlap: bool) -> list[Track]:
    """The other cameras' tracks that are surely this walker: they agree, and neither could be anyone else.

    Two cameras of one kind must see the same floor, and both be calibrated to it.
    """

    def is_comparable(other: Track) -> bool:
        is_placed = overlap and other.camera != track.camera and track.distance_m(other) is not None
        return is_placed or other.settings.sensor != track.settings.sensor

    def has_rival(one: Track, partner: Track) -> bool:
        rivals = (each for each in others if each.camera == partner.camera and each is not partner)
        within_s = NEARBY_S if one.distance_m(partner) is None else 0.0
        return any(one.might_be(rival, within_s) for rival in rivals)

    return [
        other
        for other in others
        if is_comparable(other)
        and track.agrees_with(other)
        and not has_rival(track, other)
        and not has_rival(other, track)
    ]
