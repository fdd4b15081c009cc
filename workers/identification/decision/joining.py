"""Which walker, if any, a second camera's track belongs to. When in doubt, it is none."""

import math
from collections.abc import Collection

from gaitid.workers.identification.decision.overlap import (
    EARLY_JOINING_ODDS,
    JOINING_ODDS,
    LEAD_ODDS,
    PARTING_ODDS,
    odds_of_walker,
)
from gaitid.workers.identification.decision.tracks import MIN_OVERLAP_S, NEARBY_S, Track
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.matching.gallery import Gallery


def may_yet_join(track: Track, walker: Walker) -> bool:
    """Whether only other cameras saw that walker while this track lasted."""
    meanwhile = [each for each in walker.tracks if each.overlap_s(track) > MIN_OVERLAP_S]
    return bool(meanwhile) and all(each.camera != track.camera for each in meanwhile)


def owner_by_walk(
    track: Track,
    walkers: Collection[Walker],
    rivals: Collection[Track],
    gallery: Gallery,
    is_last_chance: bool,
) -> Walker | None:
    """Among walkers whom overlapping cameras see. `rivals` are the other tracks that wait for theirs."""

    def odds_of(own: Track, walker: Walker) -> float:
        return odds_of_walker(gallery, own, walker.tracks) or 0.0

    odds = {each: odds_of(track, each) for each in walkers if may_yet_join(track, each)}
    if not odds:
        return None
    owner = max(odds, key=odds.__getitem__)
    others = [each for walker, each in odds.items() if walker is not owner]
    others += [
        odds_of(each, owner) for each in rivals if each.camera == track.camera and may_yet_join(each, owner)
    ]
    least = max(
        JOINING_ODDS if is_last_chance else EARLY_JOINING_ODDS, max(others, default=-math.inf) + LEAD_ODDS
    )
    return owner if odds[owner] >= least else None


def has_strayed(track: Track, walker: Walker) -> bool:
    """Whether its place on the floor shows that it is somebody else."""
    first = next(each for each in walker.tracks if each.end_reason is None)
    return track is not first and not track.might_be(first, NEARBY_S)


def walks_apart(track: Track, walker: Walker, gallery: Gallery) -> bool:
    """Whether the walk shows that it is somebody else, where no floor position can."""
    others = [each for each in walker.tracks if each.end_reason is None and track.distance_m(each) is None]
    return (odds_of_walker(gallery, track, others) or 0.0) < PARTING_ODDS
