"""Whether a walk is outlined well enough to be enrolled, or learnt from."""

from collections.abc import Sequence

import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.matching.model import Description, Summary, summary_of
from gaitid.workers.vision.silhouette.view import folded
from gaitid.workers.vision.silhouette.volume import unpack

MIN_QUALITY = 0.72  # of a cycle

_RAGGED = 0.12  # the share of a trunk that changes from one frame to the next and at once changes back
_TRUNK_ROWS = 32
_STEADY_VIEW_DEG, _STEADY_SHARE = 30.0, 0.75  # a broken outline seems to face every way in turn


def is_ragged(cycle: Cycle) -> bool:
    trunks = unpack(cycle.silhouettes)[:, :_TRUNK_ROWS]
    flickers = (trunks[1:-1] != trunks[:-2]) & (trunks[1:-1] != trunks[2:])
    return bool(flickers.sum() > _RAGGED * trunks[1:-1].sum())


def is_well_outlined(cycles: Sequence[Description]) -> bool:
    """Most of them are clear, and the middle one of those is not ragged."""
    clear = _clear_among(cycles)
    if 2 * len(clear) <= len(cycles):
        return False
    middle = clear[len(clear) // 2].source
    return not (middle and is_ragged(middle))


def clear_summary(cycles: Sequence[Description]) -> Summary | None:
    """Of the clear cycles. None unless the walk is well outlined, and they agree on its direction."""
    if not is_well_outlined(cycles):
        return None
    walk = summary_of(clear := _clear_among(cycles))
    turns_deg = np.abs(folded([each.view_deg for each in clear]) - folded(walk.view_deg))
    return walk if np.mean(turns_deg < _STEADY_VIEW_DEG) >= _STEADY_SHARE else None


def _clear_among(cycles: Sequence[Description]) -> list[Description]:
    return [each for each in cycles if each.quality >= MIN_QUALITY]
