"""The identification stage: every camera's tracks and features in, identity events out."""

from collections.abc import Iterator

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
        self.gallery = gallery
        self._cameras = cameras
        self._zones: dict[str, Zone] = {}
        self._orders: dict[str, CaptureOrder] = {}
        for name in dict.fromkeys(settings.zone for settings in cameras.values()):
            own = {camera: settings for camera, settings in cameras.items() if settings.zone == name}
            self._zones[name] = Zone(own, gallery, on_departure)
            if self._zones[name].fuses:  # nothing else compares cameras, so nothing else need wait
                self._orders[name] = CaptureOrder(
                    own, max(settings.delay_s or 0 for settings in own.values())
                )

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        name = self._cameras[message.camera].zone
        due = self._orders[name].admit(message) if name in self._orders else [message]
        return [event for each in due for event in self._zones[name].process(each)]

    def walkers(self) -> Iterator[tuple[str, int, Walker]]:
        """Each open track's camera, number and walker, but for those that may have passed to somebody else."""
        for zone in self._zones.values():
            for camera, tracks in zone.tracks.items():
                for number, sighting in tracks.items():
                    if sighting.is_trusted:
                        yield camera, number, zone.walkers[sighting]

    def use(self, gallery: Gallery) -> None:
        self.gallery = gallery
        for zone in self._zones.values():
            zone.gallery = gallery

    def rename(self, name: str, new_name: str | None) -> list[IdentityEvent]:
        """With no new name, the name is withdrawn, also from any walker who has it."""
        self.gallery.rename(name, new_name)
        walkers = dict.fromkeys(walker for zone in self._zones.values() for walker in zone.walkers.values())
        return [event for walker in walkers for event in walker.rename(name, new_name)]
