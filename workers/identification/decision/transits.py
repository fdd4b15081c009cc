"""Who has just left a zone that leads to another, and which of them a walker there is."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from gaitid.workers.common.durations import seconds_of
from gaitid.workers.identification.decision.overlap import odds_of_impressions
from gaitid.workers.identification.decision.tracks import Impression
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.settings import MAX_TRANSIT_S, ZoneSettings
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.same_walker import odds_by_cadence

_MAX_DEPARTURES = 512
_MAX_CANDIDATES = 24  # among more, nobody stands out
_PERIOD_SPREAD = 0.04  # of one person's log period, from one pass to the next


class _Departure[Pass](NamedTuple):
    made: Pass
    zone: str
    left_s: float
    impressions: list[Impression]  # none, if the walker gave no cycle


class Transits[Pass]:
    def __init__(self) -> None:
        self._windows_s: dict[str, dict[str, float]] = {}  # from a zone, to a zone
        self._departures: deque[_Departure[Pass]] = deque(maxlen=_MAX_DEPARTURES)

    def set_zones(self, zones: dict[str, ZoneSettings]) -> None:
        self._windows_s = {
            name: {zone: seconds_of(longest) for zone, longest in settings.leads_to.items()}
            for name, settings in zones.items()
        }

    def add(self, made: Pass, walker: Walker, gallery: Gallery) -> None:
        left_s = walker.span_s[1]
        self.keep(lambda _: True, since_s=left_s - 2 * MAX_TRANSIT_S)
        if self._windows_s.get(walker.zone):
            self._departures.append(_Departure(made, walker.zone, left_s, _impressions(walker, gallery)))

    def keep(self, is_wanted: Callable[[Pass], bool], since_s: float = -math.inf) -> None:
        kept = [each for each in self._departures if each.left_s > since_s and is_wanted(each.made)]
        self._departures = deque(kept, _MAX_DEPARTURES)

    def ranked(
        self, walker: Walker, gallery: Gallery, may_be: Callable[[Pass], bool]
    ) -> list[tuple[Pass, float]]:
        """Everybody who could have come, with the log odds, the best first. Those of whom nothing is known have 0."""
        arrived_s = walker.span_s[0]
        candidates = [
            each
            for each in self._departures
            if arrived_s - each.left_s <= self._windows_s.get(each.zone, {}).get(walker.zone, -math.inf)
            and may_be(each.made)
        ]
        if not 0 < len(candidates) <= _MAX_CANDIDATES:
            return []
        own = _impressions(walker, gallery)
        odds = [(each.made, _odds(gallery, own, each.impressions)) for each in candidates]
        return sorted(odds, key=lambda each: -each[1])


def _impressions(walker: Walker, gallery: Gallery) -> list[Impression]:
    return [each for track in walker.tracks if (each := track.impression_by(gallery))]


def _odds(gallery: Gallery, some: list[Impression], others: list[Impression]) -> float:
    odds = [
        odds_of_impressions(gallery, one, other)
        + odds_by_cadence(math.log(one.period_s / other.period_s), _PERIOD_SPREAD)
        for one in some
        for other in others
    ]
    return sum(odds) / max(len(odds), 1)
