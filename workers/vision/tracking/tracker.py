"""Follows outlines from frame to frame. It sees no pixels."""

import itertools
from collections.abc import Iterator

from gaitid.workers.common import boxes
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.segmenter import Expected, Occupied
from gaitid.workers.vision.tracking.blobs import MAX_CROSSING_S, follow_blobs
from gaitid.workers.vision.tracking.track import Track

LOST_AFTER_S = 0.45
# How long something may stay still before it becomes background.
NEVER_MOVED_HOLD_S, OBJECT_HOLD_S, PERSON_HOLD_S = just_over(3.0), 20.0, 600.0
_UPRIGHT = 1.3  # height over width
_HOLD_MARGIN_PX, _HOLD_MARGIN_SHARE = 2, 0.15
_SAME_OVERLAP = 0.3  # of the boxes of a newcomer and of a track that is missing
_BEHIND_OVERLAP, _CONFUSABLE_OVERLAP = 0.15, 0.4  # of two people's extents
_CONFUSABLE_HEIGHTS = 1.25  # their ratio


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)

    def expected(self, time_s: float) -> list[Expected]:
        """The people among its tracks, each at their smoothed height."""
        everybody = []
        for track in self.tracks:
            if body := track.body:
                (x, y) = track.centre
                (dx, dy) = track.shift_px(time_s)
                (left, top, right, bottom) = body.extent
                down = (track.height_px if body.is_framed else max(track.height_px, 1.1 * (bottom - top))) / 2
                across = down * (right - left) / (bottom - top)
                extent = x + dx - across, y + dy - down, x + dx + across, y + dy + down
                unseen_s = 0.0 if track.outline else time_s - track.seen_s
                everybody.append(Expected(track.number, extent, body.shape, unseen_s))
        return everybody

    def update(self, outlines: list[Outline], time_s: float) -> list[Track]:
        """Give this frame's outlines to the tracks. Returns the tracks that ended."""
        if not (outlines or self.tracks):
            return []
        for track in self.tracks:
            track.outline = None
        self._follow_people([each for each in outlines if each.body], time_s)
        blobs = [each for each in outlines if not each.body]
        blob_tracks = [t for t in self.tracks if not t.body]
        if blobs or blob_tracks:
            follow_blobs(blob_tracks, blobs, time_s, self._start)
        for track in self.tracks:
            track.has_ended |= time_s - track.seen_s > (MAX_CROSSING_S if track.is_merged else LOST_AFTER_S)
        ended = [track for track in self.tracks if track.has_ended]
        self.tracks = [track for track in self.tracks if not track.has_ended]
        return ended

    def end_all(self) -> list[Track]:
        ended, self.tracks = self.tracks, []
        return ended

    def occupied(self, time_s: float, shape: tuple[int, ...]) -> Iterator[Occupied]:
        for track in self.tracks:
            if (track.outline or track.is_merged) and time_s - track.moved_s < _hold_s(track):
                margin_px = _HOLD_MARGIN_PX + round(_HOLD_MARGIN_SHARE * track.height_px)
                box = boxes.padded(track.box if track.outline else track.predicted(time_s), margin_px, shape)
                if box[0] < box[2] and box[1] < box[3]:
                    yield Occupied(box, track.outline)

    def _start(self, outline: Outline, time_s: float) -> Track:
        self.tracks.append(Track.of(next(self._numbers), outline, time_s))
        return self.tracks[-1]

    def _follow_people(self, people: list[Outline], time_s: float) -> None:
        by_number = {track.number: track for track in self.tracks}
        for outline in sorted(people, key=lambda each: each.follows is None):
            track = (
                self._missing_at(outline, time_s) if outline.follows is None else by_number[outline.follows]
            )
            track.see(outline, time_s) if track else self._start(outline, time_s)
        bodies = [track for track in self.tracks if track.body]
        for track in bodies:
            track.is_confusable = False
        for one, other in itertools.combinations(bodies, 2):
            overlap = boxes.overlap_share(one.predicted(time_s), other.predicted(time_s))
            if overlap > _BEHIND_OVERLAP:
                one.is_merged |= one.outline is None
                other.is_merged |= other.outline is None
                shorter, taller = sorted((one.height_px, other.height_px))
                if overlap > _CONFUSABLE_OVERLAP and taller < _CONFUSABLE_HEIGHTS * shorter:
                    one.is_confusable = other.is_confusable = True

    def _missing_at(self, newcomer: Outline, time_s: float) -> Track | None:
        """The track that a newcomer continues: somebody who was hidden, or what slid in at the border."""

        def fit(track: Track) -> float:
            box = track.predicted(time_s)
            if track.body:
                return boxes.overlap_share(box, newcomer.box)
            return boxes.overlap_px(box, newcomer.box) / min(boxes.area_px(box), boxes.area_px(newcomer.box))

        best = max((track for track in self.tracks if track.outline is None), key=fit, default=None)
        return best if best and fit(best) > _SAME_OVERLAP else None


def _hold_s(track: Track) -> float:
    if not track.has_moved:
        return NEVER_MOVED_HOLD_S
    is_upright = track.last.height_px > _UPRIGHT * track.last.width_px and not track.last.is_refused
    return PERSON_HOLD_S if track.body or is_upright or track.is_group else OBJECT_HOLD_S
