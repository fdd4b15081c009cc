"""Fits each matcher's calibration to what impostors score at some sites."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import log_ndtr, ndtri

from gaitid.service.lab.decision.sites import PLAIN_WALKS, SeenWalk
from gaitid.workers.matching.calibration import Calibration, Impostors, without_the_best
from gaitid.workers.matching.encoder_matcher import EncoderMatcher
from gaitid.workers.matching.head_matcher import HeadMatcher
from gaitid.workers.matching.learning import pooled
from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Description, Model, summary_of
from gaitid.workers.matching.pools import view_bin
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.matching.templater import Matcher
from gaitid.workers.matching.templates import Probe
from gaitid.workers.matching.vtm_matcher import VtmMatcher
from gaitid.workers.vision.silhouette.view import folded

_TAIL_QUANTILES = np.array([0.9, 0.998])  # the normal curve goes through these two
_MAX_WEIGHT_PEOPLE = 16
_GALLERY_SIZES = (1, 3, 10)
_BROKEN_WALKS_SHARE = 0.02  # of the walks' first and last cycles fall below `same_walk`
_LOOKALIKE_SHARE = 0.035  # of pairs of people reach `same_walker`


class Margins(NamedTuple):
    """What the simulator cannot show. Each was checked on CASIA-B's people 1 to 50, CASIA-C, GIST and CMU."""

    # Real people share traits that no simulated one has, so before a camera has learnt they all look more alike.
    shared_likeness: float = 0.355
    vtm_shared_likeness: float = 0.15
    # Some real walks are common and some are rare: their levels spread so many times as wide.
    level_spread: float = 1.5
    # And their impostors' scores spread so many times as wide. Simulated legs vary more than real ones.
    learnt_spread: float = 0.92
    blind_spread: float = 1.125
    vtm_spread: float = 1.0
    # Real people's heads move more alike than their differences in height suggest.
    head_offset: float = 0.5
    # A real walk changes more from its start to its end, with the light and the distance.
    drift: float = 0.11


# Nobody knows what another network was trained on, and its real look-alikes reach far further than simulated ones.
FOREIGN_MARGINS = Margins(learnt_spread=1.25, blind_spread=1.5)

Site = list[SeenWalk]
# One stranger's walk: its scores against each of some people, at each moment of the walk.
Scorer = Callable[[Sequence[Description]], np.ndarray]


def fit_calibration(model: Model, sites: list[Site], margins: Margins) -> Calibration:
    """The model must have its prior."""
    learnt = [
        _impostor_scores(site, _encoder_scorer(model, site, _learnt_site(model, site))) for site in sites
    ]
    blind = [_impostor_scores(site, _encoder_scorer(model, site, SiteStatistics())) for site in sites]
    vtm = [_impostor_scores(site, _vtm_scorer(model, site)) for site in sites]
    parts, strangers = _pair_likenesses(model, sites)
    return Calibration(
        learnt=_fit_impostors(learnt, 0.0, margins.level_spread, margins.learnt_spread),
        blind=_fit_impostors(blind, margins.shared_likeness, margins.level_spread, margins.blind_spread),
        vtm=_fit_impostors(vtm, margins.vtm_shared_likeness, margins.level_spread, margins.vtm_spread),
        head_offset=_head_offset(np.concatenate([_head_scores(site) for site in sites]))
        + margins.head_offset,
        same_walk=float(np.quantile(parts, _BROKEN_WALKS_SHARE)) - margins.drift,
        same_walker=_shifted(float(np.quantile(strangers, 1 - _LOOKALIKE_SHARE)), margins.shared_likeness),
    )


def _groups(site: Site) -> tuple[Site, Site, Site]:
    """A third of its people each: passers-by, enrolled, and strangers."""
    passers, enrolled, strangers = ([walk for walk in site if walk.person % 3 == group] for group in range(3))
    return passers, [walk for walk in enrolled if walk.number < PLAIN_WALKS], strangers


def _learnt_site(model: Model, site: Site) -> SiteStatistics:
    by_person = itertools.groupby(_groups(site)[0], lambda walk: walk.person)
    walkers = [np.array([_point_of(model, walk.cycles) for walk in own]) for _, own in by_person]
    view_deg = float(np.median([folded(walk.cycles[0].view_deg) for walk in site]))
    return SiteStatistics([pooled((site[0].cycles[0].scene, view_bin(view_deg)), walkers)])


