"""Sightings that are each too weak to teach, but that agree: the same walker, badged as one person again and again."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Description, Model, Summary, summary_of
from gaitid.workers.matching.templates import Probe
from gaitid.workers.vision.silhouette.view import folded

MIN_OCCASIONS = 3
_MIN_LEAD, _PLAUSIBLE_Z = 2.2, 1.2
_CLEARLY_MORE_Z = 0.7
_OTHER_WAY_DEG = 90.0
_NOISY_MARGIN = 0.05  # in likeness: a walk each way, on a small picture

Probes = list[Probe]  # one for each walk of a walker


def are_alike(model: Model, one: Probes, other: Probes) -> bool:
    """Whether any camera saw them both, and as one walker."""
    bar = model.calibration.same_walker - _NOISY_MARGIN
    return any(likeness(model.point_of(a), model.point_of(b)[None])[0] > bar for a, b in _pairs(one, other))


def is_following(gallery: Gallery, person: str, walker: Probes, before: Probes) -> bool:
    """Whether the one before went the same way, is somebody else, and is more like that person."""
    own, other = (gallery.evidence_for(person, each) or 0 for each in (walker, before))
    if other <= own or not _go_one_way(walker, before):
        return False
    # Where a camera makes everybody look alike, only the gallery can tell the two apart.
    ranks_apart = gallery.lead_of(person, before) and not gallery.lead_of(person, walker)
    return not are_alike(gallery.model, walker, before) or bool(ranks_apart and other - own > _CLEARLY_MORE_Z)


def _go_one_way(one: Probes, other: Probes) -> bool:
    return any(folded(a.view_deg - b.view_deg) < _OTHER_WAY_DEG for a, b in _pairs(one, other))


def _pairs(one: Probes, other: Probes) -> list[tuple[Summary, Summary]]:
    pairs = ((a.cycles, b.cycles) for a in one for b in other if a.camera == b.camera)
    return [(summary_of(a), summary_of(b)) for a, b in pairs if a and b]


def agreeing(gallery: Gallery, person: str, latest: Probes, earlier: Sequence[Probes]) -> list[int]:
    """The places of the earlier walkers who, together with the latest, bear the name out. Empty if none do.

    Agreement alone proves nothing, as somebody who always follows the badge's holder agrees too. But several walks
    say more of a walker than one does, so together they must put that person first, and clearly.
    """
    model = gallery.model
    alike = [place for place, each in enumerate(earlier) if are_alike(model, latest, each)]
    # One person going back can look like another, so those walks need only agree among themselves.
    back = [
        place for place, each in enumerate(earlier) if place not in alike and not _go_one_way(latest, each)
    ]
    back = [a for a in back if any(a != b and are_alike(model, earlier[a], earlier[b]) for b in back)]
    places = alike + back
    if not alike or len(places) + 1 < MIN_OCCASIONS:
        return []
    walkers = [latest, *(earlier[place] for place in places)]
    cycles: dict[str, list[Description]] = defaultdict(list)
    for probe in (probe for walker in walkers for probe in walker if probe.cycles):
        cycles[probe.camera] += probe.cycles
    together = [Probe(own, None, camera) for camera, own in cycles.items()]
    # One stranger among them would otherwise pass on the others' evidence.
    is_each_plausible = np.min([gallery.evidence_for(person, each) or 0 for each in walkers]) > _PLAUSIBLE_Z
    is_borne_out = gallery.lead_of(person, together) >= _MIN_LEAD and not gallery.is_corrected(
        person, together
    )
    return places if is_each_plausible and is_borne_out else []
