"""The segmenter for frames that are silhouettes already."""

from collections.abc import Iterable

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.vision.segmentation.detections import Expected
from gaitid.workers.vision.segmentation.outlines import Outline, find_outlines
from gaitid.workers.vision.segmentation.segmenter import Occupied, WatchedArea

_INVERTED_SHARE = 0.7  # of the two sides: nobody covers so much, so it is the background that is bright
_CROPPED_SHARE = 0.9  # a silhouette that fills so much of its frame's height was cropped to it


class ReadyMadeSegmenter:
    is_upset = False
    background = None

    def __init__(self, area: WatchedArea) -> None:
        self._area = area

    def fits(self, frame: Frame) -> bool:
        return True

    @property
    def interval_s(self) -> float:
        return 0.0

    def admit(self, frame: Frame | None) -> list[Frame]:
        return [frame] if frame else []

    def segment(self, picture: np.ndarray, time_s: float, expected: Expected) -> list[Outline]:
        is_bright = picture > picture.max() // 2
        is_inverted = np.count_nonzero(is_bright[:, [0, -1]]) > _INVERTED_SHARE * 2 * len(picture)
        mask = (is_bright != is_inverted).view(np.uint8) & self._area.mask
        outlines = find_outlines(mask, self._area.min_area_px)
        for outline in outlines:
            outline.is_cropped = outline.height_px > _CROPPED_SHARE * len(picture)
            outline.is_cut = not outline.is_cropped and self._area.cuts(outline)
        return outlines

    def learn(self, picture: np.ndarray, time_s: float, occupied: Iterable[Occupied], is_empty: bool) -> None:
        pass