def _encoder_scorer(model: Model, site: Site, statistics: SiteStatistics) -> Scorer:
    matcher = EncoderMatcher(model, _enrolled(EncoderMatcher, model, site), statistics)

    def scorer(cycles: Sequence[Description]) -> np.ndarray:
        walk = summary_of(cycles)
        return matcher.scores(walk, statistics.whitening(walk.scene, walk.view_deg))

    return scorer


def _vtm_scorer(model: Model, site: Site) -> Scorer:
    return VtmMatcher(model, _enrolled(VtmMatcher, model, site)).scores


def _enrolled(matcher: type[Matcher], model: Model, site: Site) -> list[tuple[int, Any]]:
    return [(walk.person, matcher.template_of(model, Probe(walk.cycles))) for walk in _groups(site)[1]]


def _impostor_scores(site: Site, scorer: Scorer) -> np.ndarray:
    """(walks, 2, people): after a walk's first cycle, and after all of them."""
    return np.array([[scorer(walk.cycles[:1]), scorer(walk.cycles)] for walk in _groups(site)[2]])


def _head_scores(site: Site) -> np.ndarray:
    _, enrolled, strangers = _groups(site)
    owned = [(walk.person, walk.head) for walk in enrolled if walk.head]
    if not owned:
        return np.empty(0)
    matcher = HeadMatcher(None, owned)
    return np.concatenate(
        [matcher.evidence(Probe(head=walk.head))[0].z_scores for walk in strangers if walk.head]
    )


def _fit_impostors(
    sites: list[np.ndarray], shared_likeness: float, level_margin: float, margin: float
) -> Impostors:
    """As a random-effects model: each probe has a level of its own, and its scores spread about that."""
    levels = np.concatenate([scores.mean(axis=2).ravel() for scores in sites])
    within = float(np.mean([scores.var(axis=2, ddof=1).mean() for scores in sites]))
    between = max(levels.var() - within / sites[0].shape[2], within / _MAX_WEIGHT_PEOPLE)
    raw = Impostors(float(levels.mean()), float(within / between) / level_margin**2, math.sqrt(within))
    low, high = np.quantile(np.fromiter(_highest_leads(raw, sites), float), _TAIL_QUANTILES)
    low_z, high_z = ndtri(_TAIL_QUANTILES)
    spread = float((high - low) / (high_z - low_z))
    return replace(
        raw,
        usual=_shifted(raw.usual, shared_likeness),
        centre=float(low - low_z * spread),
        spread=margin * spread,
    )


def _highest_leads(impostors: Impostors, sites: list[np.ndarray]) -> Iterator[float]:
    """Each impostor's at any moment, in galleries of several sizes."""
    for scores, size in itertools.product(sites, _GALLERY_SIZES):
        for walk, first in itertools.product(scores, range(0, scores.shape[2] - size + 1, size)):
            moments = (moment[first : first + size] for moment in walk)
            yield from np.max([impostors.z_of(own, without_the_best(own)) for own in moments], axis=0)


def _head_offset(z_scores: np.ndarray) -> float:
    """By how much impostors' log odds, far in their tail, exceed what their rarity allows."""
    share = _TAIL_QUANTILES[-1]
    z_score = np.quantile(z_scores, share)
    return max(float(log_ndtr(z_score) - log_ndtr(-z_score)) - math.log(share / (1 - share)), 0.0)


def _pair_likenesses(model: Model, sites: list[Site]) -> tuple[list[float], list[float]]:
    """Of each walk's first cycle to its last, and of each person's first walk to the others'."""
    parts: list[float] = []
    strangers: list[float] = []
    for site in sites:
        for walk in site:
            first, last = (_point_of(model, [walk.cycles[index]]) for index in (0, -1))
            parts += likeness(first, last[None]).tolist()
        points = np.array([_point_of(model, walk.cycles) for walk in site if walk.number == 0])
        for index, point in enumerate(points):
            strangers += likeness(point, points[:index]).tolist()
    return parts, strangers


def _point_of(model: Model, cycles: Sequence[Description]) -> np.ndarray:
    return model.point_of(summary_of(cycles))


def _shifted(likeness: float, shared: float) -> float:
    """What it becomes if so much of every walk is the same."""
    return shared + (1 - shared) * likeness
