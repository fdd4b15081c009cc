"""Follows outlines from frame to frame. It sees no pixels."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.detections import NOBODY, Expected
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.segmenter import FAR_HEIGHT_PX, SURVEY_INTERVAL_S, Occupied
from gaitid.workers.vision.tracking.association import overlapping, pairs_of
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
_HIDDEN_HANDICAP = 0.1  # in heights: whoever is found there is likelier to be the one who hid them
_SETTLED_S, _STANDING_S = 0.15, 1.5  # a track's speed is known after the first
_ENTRY_ROOM = 0.1  # heights from their middle to a side. With more they may soon be whole


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._people: list[Track] = []  # the rows of `_expected`
        self._expected, self._surveyed_s = NOBODY, -math.inf

    def expected(self, time_s: float, width_px: int, is_survey: bool = False) -> Expected:
        """The people among its tracks. Those who could give no evidence now rest, except in a survey."""
        self._people = people = [track for track in self.tracks if track.body]
        if not people:
            self._expected = NOBODY
            return NOBODY
        places = np.array([track.expected_place(time_s) for track in people])
        is_survey |= not 0 <= time_s - self._surveyed_s < SURVEY_INTERVAL_S
        self._surveyed_s = time_s if is_survey else self._surveyed_s
        # The network tells two who overlap apart by where each was a moment ago.
        close = {row for pair in overlapping(places, 0.0) for row in pair[:2]} if len(people) > 1 else ()
        for row, track in enumerate(people):
            track.is_resting = not (is_survey or row in close) and _can_rest(track, time_s, width_px)
        bodies = [track.body for track in people if track.body]
        self._expected = Expected.of(places, bodies, [not track.is_resting for track in people])
        return self._expected

    def update(self, outlines: list[Outline], time_s: float) -> list[Track]:
        """Give this frame's outlines to the tracks, after `expected`. Returns the tracks that ended."""
        if not (outlines or self.tracks):
            return []
        for track in self.tracks:
            track.outline = track.outline if track.is_resting else None
        self._follow_people([each for each in outlines if each.body], time_s)
        blobs = [each for each in outlines if not each.body]
        blob_tracks = [t for t in self.tracks if not t.body]
        if blobs or blob_tracks:
            follow_blobs(blob_tracks, blobs, time_s, self._start)
        for track in self.tracks:
            # A person who is hidden for longer may not be the one who steps out. Blobs merge long before they hide.
            is_crossing = track.is_merged and not track.body
            track.has_ended |= time_s - track.seen_s > (MAX_CROSSING_S if is_crossing else LOST_AFTER_S)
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
                outline = None if track.is_resting and track.predicted(time_s) != track.box else track.outline
                box = boxes.padded(track.box if outline else track.predicted(time_s), margin_px, shape)
                if box[0] < box[2] and box[1] < box[3]:
                    yield Occupied(box, outline)

    def _start(self, outline: Outline, time_s: float) -> Track:
        self.tracks.append(Track.of(next(self._numbers), outline, time_s))
        return self.tracks[-1]

    def _follow_people(self, people: list[Outline], time_s: float) -> None:
        followed = [each for each in people if not each.is_newcomer]
        if followed:
            handicaps = [
                math.inf if track.is_resting else _HIDDEN_HANDICAP * track.is_merged for track in self._people
            ]
            found = np.array([(*each.body.extent, each.body.trunk_x_px) for each in followed if each.body])
            for row, column in pairs_of(self._expected.places, found, np.array(handicaps)):
                self._people[row].see(followed[column], time_s)
        for outline in (each for each in people if each.is_newcomer):
            track = self._missing_at(outline, time_s)
            track.see(outline, time_s) if track else self._start(outline, time_s)
        self._note_overlaps([track for track in self.tracks if track.body], time_s)

    def _note_overlaps(self, people: list[Track], time_s: float) -> None:
        for track in people:
            track.is_confusable = track.is_hiding = False
        if len(people) < 2:
            return
        places = np.array(
            [track.box if track.seen_s == time_s else track.predicted(time_s) for track in people], float
        )
        for row, column, overlap in overlapping(places, _BEHIND_OVERLAP):
            one, other = people[row], people[column]
            one.is_merged |= one.outline is None
            other.is_merged |= other.outline is None
            shorter, taller = sorted((one.height_px, other.height_px))
            if overlap > _CONFUSABLE_OVERLAP and taller < _CONFUSABLE_HEIGHTS * shorter:
                one.is_confusable = other.is_confusable = True
                one.is_hiding |= other.outline is None
                other.is_hiding |= one.outline is None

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


def _can_rest(track: Track, time_s: float, width_px: int) -> bool:
    """Whether they are far, standing, or so far over the border that they will not be whole in a moment."""
    if track.outline is None or time_s - track.started_s < _SETTLED_S:
        return False
    if track.height_px < FAR_HEIGHT_PX or time_s - track.moved_s > _STANDING_S:
        return True
    # Only a sliver of them is known, and by the next survey the rest would be taken for a newcomer.
    if track.body and not track.body.is_framed:
        return False
    x_px = track.centre[0] + track.shift_px(time_s)[0]
    return track.outline.is_cut and min(x_px, width_px - x_px) < _ENTRY_ROOM * track.height_px
