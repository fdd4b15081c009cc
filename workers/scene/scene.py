"""One camera's view of the world: frames in, tracks out."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workers.bus.messages import Box, Frame
from workers.scene import boxes
from workers.scene.background import UPDATE_INTERVAL_S, Background
from workers.scene.blobs import Blob, find_blobs
from workers.scene.picture import picture_of, shrink_of
from workers.scene.tracker import Track, Tracker

PRIMING_S = 1.61
MAX_PRIMING_FRAMES = 130
# How long something may stay still before it becomes background.
NEVER_MOVED_HOLD_S = 3.01
OBJECT_HOLD_S = 20.0
PERSON_HOLD_S = 600.0
CROPPED_SHARE = 0.9  # a given silhouette that fills so much of its frame was cropped to it
_GHOST_LAG_S = 0.21
_GHOST_SWEEP_S = 0.31
_GHOSTLY_POINTS = 3

Polygon = Sequence[tuple[float, float]]


@dataclass(slots=True)
class View:
    """What one frame showed. Tracks change with the next frame, so use a view before asking for another."""

    frame: Frame
    picture: np.ndarray  # the one image that the boxes refer to
    background: np.ndarray | None
    blobs: list[Blob]
    tracks: list[Track]
    ended: list[Track]

    def foreground(self) -> np.ndarray:
        mask = np.zeros(self.picture.shape, np.uint8)
        for blob in self.blobs:
            blob.paint(mask)
        return mask


class Scene:
    """Holds back the first two seconds to learn the background, then answers frame by frame."""

    def __init__(self, first: Frame, ignore: Sequence[Polygon], segmented: bool, tracker: Tracker) -> None:
        self._shape = shape = picture_of(first).shape
        self._segmented = segmented
        self._min_area_px = max(8, shape[0] * shape[1] // 3000)
        self._watched, self._has_masks = np.ones(shape, np.uint8), bool(ignore)
        for polygon in ignore:
            cv2.fillPoly(self._watched, [np.round(np.divide(polygon, shrink_of(first))).astype(np.int32)], 0)
        self._background: Background | None = None
        self._waiting: list[Frame] = []
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=64)
        self._swept_s = self._empty_s = -math.inf
        self.is_upset = False  # so much has changed at once that the background must be learnt again
        self._tracker = tracker

    @property
    def is_primed(self) -> bool:
        return self._background is not None

    @property
    def _level(self) -> np.ndarray | None:
        return self._background.level if self._background else None

    def fits(self, frame: Frame) -> bool:
        return self._background is None or self._background.fits(picture_of(frame), self._watched)

    def can_skip(self, frame: Frame) -> bool:
        """An empty scene needs a look only as often as it is learnt from: nobody comes fully into view in less."""
        return frame.time_s - self._empty_s < UPDATE_INTERVAL_S

    def skipped(self, frame: Frame) -> View:
        return View(frame, picture_of(frame), self._level, [], [], [])

    def observe(self, frame: Frame) -> Iterator[View]:
        if self._segmented or self._background:
            yield self._view(frame)
            return
        self._waiting.append(frame)
        if frame.time_s - self._waiting[0].time_s > PRIMING_S or len(self._waiting) >= MAX_PRIMING_FRAMES:
            yield from self.flush()

    def flush(self) -> Iterator[View]:
        """Stop waiting for more frames to learn from."""
        waiting, self._waiting = self._waiting, []
        if waiting:
            self._background = Background([picture_of(frame) for frame in waiting])
            yield from map(self._view, waiting)

    def is_cut(self, blob: Blob) -> bool:
        """Whether part of a figure may be missing, beyond the border or behind an ignore-mask."""
        left, top, right, bottom = blob.box
        if self._segmented and bottom - top > CROPPED_SHARE * self._shape[0]:
            return False  # a cropped silhouette, which fills its frame
        if left <= 0 or top <= 0 or right >= self._shape[1] or bottom >= self._shape[0]:
            return True
        if not self._has_masks:
            return False
        ignored = 1 - self._watched[top - 1 : bottom + 1, left - 1 : right + 1]
        return bool((cv2.dilate(ignored, np.ones((3, 3), np.uint8))[1:-1, 1:-1] & blob.mask).any())

    def _view(self, frame: Frame) -> View:
        pixels, background = picture_of(frame), self._background
        blobs = self._subtracted(pixels, frame.time_s, background) if background else self._given(pixels)
        ended = self._tracker.update(blobs, frame.time_s)
        if background:
            background.update(pixels, frame.time_s, self._held(frame.time_s))
            self._empty_s = -math.inf if self._tracker.tracks else frame.time_s
        return View(frame, pixels, self._level, blobs, self._tracker.tracks, ended)

    def _held(self, time_s: float) -> Iterator[tuple[Box, Blob | None]]:
        for track in self._tracker.tracks:
            if (track.blob or track.merged_with) and time_s - track.moved_s < _hold_s(track):
                box = track.box if track.blob else track.predicted(time_s)
                box = boxes.padded(box, 2 + round(0.15 * track.height_px), self._shape)
                if box[0] < box[2] and box[1] < box[3]:
                    yield box, track.blob

    def _given(self, pixels: np.ndarray) -> list[Blob]:
        return find_blobs((pixels > pixels.max() // 2).view(np.uint8) & self._watched, self._min_area_px)

    def _subtracted(self, pixels: np.ndarray, time_s: float, background: Background) -> list[Blob]:
        self._recent.append((time_s, pixels))
        while len(self._recent) > 1 and time_s - self._recent[1][0] > _GHOST_LAG_S:
            self._recent.popleft()
        earlier = self._recent[0][1] if time_s - self._recent[0][0] > _GHOST_LAG_S else None
        blobs = background.blobs(pixels, earlier, self._watched, self._min_area_px)
        self.is_upset = blobs is None
        if blobs and earlier is not None and time_s - self._swept_s > _GHOST_SWEEP_S:
            for blob in blobs:
                if blob.ghostly_points > _GHOSTLY_POINTS:
                    self._swept_s = time_s
                    background.erase_attached_ghosts(pixels, earlier, blob)
        return blobs or []


def _hold_s(track: Track) -> float:
    width, height = track.box[2] - track.box[0], track.box[3] - track.box[1]
    if not track.has_moved:
        return NEVER_MOVED_HOLD_S
    return PERSON_HOLD_S if height > 1.3 * width or track.is_group else OBJECT_HOLD_S
