"""Follows outlines from frame to frame. It sees no pixels, and gives up a track rather than risk a swap."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from workers.common import boxes
from workers.common.boxes import Box
from workers.common.timing import just_over
from workers.vision.segmentation.outlines import Outline
from workers.vision.segmentation.segmenter import Occupied

LOST_AFTER_S = 0.45
MAX_CROSSING_S = 2.05
MIN_CROSSING_SPEED = 0.5  # body heights a second, between the two; slower merges could end either way round
# How long something may stay still before it becomes background.
NEVER_MOVED_HOLD_S, OBJECT_HOLD_S, PERSON_HOLD_S = just_over(3.0), 20.0, 600.0
_SPEED_TIME_S = 0.35
_MOMENT_S = 1e-4  # two frames may bear one time


@dataclass(slots=True, eq=False)
class Track:
    number: int
    box: Box  # where it was last seen on its own
    outline: Outline | None  # None in a frame where it is hidden or merged
    started_s: float
    seen_s: float
    moved_s: float
    anchor: tuple[float, float]  # its centre at `moved_s`
    height_px: float  # smoothed
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    has_moved: bool = False
    merged_with: list["Track"] = field(default_factory=list)
    is_group: bool = False  # known to hold more than one person
    end_reason: str | None = None
    pin: tuple[float, float] | None = None  # a point on it that its stage follows by other means

    @staticmethod
    def of(outline: Outline, time_s: float, number: int = 0) -> "Track":
        return Track(
            number, outline.box, outline, time_s, time_s, time_s, _centre(outline.box), outline.height_px
        )

    @property
    def centre(self) -> tuple[float, float]:
        return _centre(self.box)

    def predicted(self, time_s: float) -> Box:
        (left, top, right, bottom), (vx, vy), elapsed_s = self.box, self.velocity_px_s, time_s - self.seen_s
        dx, dy = round(vx * elapsed_s), round(vy * elapsed_s)
        return left + dx, top + dy, right + dx, bottom + dy

    def see(self, outline: Outline, time_s: float) -> None:
        (left, top, right, bottom), old = outline.box, self.box
        x, y, (vx, vy) = (left + right) / 2, (top + bottom) / 2, self.velocity_px_s
        elapsed_s, age_s = time_s - self.seen_s + _MOMENT_S, time_s - self.started_s + _MOMENT_S
        share = min(1.0, elapsed_s / (age_s if age_s < _SPEED_TIME_S else _SPEED_TIME_S))
        self.velocity_px_s = (
            vx + share * ((x - (old[0] + old[2]) / 2) / elapsed_s - vx),
            vy + share * ((y - (old[1] + old[3]) / 2) / elapsed_s - vy),
        )
        self.height_px += share * (bottom - top - self.height_px)
        if (moved_px := math.dist((x, y), self.anchor)) > 3 and moved_px > 0.06 * self.height_px:
            self.anchor, self.moved_s, self.has_moved = (x, y), time_s, True
        self.box, self.outline, self.seen_s, self.merged_with = outline.box, outline, time_s, []


@dataclass
class Guidance:
    """What following heads has shown, for the tracker's next frame."""

    pins: dict[Track, tuple[float, float] | None] = field(default_factory=dict)
    lost: list[Track] = field(default_factory=list)
    new: list[Track] = field(default_factory=list)


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)

    def update(self, outlines: list[Outline], time_s: float) -> list[Track]:
        """Give this frame's outlines to the tracks. Returns the tracks that ended."""
        if not (outlines or self.tracks):
            return []
        pinned = self._follow_pins(outlines, time_s)
        expected = {t: t.predicted(time_s) for t in self.tracks if not (t.pin and t.seen_s == time_s)}
        claims: dict[int, list[Track]] = {}
        seen = [outline.box for outline in outlines]
        for track, box in expected.items():
            track.outline = None
            index, most = boxes.most_overlapped(box, seen)
            if most and (4 * most > boxes.area_px(box) or 4 * most > boxes.area_px(seen[index])):
                claims.setdefault(index, []).append(track)

        loose = [
            outline for index, outline in enumerate(outlines) if index not in claims and index not in pinned
        ]
        for index, claimants in claims.items():
            if index in pinned:
                for track in claimants:
                    track.end_reason = "occluded"
                continue
            people = claimants if len(claimants) == 1 else _people_among(claimants, outlines[index], time_s)
            if len(people) > 1:
                self._merge(people, outlines[index], time_s)
            else:
                self._follow(people[0], expected[people[0]], outlines[index], loose, time_s)
        for outline in loose:
            self.start(outline, time_s)

        for track in self.tracks:
            if time_s - track.seen_s > (MAX_CROSSING_S if track.merged_with else LOST_AFTER_S):
                track.end_reason = track.end_reason or ("occluded" if track.merged_with else "lost")
        ended = [track for track in self.tracks if track.end_reason]
        self.tracks = [track for track in self.tracks if not track.end_reason]
        return ended

    def _follow_pins(self, outlines: list[Outline], time_s: float) -> dict[int, list[Track]]:
        """A pinned track takes the outline under its pin, whoever else is in it."""
        pinned: dict[int, list[Track]] = {}
        for track in self.tracks:
            if track.pin:
                x, y = map(round, track.pin)
                below = x - 2, y - 2, x + 2, y + 2 + round(0.3 * track.height_px)  # the head may not show
                if under := [
                    index for index, outline in enumerate(outlines) if boxes.overlap_px(below, outline.box)
                ]:
                    index = max(under, key=lambda index: outlines[index].area_px)
                    pinned.setdefault(index, []).append(track)
                    track.see(outlines[index], time_s)
        return pinned

    def follow(self, guidance: Guidance, time_s: float) -> None:
        for track in guidance.new:
            track.number = next(self._numbers)
            self.tracks.append(track)
        for track in guidance.lost:
            track.end_reason = "lost"
        for track, pin in guidance.pins.items():
            track.pin = pin

    def end_all(self) -> list[Track]:
        ended, self.tracks = self.tracks, []
        return ended

    def occupied(self, time_s: float, shape: tuple[int, ...]) -> Iterator[Occupied]:
        for track in self.tracks:
            if (track.outline or track.merged_with) and time_s - track.moved_s < _hold_s(track):
                box = track.box if track.outline else track.predicted(time_s)
                box = boxes.padded(box, 2 + round(0.15 * track.height_px), shape)
                if box[0] < box[2] and box[1] < box[3]:
                    yield Occupied(box, track.outline)

    def start(self, outline: Outline, time_s: float) -> Track:
        track = Track.of(outline, time_s, next(self._numbers))
        self.tracks.append(track)
        return track

    def _merge(self, people: list[Track], outline: Outline, time_s: float) -> None:
        """Coast through a brisk crossing. Anything else ends the tracks, so no name can change hands."""
        brisk = all(
            math.dist(a.velocity_px_s, b.velocity_px_s) > MIN_CROSSING_SPEED * min(a.height_px, b.height_px)
            for a, b in itertools.combinations(people, 2)
        )
        if brisk and all(time_s - track.seen_s < MAX_CROSSING_S - 0.2 for track in people):
            for track in people:
                track.merged_with = [other for other in people if other is not track]
            return
        for track in people:
            track.end_reason = "occluded"
        group = self.start(outline, time_s)
        group.is_group = group.has_moved = True

    def _follow(
        self, track: Track, expected: Box, outline: Outline, loose: list[Outline], time_s: float
    ) -> None:
        nearby = _pieces_near(expected, round(0.12 * track.height_px), loose) if loose else []
        if not (nearby or track.merged_with):
            track.see(outline, time_s)
            return
        # A second whole figure inside the track means that it held two people, who now part.
        parting = [b for b in nearby if _is_peer(b.box, outline.box, track.is_group)]
        parts = [b for b in nearby if not any(b is peer for peer in parting)]
        loose[:] = [b for b in loose if not any(b is part for part in parts)]
        whole = Outline.joined([outline, *parts]) if parts else outline
        if parting or (track.merged_with and not _emerged(track, expected, whole.box)):
            track.end_reason = "occluded"
            self.start(whole, time_s).has_moved = track.has_moved
        else:
            track.see(whole, time_s)


