"""The open-set protocol: enrol a random few at each of many sites, and count who gets a name at any moment."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import Any, Literal, NamedTuple

import numpy as np

from gaitid.service.analysis.watching import watched
from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.score_matrix import ScoreMatrix
from gaitid.service.lab.evaluation.statistics import Tally, curves
from gaitid.service.lab.evaluation.trials import Enroller, Trials, evidence_of, learn
from gaitid.service.lab.progress import Progress
from gaitid.service.operations.accuracy import stranger_rate
from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.site import SiteStatistics

MIN_FRAMES = 40
RATES = ("strangers_named", "normal_named", "changed_named", "misnamed")
# The gallery walks of CASIA-C, CASIA-A, KTH and CASIA-B, and the walks in them that are not normal ones.
_KNOWN_GALLERIES = ["fn0[01]", "*_[12]", "first", "nm-0[1-4]"]
_CHANGED = re.compile(r"f[sqb]\d|bg-|cl-|other-clothes|indoors")


class Protocol(NamedTuple):
    gallery: str | None = None  # patterns of walks, with commas between them
    walks: int | None = None  # of each person, chosen afresh at each site, in place of `gallery`
    probes: str = "*"
    learn: Literal["nothing", "probes", "first"] = "nothing"  # from the enrolled people's own walks
    other_camera: bool = False


class Place(NamedTuple):
    """A data set, or one view of it."""

    name: str
    samples: list[Sample]
    passers_by: list[Sample]


class _Site(NamedTuple):
    chosen: set[str]
    gallery: Gallery
    probes: list[Sample]


def places_of(
    name: str, samples: list[Sample], passers_by: list[Sample], views_deg: Sequence[int]
) -> list[Place]:
    """One for each of the views, or else one in all."""
    if not views_deg:
        return [Place(name, samples, passers_by)]
    return [
        Place(name, *([each for each in own if each.view_deg == view] for own in (samples, passers_by)))
        for view in views_deg
    ]


def evaluate(
    sets: list[list[Place]],
    protocol: Protocol,
    enroller: Enroller,
    sizes: Sequence[int],
    choices: int,
    progress: Progress,
    scores: ScoreMatrix | None,
) -> dict[str, Any]:
    """Each set's places take turns as the site."""
    sets = [[_usable(place, protocol) for place in places] for places in sets]
    outcomes: dict[int, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    trials: dict[int, Trials] = defaultdict(Trials)
    site_rates: dict[int, list[float]] = defaultdict(list)
    estimates: dict[int, list[list[float]]] = defaultdict(list)
    for size, places, seed in progress(list(itertools.product(sizes, sets, range(choices))), "Testing"):
        place = places[seed % len(places)]
        if site := _site_at(place, protocol, enroller, size, np.random.default_rng([size, seed])):
            if strangers := list(_try_probes(site, place.name, outcomes[size], trials[size])):
                site_rates[size].append(100 * float(np.mean(strangers)))
            if scores:
                for probe in site.probes:
                    evidence = evidence_of(site.gallery, probe.cycles)
                    scores.add(f"{size} enrolled, choice {seed + 1}", probe, site.gallery.people, evidence)
            statistics = site.gallery.site
            rate = stranger_rate(
                site.gallery, [(key, statistics.latest_scores(key)) for key in statistics.scores]
            )
            if rate.share is not None and rate.interval:
                estimates[size].append([rate.share, *rate.interval])
    if not trials:
        raise InputError(f"no set has {min(sizes)} people with walks to enrol and walks to test")

    result: dict[str, Any] = {"protocol": "open-set", "choices": choices}
    result["failures_to_acquire"] = sum(
        each.failed_passes for places in sets for place in places for each in place.samples
    )
    for size, own in trials.items():
        figures = curves(own.genuine, own.impostor, own.ranks)
        figures |= {name: outcomes[size][name].rate() for name in RATES}
        rates = site_rates[size]
        figures["nine_sites_in_ten"] = round(float(np.quantile(rates, 0.9)), 1) if rates else None
        figures["estimate"] = (100 * np.mean(estimates[size], axis=0)).round(1).tolist()
        for name, value in figures.items():
            result.setdefault(name, {})[str(size)] = value
    return result


def _matches(sample: Sample, patterns: str) -> bool:
    return any(fnmatch(sample.walk, pattern) for pattern in patterns.split(","))


def _gallery_patterns(samples: list[Sample], protocol: Protocol) -> str:
    for patterns in [protocol.gallery] if protocol.gallery else ["*"] if protocol.walks else _KNOWN_GALLERIES:
        if any(_matches(sample, patterns) for sample in samples):
            return patterns
    raise InputError(
        "cannot tell which walks to enrol; name them with --gallery, as in --gallery 'walk-[12]'"
    )


def _usable(place: Place, protocol: Protocol) -> Place:
    """Less short walks, and the people who are left with none to enrol."""
    samples = [sample for sample in place.samples if sample.frames >= MIN_FRAMES]
    patterns = _gallery_patterns(samples, protocol)
    people = {sample.person for sample in samples if _matches(sample, patterns)}
    for sample in samples if protocol.other_camera else ():
        sample.move_to("first" if _matches(sample, patterns) else "second")
    return place._replace(samples=[sample for sample in samples if sample.person in people])


def _site_at(
    place: Place, protocol: Protocol, enroller: Enroller, size: int, rng: np.random.Generator
) -> _Site | None:
    people = sorted({sample.person for sample in place.samples})
    if size > len(people):
        return None
    chosen, patterns = set(rng.permutation(people)[:size]), _gallery_patterns(place.samples, protocol)
    enrolled: list[Sample] = []
    for person in sorted(chosen):
        own = [each for each in place.samples if each.person == person and _matches(each, patterns)]
        enrolled += [own[index] for index in sorted(rng.permutation(len(own))[: protocol.walks])]
    paths, statistics = {each.path for each in enrolled}, SiteStatistics()
    probes = [each for each in place.samples if each.path not in paths and _matches(each, protocol.probes)]
    if protocol.learn == "first":
        learn(
            enroller.gallery_of([], statistics),
            [each for each in place.samples if each.person in chosen],
            rng,
        )
    own_probes = [each for each in probes if each.person in chosen and protocol.learn == "probes"]
    if seen := place.passers_by + own_probes:
        learn(enroller.gallery_of(enrolled, statistics), seen, rng)
    return _Site(chosen, enroller.gallery_of(enrolled, statistics), probes)


def _try_probes(site: _Site, name: str, tallies: dict[str, Tally], trials: Trials) -> Iterator[bool]:
    """Yields whether each stranger's walk was named. One that gave nothing is a miss, or else not counted."""
    for probe in site.probes:
        kind = "changed" if _CHANGED.match(probe.walk) else "normal"
        for number, walk in enumerate([*probe.passes, *[Walk("")] * probe.failed_passes]):
            end, trial = watched(site.gallery, walk), (f"{name}/{probe.person}", (probe.path, number))
            if probe.person in site.chosen:
                tallies[f"{kind}_named"].add(*trial, end.person == probe.person)
                tallies["misnamed"].add(*trial, bool(set(end.named) - {probe.person}))
                trials.add(site.gallery, probe, evidence_of(site.gallery, walk.cycles))
            elif walk.cycles or walk.strides:
                tallies["strangers_named"].add(*trial, bool(end.named))
                yield bool(end.named)
