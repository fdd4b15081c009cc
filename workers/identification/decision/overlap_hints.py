"""Notices two cameras that keep seeing the same steps, though the config does not say that they overlap."""

from collections import Counter, deque

from gaitid.workers.identification.decision.overlap import JOINING_ODDS, odds_of_tracks
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.matching.gallery import Gallery

_LEAST_PASSES, _LEAST_SHARE = 5, 0.25  # two people pass for one about once in a hundred times
_MAX_COMPARED = 200  # for each two cameras


class OverlapHints:
    def __init__(self) -> None:
        self._latest: deque[Track] = deque(maxlen=16)
        self._compared, self._alike = Counter[tuple[str, str, str]](), Counter[tuple[str, str, str]]()

    def note(self, walker: Walker, gallery: Gallery) -> None:
        for track in (each for each in walker.tracks if each.settings.sensor == "silhouette"):
            for other in self._latest:
                key = walker.zone, min(track.camera, other.camera), max(track.camera, other.camera)
                if other.settings.zone != walker.zone or self._compared[key] >= _MAX_COMPARED:
                    continue
                if (odds := odds_of_tracks(gallery, track, other)) is not None:
                    self._compared[key] += 1
                    self._alike[key] += odds >= JOINING_ODDS
            self._latest.append(track)

    def forget_tracks(self) -> None:
        self._latest.clear()

    def notices(self, overlapping: set[str]) -> dict[str, str]:
        return {
            f"zone {zone}": f"{one} and {other} keep seeing the same steps; set zones.{zone}.overlap to join them"
            for (zone, one, other), count in self._alike.items()
            if zone not in overlapping
            and count >= max(_LEAST_PASSES, _LEAST_SHARE * self._compared[zone, one, other])
        }
