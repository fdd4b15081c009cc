"""Whether a track still follows the person whom it followed before."""

from collections.abc import Sequence

from gaitid.workers.identification.decision.tracks import Evidence, Track
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Description, Model, summary_of
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, off_axis

MAX_PROBATION_FEATURES = 4  # so many cycles or strides after an interruption must settle it
MAX_PROBATION_S = 6.0
RECENT_CYCLES = 2
_SAME_HEIGHT_MM = 25.0


def confirms(track: Track, walker: Walker, gallery: Gallery) -> bool:
    """Whether what a track has shown since its interruption is of the same walker.

    It must resemble what came before. To keep a name it must also earn that name by itself, unless another
    sensor has followed the walker throughout.
    """
    assert track.probation
    fresh = track.probation.evidence
    resembles = _resembles(track.evidence, fresh, gallery.model)
    is_vouched_for = any(each.is_trusted for each in walker.tracks)
    if walker.person is None or is_vouched_for or resembles is False:
        return bool(resembles)
    return gallery.match([track.probe_of(fresh)]).person == walker.person


def has_changed(evidence: Evidence, model: Model) -> bool:
    """Whether the latest cycles of an unbroken track are somebody else's. The one before them is a mixture."""
    cycles = list(evidence.cycles)
    earlier, latest = cycles[: -RECENT_CYCLES - 1], cycles[-RECENT_CYCLES:]
    if len(earlier) < RECENT_CYCLES:
        return False
    turn_deg = abs(off_axis(earlier[-1].view_deg) - off_axis(latest[-1].view_deg))
    return bool(turn_deg < SAME_VIEW_DEG and _likeness(earlier, latest, model) < model.calibration.same_walk)


def _resembles(earlier: Evidence, fresh: Evidence, model: Model) -> bool | None:
    """None if there is nothing to compare."""
    if earlier.cycles and fresh.cycles:
        return _likeness(earlier.cycles, fresh.cycles, model) > model.calibration.same_walker
    if earlier.head is not None and fresh.head is not None:
        return bool(abs(earlier.head.height_mm - fresh.head.height_mm) < _SAME_HEIGHT_MM)
    return None


def _likeness(some: Sequence[Description], others: Sequence[Description], model: Model) -> float:
    one, other = (model.point_of(summary_of(cycles)) for cycles in (some, others))
    return float(likeness(one, other[None])[0])
