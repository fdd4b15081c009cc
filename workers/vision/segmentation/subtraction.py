"""The segmenter that takes a learnt background from each frame."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.background import UPDATE_INTERVAL_S, Background
from gaitid.workers.vision.segmentation.detections import Expected
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.picture import picture_of
from gaitid.workers.vision.segmentation.segmenter import Occupied, WatchedArea

PRIMING_S = just_over(1.6)  # long enough for a walker to clear the place where they were
MAX_PRIMING_FRAMES = 130
_GHOST_LAG_S = just_over(0.2)  # a ghost's edge is still over this time, and a walker's is not
_GHOST_SWEEP_S = just_over(0.3)
_GHOSTLY_POINTS = 3
_MAX_RECENT_FRAMES = 64


class SubtractionSegmenter:
    """Holds back the first frames to learn the background from, then answers frame by frame."""

    def __init__(self, area: WatchedArea) -> None:
        self.is_upset = False
        self._area = area
        self._model: Background | None = None
        self._waiting: list[Frame] = []
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=_MAX_RECENT_FRAMES)
        self._swept_s, self._is_empty = -math.inf, False

    @property
    def background(self) -> np.ndarray | None:
        return self._model.level if self._model else None

    @property
    def levels(self) -> Levels:
        """As fitted to the frame that was segmented last."""
        assert self._model
        return self._model.levels

    def fits(self, frame: Frame) -> bool:
        return self._model is None or self._model.fits(picture_of(frame))

    @property
    def interval_s(self) -> float:
        """An empty scene needs a look only as often as it is learnt from: nobody comes fully into view in less."""
        return UPDATE_INTERVAL_S if self._is_empty else 0.0

    def admit(self, frame: Frame | None) -> list[Frame]:
        if frame:
            self._waiting.append(frame)
            has_enough = (
                frame.time_s - self._waiting[0].time_s > PRIMING_S or len(self._waiting) >= MAX_PRIMING_FRAMES
            )
            if not (self._model or has_enough):
                return []
        frames, self._waiting = self._waiting, []
        if frames and not self._model:
            self._model = Background([picture_of(each) for each in frames], self._area)
        return frames

    def segment(self, picture: np.ndarray, time_s: float, expected: Expected) -> list[Outline]:
        assert self._model
        earlier = self._earlier_than(picture, time_s)
        outlines = self._model.outlines(picture, earlier, bool(expected.bodies))
        self.is_upset = outlines is None
        is_sweep_due = time_s - self._swept_s > _GHOST_SWEEP_S
        for outline in outlines or ():
            outline.is_cut = self._area.cuts(outline)
            if earlier is not None and is_sweep_due and outline.ghostly_points > _GHOSTLY_POINTS:
                self._swept_s = time_s
                self._model.erase_attached_ghosts(picture, earlier, outline)
        return outlines or []

    def learn(self, picture: np.ndarray, time_s: float, occupied: Iterable[Occupied], is_empty: bool) -> None:
        assert self._model
        self._model.update(picture, time_s, occupied)
        self._is_empty = is_empty

    def _earlier_than(self, picture: np.ndarray, time_s: float) -> np.ndarray | None:
        self._recent.append((time_s, picture))
        while len(self._recent) > 1 and time_s - self._recent[1][0] > _GHOST_LAG_S:
            self._recent.popleft()
        earlier_s, earlier = self._recent[0]
        return earlier if time_s - earlier_s > _GHOST_LAG_S else None
