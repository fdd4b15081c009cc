"""Which of its camera's named directions a walker takes."""

import math

from gaitid.workers.capture.settings import Way
from gaitid.workers.identification.decision.tracks import Track

_VIEWS_DEG: dict[Way, float] = {"toward": 0, "left": 90, "away": 180, "right": 270}
_LEAST_AGREEMENT = math.cos(math.radians(65))
_LEAST_TRAVEL = 0.3  # body heights


def direction_of(track: Track) -> str | None:
    """The nearest to the way that it last went. None if it stood, or went none of those ways."""
    heading_deg = _heading_deg(track) if track.settings.directions else None
    if heading_deg is None:
        return None
    agreement, name = max(
        (math.cos(math.radians(heading_deg - _VIEWS_DEG[way])), name)
        for name, way in track.settings.directions.items()
    )
    return name if agreement >= _LEAST_AGREEMENT else None


def _heading_deg(track: Track) -> float | None:
    if track.evidence.cycles:
        return track.evidence.cycles[-1].view_deg
    if track.boxes is None:
        return None
    (left, top, right, bottom), (now_left, now_top, now_right, now_bottom) = track.boxes
    height_px = max(bottom - top, now_bottom - now_top, 1)
    leftward = (left + right - now_left - now_right) / 2 / height_px
    # Whoever comes nearer grows, and their feet move down the picture.
    nearer = ((now_bottom - now_top) - (bottom - top) + now_bottom - bottom) / height_px
    return (
        math.degrees(math.atan2(leftward, nearer)) if math.hypot(leftward, nearer) > _LEAST_TRAVEL else None
    )
