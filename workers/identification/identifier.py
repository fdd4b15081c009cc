"""The identification stage: every camera's tracks and features in, identity events out."""

from collections.abc import Iterator

from workers.bus.messages import CameraMessage, IdentityEvent
from workers.capture.settings import CameraSettings
from workers.identification.gallery import Gallery
from workers.identification.ordering import CaptureOrder
from workers.identification.walker import Walker
from workers.identification.zone import Zone


class Identifier:
    def __init__(self, gallery: Gallery, cameras: dict[str, CameraSettings]) -> None:
        self.gallery = gallery
        self._cameras = cameras
        self._zones: dict[str, Zone] = {}
        self._orders: dict[str, CaptureOrder] = {}
        for name in dict.fromkeys(settings.zone for settings in cameras.values()):
            own = {camera: settings for camera, settings in cameras.items() if settings.zone == name}
            self._zones[name] = Zone(own, gallery)
            if self._zones[name].fuses:  # nothing else compares cameras, so nothing else need wait
                self._orders[name] = CaptureOrder(
                    own, max(settings.delay_s or 0 for settings in own.values())
                )

    def process(self, message: CameraMessage) -> list[IdentityEvent]:
        name = self._cameras[message.camera].zone
        due = self._orders[name].admit(message) if name in self._orders else [message]
        return [event for each in due for event in self._zones[name].process(each)]

    def walkers(self) -> Iterator[tuple[str, int, Walker]]:
        """Each open track's camera, number and walker."""
        for zone in self._zones.values():
            for camera, tracks in zone.tracks.items():
                yield from ((camera, number, zone.walkers[sighting]) for number, sighting in tracks.items())

    def use(self, gallery: Gallery) -> None:
        self.gallery = gallery
        for zone in self._zones.values():
            zone.gallery = gallery

    def withdraw(self, person: str) -> None:
        """Never say this name again, not even of a walker who has been given it."""
        self.gallery.withdrawn.add(person)
        for zone in self._zones.values():
            for walker in zone.walkers.values():
                walker.named = [name for name in walker.named if name != person]
                walker.match.candidates = [each for each in walker.match.candidates if each.person != person]
                if walker.person == person:
                    walker.verdict, walker.person = "unknown", None
