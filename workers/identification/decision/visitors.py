"""The day's visitors: the walkers who are taken for one person in one outfit. All of it is in memory alone."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from scipy.special import ndtri

from gaitid.workers.common.durations import DAY_S
from gaitid.workers.identification.decision.pooling import Look, pooled_match
from gaitid.workers.identification.decision.transits import Transits
from gaitid.workers.identification.decision.walker import Walker, new_id
from gaitid.workers.identification.settings import ZoneSettings
from gaitid.workers.matching.gallery import Gallery, Match
from gaitid.workers.matching.model import Summary
from gaitid.workers.matching.outfits import Outfits
from gaitid.workers.matching.same_walker import odds_by_lead

MAX_VISITORS, MAX_LOOKS = 5000, 12  # the second for each of them
_MAX_ABSENCE_S = 10 * 3600.0  # so that a night ends a visit
_ADJOINING_S = 2.0  # for so long, somebody may be in view of two zones
# How often a stranger is linked at one camera: to one given visitor, and to any. A sure link is ten times rarer.
_WRONG_PAIR_RATE, _WRONG_LINK_RATE, _SURE_SHARE = 0.001, 0.01, 0.1
_FAINTLY_ALIKE_Z = 2.0
_OWN_OUTFIT_Z = 4.0  # about what somebody scores against their own earlier pass
# Between zones, in log odds: for a link and for a sure one, and the lead of each over anybody else.
_TRANSIT_ODDS, _SURE_TRANSIT_ODDS, _TRANSIT_LEAD, _SURE_TRANSIT_LEAD = 0.5, 2.5, 1.0, 2.5
# The z-score that a walker must reach alone, for a name that is pooled. Timing makes a link cheap, so that takes more.
_OWN_Z, _OWN_Z_IN_TRANSIT = 1.65, 2.3
_SAME_OUTFIT_Z = 0.8  # how far it may trail the earlier passes. Any more names look-alikes who pass often


@dataclass(eq=False)
class Visitor:
    id: str
    first_s: float
    last: Pass = field(init=False)
    since_s: float = field(default_factory=time.monotonic)
    looks: dict[Look, str] = field(default_factory=dict)  # each with the chain of its first pass
    people: set[str] = field(default_factory=set)  # whom any pass was named as


class Pass(NamedTuple):
    visitor: Visitor
    chain: str  # shared by the passes that are surely linked
    zone: str
    left_s: float
    walks: list[Summary]  # those that are clear


class _Link(NamedTuple):
    visitor: Visitor
    chain: str | None  # if it is sure
    odds: float  # as a logarithm
    look: Look | None = None  # that it was made by


class Visitors:
    def __init__(self) -> None:
        self._visitors: dict[str, Visitor] = {}  # the one who was seen longest ago first
        self._outfits: dict[str, Outfits[tuple[Visitor, Look]]] = defaultdict(Outfits)  # by scene
        self._transits = Transits[Pass]()
        self._links: dict[Walker, _Link] = {}  # of those in view

    def __len__(self) -> int:
        return len(self._visitors)

    def set_zones(self, zones: dict[str, ZoneSettings]) -> None:
        self._transits.set_zones(zones)

    def follow(self, walker: Walker, gallery: Gallery, alone: Match) -> Match:
        """Links the walker afresh, by all that they have shown. Returns the match of the whole visitor, if safe."""
        self._unlink(walker)
        link = self._link_of(walker, gallery) if self._visitors else None
        match = link and _match_with(link, walker, gallery, alone)
        if not (link and match):
            return alone
        for other in self._claimants(link.visitor):
            self._unlink(other)
        self._links[walker], walker.visitor = link, link.visitor.id
        return match

    def see_off(self, walker: Walker, gallery: Gallery) -> None:
        link, (started_s, left_s) = self._links.pop(walker, None), walker.span_s
        visitor = self._visitors.pop(link.visitor.id) if link else Visitor(walker.visitor, started_s)
        self._visitors[visitor.id] = visitor
        walker.chain = (link and link.chain) or walker.id
        if link and link.chain and not link.look:
            walker.came_from = visitor.last.walks
        walks = [each.clear_walk for each in walker.tracks if each.clear_walk]
        visitor.last = Pass(visitor, walker.chain, walker.zone, left_s, walks)
        visitor.people.update(walker.named)
        for track in (each for each in walker.tracks if each.evidence.cycles):
            self._add_look(visitor, Look.of(track), gallery)
        self._transits.add(visitor.last, walker, gallery)
        if len(self._visitors) > MAX_VISITORS:
            self._drop([next(iter(self._visitors.values()))])

    def identify(self, visitor_id: str | None, person_id: str) -> None:
        """Somebody has said who they are."""
        if visitor_id in self._visitors:
            self._visitors[visitor_id].people = {person_id}

    def expire(self) -> None:
        now_s = time.monotonic()
        self._drop([each for each in self._visitors.values() if now_s - each.since_s > DAY_S])

    def forget(self, people: set[str]) -> None:
        """The visitors who were named, or taught, as any of these."""
        self._drop([each for each in self._visitors.values() if each.people & people] if people else [])

    def _link_of(self, walker: Walker, gallery: Gallery) -> _Link | None:
        own = [Look.of(each) for each in walker.tracks if each.evidence.cycles]
        links, faintly_alike = [], set()
        for look in own:
            outfits, cohort = self._outfits[look.walk.scene], gallery.cohort_for(look.walk)
            ranked, count = outfits.likest(gallery.model, gallery.site, look.mean, cohort)
            ranked = [each for each in ranked if _may_be(each[0][0], walker)]
            faintly_alike |= {visitor for (visitor, _), z_score in ranked if z_score > _FAINTLY_ALIKE_Z}
            rate = min(_WRONG_PAIR_RATE, _WRONG_LINK_RATE / max(count, 1))
            for (visitor, earlier), z_score in ranked:
                odds = odds_by_lead(z_score, _OWN_OUTFIT_Z)
                if z_score >= -ndtri(rate) and odds > self._claim_on(visitor):
                    is_sure = z_score >= -ndtri(_SURE_SHARE * rate)
                    links.append(_Link(visitor, visitor.looks[earlier] if is_sure else None, odds, earlier))
        if links or not own:
            return max(links, key=lambda each: each.odds, default=None)

        def may_have_come(made: Pass) -> bool:
            visitor = made.visitor
            is_known_here = any(each.is_from_where(look) for each in visitor.looks for look in own)
            is_unlike = is_known_here and visitor not in faintly_alike
            return visitor.last is made and _may_be(visitor, walker) and not is_unlike

        return self._transit_link(self._transits.ranked(walker, gallery, may_have_come))

    def _transit_link(self, ranked: list[tuple[Pass, float]]) -> _Link | None:
        if not ranked:
            return None
        (made, odds), *others = ranked
        lead = odds - max([self._claim_on(made.visitor), *(each for _, each in others)])
        if odds < _TRANSIT_ODDS or lead < _TRANSIT_LEAD:
            return None
        is_sure = odds >= _SURE_TRANSIT_ODDS and lead >= _SURE_TRANSIT_LEAD
        return _Link(made.visitor, made.chain if is_sure else None, odds)

    def _claimants(self, visitor: Visitor) -> list[Walker]:
        return [walker for walker, link in self._links.items() if link.visitor is visitor]

    def _claim_on(self, visitor: Visitor) -> float:
        """The log odds of the link to them that another walker in view has."""
        return max((self._links[each].odds for each in self._claimants(visitor)), default=float("-inf"))

    def _unlink(self, walker: Walker) -> None:
        if self._links.pop(walker, None):
            walker.visitor = new_id()

    def _add_look(self, visitor: Visitor, look: Look, gallery: Gallery) -> None:
        outfits, chain = self._outfits[look.walk.scene], visitor.last.chain
        if earlier := next((each for each in visitor.looks if each.is_from_where(look)), None):
            outfits.remove((visitor, earlier))
            look, chain = earlier.including(look), visitor.looks.pop(earlier)
        if len(visitor.looks) < MAX_LOOKS:
            visitor.looks[look] = chain
            outfits.put((visitor, look), gallery.model.point_of(look.mean), look.walk.view_deg)

    def _drop(self, visitors: list[Visitor]) -> None:
        for visitor in visitors:
            del self._visitors[visitor.id]
            for look in visitor.looks:
                self._outfits[look.walk.scene].remove((visitor, look))
            for walker in self._claimants(visitor):
                self._unlink(walker)
        if visitors:
            self._transits.keep(lambda made: made.visitor.id in self._visitors)


def _may_be(visitor: Visitor, walker: Walker) -> bool:
    """Nobody is in two places at once."""
    started_s, last = walker.span_s[0], visitor.last
    slack_s = 0.0 if last.zone == walker.zone else _ADJOINING_S
    return -slack_s <= started_s - last.left_s < _MAX_ABSENCE_S and started_s - visitor.first_s < DAY_S


def _match_with(link: _Link, walker: Walker, gallery: Gallery, alone: Match) -> Match | None:
    """None if the link must break: one of the two is somebody whom the other cannot be shown to be."""
    if not (alone.candidates and gallery.can_pool):
        return alone
    before = gallery.match([link.look.probe]) if link.look else Match([])
    tracks = [each for each in walker.tracks if each.evidence.cycles or each.evidence.head]
    together = (
        alone if alone.person else pooled_match(gallery, tracks, list(link.visitor.looks), walker.looks)
    )
    person, least_z = together.person, _OWN_Z if link.look else _OWN_Z_IN_TRANSIT
    if person and not alone.person:
        # By the best single pass too, as a look-alike who was once linked would lower the mean toward their own.
        peak_z = link.look.peak[0] if link.look and link.look.peak[1] == person else 0.0
        least_z = max(least_z, max(before.z_scores.get(person, 0), peak_z) - _SAME_OUTFIT_Z)
        is_corrected = gallery.is_corrected(person, [each.probe for each in tracks])
        person = person if alone.z_scores.get(person, 0) >= least_z and not is_corrected else None
    if before.person not in (None, person) or (person and link.visitor.people - {person}):
        return None
    if alone.person and link.look and before.z_scores.get(alone.person, 0) < _OWN_Z:
        return None
    return together if person else alone
