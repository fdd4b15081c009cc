"""Following outlines that nothing has parted into people. It gives up a track rather than risk a swap."""

import itertools
import math
from collections.abc import Callable

from gaitid.workers.common import boxes
from gaitid.workers.common.boxes import Box
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.tracking.track import Track, centre_of

MAX_CROSSING_S = 2.05
MIN_CROSSING_SPEED = 0.5  # body heights a second, between the two; slower merges could end either way round
_LAST_MERGE_S = MAX_CROSSING_S - 0.2  # by then it is a group, and its tracks end as such
_CLAIM_SHARE = 0.25  # of either box
# In shares of a track's height.
_PIECE_REACH, _EMERGING_MISS, _EMERGING_HEIGHT = 0.12, 0.3, 0.15
_PIECE_INSIDE_SHARE = 0.6
# Two tracks in one outline are two people if each is so old and so tall, and they are too tall to be one's halves.
_PERSON_AGE_S, _PERSON_HEIGHT_SHARE, _STACKED_HEIGHT = 0.25, 0.45, 1.25

Start = Callable[[Outline, float], Track]


def follow_blobs(tracks: list[Track], blobs: list[Outline], time_s: float, start: Start) -> None:
    claims: dict[int, list[Track]] = {}
    seen = [blob.box for blob in blobs]
    for track in tracks:
        box = track.predicted(time_s)
        index, most = boxes.most_overlapped(box, seen)
        if most and most > _CLAIM_SHARE * min(boxes.area_px(box), boxes.area_px(seen[index])):
            claims.setdefault(index, []).append(track)
    loose = [blob for index, blob in enumerate(blobs) if index not in claims]
    for index, claimants in claims.items():
        people = claimants if len(claimants) == 1 else _people_among(claimants, blobs[index])
        if len(people) > 1:
            _merge(people, blobs[index], time_s, start)
        else:
            _follow(people[0], blobs[index], loose, time_s, start)
    for blob in loose:
        start(blob, time_s)


def _merge(people: list[Track], blob: Outline, time_s: float, start: Start) -> None:
    """Coast through a brisk crossing. Anything else ends the tracks, and a group's begins."""
    is_brisk = all(
        math.dist(a.velocity_px_s, b.velocity_px_s) > MIN_CROSSING_SPEED * min(a.height_px, b.height_px)
        for a, b in itertools.combinations(people, 2)
    )
    is_crossing = is_brisk and all(time_s - track.seen_s < _LAST_MERGE_S for track in people)
    for track in people:
        track.is_merged, track.has_ended = is_crossing, not is_crossing
    if not is_crossing:
        group = start(blob, time_s)
        group.is_group = group.has_moved = True


def _follow(track: Track, blob: Outline, loose: list[Outline], time_s: float, start: Start) -> None:
    """Takes from `loose` the pieces that belong to the track."""
    if not (loose or track.is_merged):
        track.see(blob, time_s)
        return
    expected = track.predicted(time_s)
    nearby = _pieces_near(expected, round(_PIECE_REACH * track.height_px), loose)
    # A second whole figure inside the track means that it held two people, who now part.
    parts = [each for each in nearby if not _is_peer(each, blob, track.is_group)]
    loose[:] = [each for each in loose if not any(each is part for part in parts)]
    whole = Outline.joined([blob, *parts]) if parts else blob
    if len(parts) < len(nearby) or (track.is_merged and not _has_emerged(track, expected, whole)):
        track.has_ended = True
        start(whole, time_s).has_moved = track.has_moved
    else:
        track.see(whole, time_s)


def _pieces_near(box: Box, margin_px: int, blobs: list[Outline]) -> list[Outline]:
    around = box[0] - margin_px, box[1] - margin_px, box[2] + margin_px, box[3] + margin_px
    return [
        blob
        for blob in blobs
        if boxes.overlap_px(around, blob.box) > _PIECE_INSIDE_SHARE * boxes.area_px(blob.box)
    ]


def _is_peer(blob: Outline, other: Outline, in_group: bool) -> bool:
    """Whether it is a whole figure beside the other, and no piece of it."""
    if in_group:
        return blob.height_px > 0.5 * other.height_px
    shared_rows = min(blob.box[3], other.box[3]) - max(blob.box[1], other.box[1])
    return shared_rows > 0.65 * max(blob.height_px, other.height_px) and blob.width_px > 0.15 * blob.height_px


def _has_emerged(track: Track, expected: Box, blob: Outline) -> bool:
    """Whether a figure after a crossing is where, and as tall as, this track should be."""
    miss_px = math.dist(centre_of(expected), centre_of(blob.box))
    return (
        miss_px < _EMERGING_MISS * track.height_px
        and abs(blob.height_px / track.height_px - 1) < _EMERGING_HEIGHT
    )


def _people_among(claimants: list[Track], blob: Outline) -> list[Track]:
    """Of the tracks that meet in one blob, those that are people. The others were pieces, and end."""
    largest = max(claimants, key=lambda track: boxes.area_px(track.box))
    for track in claimants:
        is_person = (
            track.seen_s - track.started_s > _PERSON_AGE_S
            and track.height_px > _PERSON_HEIGHT_SHARE * largest.height_px
            and track.height_px + largest.height_px > _STACKED_HEIGHT * blob.height_px
        )
        track.has_ended = not (is_person or track is largest)
    return [track for track in claimants if not track.has_ended]