def _hold_s(track: Track) -> float:
    width, height = track.box[2] - track.box[0], track.box[3] - track.box[1]
    if not track.has_moved:
        return NEVER_MOVED_HOLD_S
    return PERSON_HOLD_S if height > 1.3 * width or track.is_group else OBJECT_HOLD_S


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _pieces_near(box: Box, margin_px: int, outlines: list[Outline]) -> list[Outline]:
    around = box[0] - margin_px, box[1] - margin_px, box[2] + margin_px, box[3] + margin_px
    level = [outline for outline in outlines if outline.box[0] < around[2] and around[0] < outline.box[2]]
    return [
        outline
        for outline in level
        if boxes.overlap_px(around, outline.box) > 0.6 * boxes.area_px(outline.box)
    ]


def _is_peer(box: Box, other: Box, in_group: bool) -> bool:
    height, other_height = box[3] - box[1], other[3] - other[1]
    shared_rows = min(box[3], other[3]) - max(box[1], other[1])
    if in_group:
        return height > 0.5 * other_height
    return shared_rows > 0.65 * max(height, other_height) and box[2] - box[0] > 0.15 * height


def _emerged(track: Track, expected: Box, box: Box) -> bool:
    """Whether a figure after a crossing is where, and as tall as, this track should be."""
    miss_px = math.dist(_centre(expected), _centre(box))
    return miss_px < 0.3 * track.height_px and abs((box[3] - box[1]) / track.height_px - 1) < 0.15


def _people_among(claimants: list[Track], outline: Outline, time_s: float) -> list[Track]:
    """Of the tracks that meet in one outline, those that are people. The others were pieces, and end."""
    largest = max(claimants, key=lambda track: boxes.area_px(track.box))
    people = [
        track
        for track in claimants
        if track is largest
        or (
            track.seen_s - track.started_s > 0.25
            and track.height_px > 0.45 * largest.height_px
            and track.height_px + largest.height_px > 1.25 * (outline.box[3] - outline.box[1])
        )
    ]
    for track in claimants:
        if track not in people:
            track.end_reason = "lost"
    return people
