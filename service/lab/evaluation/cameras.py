"""The cameras protocol: a data set's views as the cameras of one zone, which all see each walk at once."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gaitid.service.lab.evaluation.another_day import CONDITIONS, ENROLMENTS
from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.staging import Staging
from gaitid.service.lab.evaluation.statistics import Tally
from gaitid.service.lab.evaluation.trials import Enroller
from gaitid.service.lab.progress import Progress
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.site import SiteStatistics

NAMING_RATES = (*CONDITIONS.values(), "misnamed", "strangers_named")
JOINING_RATES = ("joined", "two_joined", "linked", "two_linked")
_GALLERY_WALKS = ENROLMENTS["normal"]


class Protocol(NamedTuple):
    views_deg: Sequence[int]  # of the cameras
    enrolled: int
    one_day: bool  # all passes are of one day, in a random order. Otherwise each is the first of its day
    elsewhere: bool  # people are enrolled at the first camera alone, and pass only the others


class _Pass(NamedTuple):
    person: str
    walk: str
    walks: dict[str, Walk]  # by camera. Those that saw nothing usable are left out


def evaluate(
    samples: list[Sample],
    passers_by: list[Sample],
    enroller: Enroller,
    protocol: Protocol,
    choices: int,
    progress: Progress,
) -> dict[str, Any]:
    people, cameras = sorted({each.person for each in samples}), list(map(_camera_at, protocol.views_deg))
    if protocol.enrolled >= len(people) or not any(each.walk in _GALLERY_WALKS for each in samples):
        raise InputError(
            f"the protocol needs more than {protocol.enrolled} people, with walks named as in CASIA-B"
        )
    for sample in (*samples, *passers_by):
        sample.move_to(_camera_at(sample.view_deg))
    enrolling, watching = (cameras[:1], cameras[1:]) if protocol.elsewhere else (cameras, cameras)
    tallies: dict[str, Tally] = defaultdict(Tally)
    for seed in progress(range(choices), "Testing"):
        rng, site = np.random.default_rng(seed), SiteStatistics()
        chosen = set(rng.permutation(people)[: protocol.enrolled])
        enrolled = [
            each
            for each in samples
            if each.person in chosen
            and each.walk in _GALLERY_WALKS
            and _camera_at(each.view_deg) in enrolling
        ]
        _learn(enroller.gallery_of(enrolled, site), _passes_of(passers_by, cameras, rng), cameras)
        gallery, passes = enroller.gallery_of(enrolled, site), _passes_of(samples, watching, rng)
        probes = [each for each in passes if each.person not in chosen or each.walk not in _GALLERY_WALKS]
        _try_passes(gallery, probes, chosen, watching, protocol.one_day, tallies)
        _try_two_people(gallery, probes, watching, tallies["two_joined"])
    rates = {name: tallies[name].rate() for name in (*NAMING_RATES, *JOINING_RATES)}
    return {"protocol": "cameras", "people": len(people), "views": list(protocol.views_deg)} | rates


def _camera_at(view_deg: float) -> str:
    return f"view-{view_deg:03.0f}"


def _passes_of(samples: list[Sample], cameras: list[str], rng: np.random.Generator) -> list[_Pass]:
    """In a random order."""
    passes: dict[tuple[str, str], _Pass] = {}
    for each in samples:
        walks = passes.setdefault((each.person, each.walk), _Pass(each.person, each.walk, {})).walks
        if each.cycles and _camera_at(each.view_deg) in cameras:
            walks[_camera_at(each.view_deg)] = each.passes[0]
    ordered = list(passes.values())
    return [ordered[place] for place in rng.permutation(len(ordered))]


def _learn(gallery: Gallery, passes: list[_Pass], cameras: list[str]) -> None:
    """As `gaitid learn` does, given a site folder for each pass."""
    passers_by = PassersBy(gallery.model, gallery.site)
    for each in (each for each in passes if each.walks):
        Staging(gallery, cameras, lambda walker: passers_by.note(walker, gallery)).play(each.walks)
    passers_by.flush()


def _try_passes(
    gallery: Gallery,
    passes: list[_Pass],
    chosen: set[str],
    cameras: list[str],
    one_day: bool,
    tallies: dict[str, Tally],
) -> None:
    """A pass is named if any of its walkers ends so. One that gave nothing is a miss, but no credit for a stranger."""
    day, visitors = Staging(gallery, cameras), []
    for each in passes:
        ends = (day if one_day else Staging(gallery, cameras)).play(each.walks) if each.walks else []
        trial, names = (each.person, (each.person, each.walk)), {name for end in ends for name in end.named}
        if each.person in chosen:
            is_named = any(end.person == each.person for end in ends)
            tallies[CONDITIONS.get(each.walk[:2], "normal")].add(*trial, is_named)
            tallies["misnamed"].add(*trial, bool(names - {each.person}))
        elif ends:
            tallies["strangers_named"].add(*trial, bool(names))
        if len(each.walks) > 1:
            tallies["joined"].add(*trial, any(len(end.cameras) == len(each.walks) for end in ends))
        if one_day and ends:
            visitors.append((each, max(ends, key=_cycles_in).visitor))
    for (one, own), (other, theirs) in itertools.combinations(visitors, 2):
        pair = one.person, (one.person, one.walk, other.person, other.walk)
        if one.person != other.person:
            tallies["two_linked"].add(*pair, own == theirs)
        elif one.walk[:2] == other.walk[:2]:
            tallies["linked"].add(*pair, own == theirs)


def _cycles_in(end: IdentityEvent) -> int:
    return int(end.evidence.get("silhouette", {}).get("cycles", 0))


def _try_two_people(gallery: Gallery, passes: list[_Pass], cameras: list[str], tally: Tally) -> None:
    """Each is seen by only one camera, at the same time."""
    pairs = itertools.cycle(itertools.combinations(cameras, 2))
    for one, other, (own, theirs) in zip(passes, passes[1:], pairs, strict=False):
        if one.person != other.person and own in one.walks and theirs in other.walks:
            ends = Staging(gallery, cameras).play({own: one.walks[own], theirs: other.walks[theirs]})
            tally.add(one.person, (one.person, one.walk), any(len(end.cameras) > 1 for end in ends))
