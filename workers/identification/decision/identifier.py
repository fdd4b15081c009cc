"""The identification stage: every camera's tracks and embedded features in, identity events out."""

import heapq
import itertools
import math
from collections.abc import Iterable

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraMessage, SourceEnd
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.roster import Roster
from gaitid.workers.identification.decision.visitors import Visitors
from gaitid.workers.identification.decision.walker import OnDeparture, Walker
from gaitid.workers.identification.decision.zone import Zone
from gaitid.workers.identification.settings import ZoneSettings
from gaitid.workers.matching.gallery import Gallery

MAX_WAIT_S = 1.0
FIRST_WAIT_S = 3.0  # a camera is silent while it learns its background


class CaptureOrder:
    def __init__(self, cameras: Iterable[str], longest_delay_s: float) -> None:
        self._reached_s = dict.fromkeys(cameras, -math.inf)
        self._ended: set[str] = set()
        self._max_wait_s = MAX_WAIT_S + longest_delay_s
        self._first_s: float | None = None
        self._waiting: list[tuple[float, int, CameraMessage]] = []
        self._count = itertools.count()

    def admit(self, message: CameraMessage) -> list[CameraMessage]:
        """The messages that no camera can now precede."""
        camera, reached_s = message.camera, self._reached_s
        self._first_s = message.time_s if self._first_s is None else self._first_s
        # A camera's own order stands, though a buffered cycle is older than the mark before it.
        earliest_s = reached_s[camera] if message.time_s > reached_s[camera] - 10 else -math.inf
        due = self._until(math.inf) if earliest_s < reached_s[camera] else []  # its clock has stepped back
        reached_s[camera] = now_s = max(message.time_s, earliest_s)
        heapq.heappush(self._waiting, (now_s, next(self._count), message))
        (self._ended.add if isinstance(message, SourceEnd) else self._ended.discard)(camera)

        running_s = [time_s for name, time_s in reached_s.items() if name not in self._ended]
        latest_s = max(running_s, default=math.inf)
        starting = abs(now_s - self._first_s) < FIRST_WAIT_S
        awaited_s = [t for t in running_s if t > latest_s - self._max_wait_s or (starting and t == -math.inf)]
        return due + self._until(
            max(min(awaited_s, default=math.inf), now_s - FIRST_WAIT_S - self._max_wait_s)
        )

    def drain(self) -> list[CameraMessage]:
        return self._until(math.inf)

    def _until(self, time_s: float) -> list[CameraMessage]:
        due = []
        while self._waiting and self._waiting[0][0] <= time_s:
            due.append(heapq.heappop(self._waiting)[2])
        return due


class Identifier:
    def __init__(
        self,
        gallery: Gallery,
        cameras: dict[str, CameraSettings],
        on_departure: OnDeparture = lambda _: None,
        zones: dict[str, ZoneSettings] | None = None,
    ) -> None:
        self.gallery, self._on_departure = gallery, on_departure
        self.visitors = Visitors()
        self._cameras: dict[str, CameraSettings] = {}
        self._zones: dict[str, Zone] = {}
        self._orders: dict[str, CaptureOrder] = {}
        self.set_cameras(cameras, zones or {}, 0.0)

    def set_cameras(
        self, cameras: dict[str, CameraSettings], zones: dict[str, ZoneSettings], time_s: float
    ) -> list[IdentityEvent]:
        """The tracks of a camera that has changed, or gone, end at this time. All others go on."""
        events = []
        self.visitors.set_zones(zones)
        for name in dict.fromkeys(each.zone for each in (*self._cameras.values(), *cameras.values())):
            own = {camera: settings for camera, settings in cameras.items() if settings.zone == name}
            zone = self._zones.setdefault(name, Zone(Roster(self.gallery, self.visitors, self._on_departure)))
            overlap = name in zones and zones[name].overlap
            if (own, overlap) == (zone.cameras, zone.roster.overlap):
                continue
            for message in self._orders.pop(name).drain() if name in self._orders else ():
                events += zone.process(message)
            events += zone.set_cameras(own, overlap, time_s)
            if zone.roster.fuses:  # nothing else compares cameras, so nothing else need wait
                self._orders[name] = CaptureOrder(
                    own, max(settings.delay_s or 0 for settings in own.values())
                )
        self._cameras = cameras
        return events

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        name = self._cameras[message.camera].zone
        due = self._orders[name].admit(message) if name in self._orders else [message]
        return [event for each in due for event in self._zones[name].process(each)]

    def walkers_of(self, camera: str) -> dict[int, Walker]:
        """By the number of each open track, but for those that may have passed to somebody else."""
        if camera not in self._cameras:
            return {}
        zone = self._zones[self._cameras[camera].zone]
        return {
            number: zone.roster.walkers[each]
            for number, each in zone.tracks[camera].items()
            if each.is_trusted
        }

    def in_view(self) -> list[Walker]:
        return list(
            dict.fromkeys(
                walker
                for zone in self._zones.values()
                for walker in (*zone.roster.walkers.values(), *zone.roster.leaving)
            )
        )

    def use(self, gallery: Gallery) -> None:
        self.gallery = gallery
        for zone in self._zones.values():
            zone.roster.gallery = gallery

    def withdraw(self, people: set[str]) -> list[IdentityEvent]:
        """These are no longer matched, and nothing more says that a walker in view was taken for one of them."""
        self.gallery.withdraw(people.intersection(self.gallery.current_people()))
        self.visitors.forget(people)
        return [event for walker in self.in_view() for event in walker.forget(people, self.gallery)]
