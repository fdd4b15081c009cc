"""A walk that has been read already, shown to the identifier as its camera would have."""

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import UNNAMED_CAMERA, Cycle, Stride, TrackEnd, TrackStart, camera_of
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.walker import OnDeparture
from gaitid.workers.matching.gallery import Gallery


def watched(gallery: Gallery, walk: Walk, on_departure: OnDeparture = lambda _: None) -> IdentityEvent:
    """The `end` event of a walk whose features reach the identifier one by one. Its `named` holds every name given."""
    scene = camera_of(walk.cycles[0].scene) if walk.cycles else UNNAMED_CAMERA
    identifier = Identifier(
        gallery, {walk.camera: CameraSettings(source=walk.camera, scene=scene)}, on_departure
    )
    features: list[Cycle | Stride] = [*walk.cycles, *walk.strides]
    number, named = features[0].track if features else 0, []
    messages = TrackStart(walk.camera, 0, number), *features, TrackEnd(walk.camera, 0, number, "failed")
    for message in embedded(gallery.model, messages):
        for event in identifier.process(message):
            named += event.named
    event.named = list(dict.fromkeys(named))
    return event
