"""The identification stage: every camera's tracks and features in, identity events out."""

from workers.bus.events import IdentityEvent
from workers.bus.messages import CameraMessage
from workers.capture.settings import CameraSettings
from workers.identification.ordering import CaptureOrder
from workers.identification.walker import OnDeparture, Walker
from workers.identification.zone import Zone
from workers.matching.gallery import Gallery


class Identifier:
    def __init__(
        self, gallery: Gallery, cameras: dict[str, CameraSettings], on_departure: OnDeparture = lambda _: None
    ) -> None:
        self.gallery, self._on_departure = gallery, on_departure
        self._cameras: dict[str, CameraSettings] = {}
        self._zones: dict[str, Zone] = {}
        self._orders: dict[str, CaptureOrder] = {}
        self.set_cameras(cameras, 0.0)

    def set_cameras(self, cameras: dict[str, CameraSettings], time_s: float) -> list[IdentityEvent]:
        """The tracks of a camera that has changed, or gone, end at this time. All others go on."""
        events = []
        for name in dict.fromkeys(each.zone for each in (*self._cameras.values(), *cameras.values())):
            own = {camera: settings for camera, settings in cameras.items() if settings.zone == name}
            zone = self._zones.setdefault(name, Zone(self.gallery, self._on_departure))
            if own == zone.cameras:
                continue
            for message in self._orders.pop(name).drain() if name in self._orders else ():
                events += zone.process(message)
            events += zone.set_cameras(own, time_s)
            if zone.fuses:  # nothing else compares cameras, so nothing else need wait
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
        return {number: zone.walkers[each] for number, each in zone.tracks[camera].items() if each.is_trusted}

    def in_view(self) -> list[Walker]:
        return list(
            dict.fromkeys(walker for zone in self._zones.values() for walker in zone.walkers.values())
        )

    def use(self, gallery: Gallery) -> None:
        self.gallery = gallery
        for zone in self._zones.values():
            zone.gallery = gallery

    def rename(self, name: str, new_name: str | None) -> list[IdentityEvent]:
        """With no new name, the name is withdrawn, also from any walker who has it."""
        self.gallery.rename(name, new_name)
        return [event for walker in self.in_view() for event in walker.rename(name, new_name)]
