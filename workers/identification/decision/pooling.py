"""A visitor's earlier passes as evidence. They can bear a walker's own evidence out, but never stand in for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaitid.workers.common.matrices import unit
from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.matching.gallery import Gallery, Match
from gaitid.workers.matching.model import Summary, summary_of
from gaitid.workers.matching.templates import Probe
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_MAX_CYCLES = 6  # that one pass counts for: its cycles share their errors
_MAX_CAMERAS = 4  # in one decision


@dataclass(eq=False)
class Look:
    """The mean of a visitor's passes at one camera, from one view."""

    camera: str
    walk: Summary  # its embedding is shorter than 1, as far as the passes differ
    passes: int = 1
    peak: tuple[float, str] = (-math.inf, "")  # the highest z-score that any one pass had, and for whom

    @staticmethod
    def of(track: Track) -> Look:
        walk = summary_of(track.evidence.cycles)
        look = Look(track.probe.camera, walk._replace(cycle_count=min(walk.cycle_count, _MAX_CYCLES)))
        if track.impression and track.impression.z_scores:
            look.peak = max((z_score, person) for person, z_score in track.impression.z_scores.items())
        return look

    @property
    def mean(self) -> Summary:
        return self.walk._replace(embedding=unit(self.walk.embedding))

    @property
    def probe(self) -> Probe:
        return Probe.of(self.mean, self.camera, self.passes)

    def is_from_where(self, other: Look) -> bool:
        turn_deg = abs(folded(self.walk.view_deg) - folded(other.walk.view_deg))
        return bool(self.walk.scene == other.walk.scene and turn_deg < SAME_VIEW_DEG)

    def including(self, later: Look) -> Look:
        own, theirs = self.walk, later.walk
        cycle_count = own.cycle_count + theirs.cycle_count
        share = theirs.cycle_count / cycle_count
        walk = Summary(
            own.embedding + np.float32(share) * (theirs.embedding - own.embedding),
            float(folded(own.view_deg) + share * (folded(theirs.view_deg) - folded(own.view_deg))),
            own.period_s + share * (theirs.period_s - own.period_s),
            own.scene,
            cycle_count,
        )
        return Look(self.camera, walk, self.passes + later.passes, max(self.peak, later.peak))


def pooled_match(gallery: Gallery, tracks: Sequence[Track], earlier: Sequence[Look], looks: float) -> Match:
    """Passes from one camera and view are averaged. Those from other cameras count as more cameras."""
    probes = []
    for track in tracks:
        own = Look.of(track) if track.evidence.cycles else None
        same = next((each for each in earlier if own and each.is_from_where(own)), None)
        probes.append(
            same.including(own).probe._replace(head=track.evidence.head) if same and own else track.probe
        )
    for look in sorted(earlier, key=lambda each: -each.walk.cycle_count):
        if len(probes) < _MAX_CAMERAS and all(each.camera != look.camera for each in probes):
            probes.append(look.probe)
    return gallery.match(probes, looks)
