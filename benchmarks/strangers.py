"""Strangers named at any moment, over random sites of the real data: `python -m benchmarks.strangers`.

It takes CASIA-B's people (51-74 unless given; 1-24 are the passers-by), a model, and a pattern of the rows to run.
"""

import argparse
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from benchmarks.common import require_data
from gaitid.service.lab.evaluation.dataset import Sample, read_samples
from gaitid.service.lab.evaluation.trials import Enroller, watched
from gaitid.service.operations.accuracy import stranger_rate
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.site import SiteStatistics

SIZES, SITES = (1, 3, 12, 20), 20
VIEWS_DEG = 0, 36, 90, 144
_MIN_STRANGERS = 2


class Setting(NamedTuple):
    title: str
    views: list[tuple[list[Sample], list[Sample]]]  # each one's people, and its passers-by
    enrolled: tuple[str, ...]  # patterns of walks
    probes: str = "*"
    learns: str = "nothing"  # or from "passers-by", the probes of the "enrolled", or all their walks "first"
    sizes: tuple[int, ...] = SIZES
    matcher: str = "default"


class Outcome(NamedTuple):
    strangers: list[bool]  # for each of their walks, whether it was named
    own: list[bool]
    estimate: list[float]  # of the stranger rate, and its interval


def settings_of(data: dict[str, list[Sample]], passers_by: list[Sample]) -> Iterator[Setting]:
    def at(view_deg: int, samples: list[Sample]) -> list[Sample]:
        return [each for each in samples if each.view_deg == view_deg]

    views = [(at(view, data["casia-b"]), at(view, passers_by)) for view in VIEWS_DEG]
    sets = {name: [(samples, [])] for name, samples in data.items()}
    four, mixed = ("nm-0[1-4]",), ("nm-0[12]", "??-01")
    for matcher in ("default", "vtm"):
        yield Setting("CASIA-B", views, four, matcher=matcher)
        yield Setting("CASIA-C", sets["casia-c"], ("fn0[01]",), matcher=matcher)
        yield Setting("CASIA-A", sets["casia-a"], ("*_[12]",), matcher=matcher)
        yield Setting("KTH, one take", sets["kth"], ("first",), "second", sizes=(1, 3, 10), matcher=matcher)
    yield Setting("CASIA-B, after passers-by", views, four, learns="passers-by")
    yield Setting("CASIA-B, mixed, after passers-by", views, mixed, learns="passers-by")
    for learns in ("nothing", "enrolled", "first"):
        yield Setting(f"CASIA-B, bags and coats, learns {learns}", views, four, "[bc]*", learns, (12,))
    yield Setting(
        "CASIA-C, after the enrolled", sets["casia-c"], ("fn0[01]",), learns="enrolled", sizes=(12, 20)
    )
    for take in ("indoors", "other-clothes"):
        yield Setting(f"KTH, {take}", sets["kth"], ("first", "second"), take, "enrolled", (3, 10))
    for name, walks in (("four", ("walk-[1-4]", "walk-0[1-4]")), ("ten", ("walk-?", "walk-0?", "walk-10"))):
        yield Setting(f"GIST heads, {name} walks", sets["gist"], walks, sizes=(1, 3, 5))
    by_person = itertools.groupby(data["cmu-heads"], lambda each: each.person)
    last_four = tuple(
        each.walk for _, own in by_person for each in [each for each in own if each.passes][-4:]
    )
    yield Setting("CMU heads", sets["cmu-heads"], last_four, sizes=(1, 3))


def learn(gallery: Gallery, samples: list[Sample], rng: np.random.Generator) -> None:
    """As `gaitid learn` does."""
    passers_by, walks = (
        PassersBy(gallery.model, gallery.site),
        [walk for each in samples for walk in each.passes],
    )
    for place in rng.permutation(len(walks)):
        watched(gallery, walks[place], lambda walker: passers_by.note(walker, gallery))
    passers_by.flush()


def try_site(setting: Setting, enroller: Enroller, size: int, seed: int) -> Outcome | None:
    rng, (samples, passers_by) = np.random.default_rng([size, seed]), setting.views[seed % len(setting.views)]
    walks = [
        each for each in samples if each.passes and any(fnmatch(each.walk, own) for own in setting.enrolled)
    ]
    people = sorted({each.person for each in walks})
    if size + _MIN_STRANGERS > len(people):
        return None
    chosen, site = set(rng.permutation(people)[:size]), SiteStatistics()
    walks = [each for each in walks if each.person in chosen]
    probes = [
        each
        for each in samples
        if fnmatch(each.walk, setting.probes) and not any(each is own for own in walks)
    ]
    if setting.learns == "first":
        learn(enroller.gallery_of([], site), [each for each in samples if each.person in chosen], rng)
    elif setting.learns != "nothing":
        seen = (
            passers_by
            if setting.learns == "passers-by"
            else [each for each in probes if each.person in chosen]
        )
        learn(enroller.gallery_of(walks, site), seen, rng)
    gallery = enroller.gallery_of(walks, site)
    ends = [(each.person, watched(gallery, walk)) for each in probes for walk in each.passes]
    failures = sum(each.failed_passes for each in probes if each.person in chosen)
    estimate = stranger_rate(gallery, [(key, site.latest_scores(key)) for key in site.scores])
    return Outcome(
        [bool(end.named) for person, end in ends if person not in chosen],
        [end.person == person for person, end in ends if person in chosen] + [False] * failures,
        [estimate.share, *estimate.interval],
    )


def row_of(place: int) -> str:
    """In percent: strangers' walks named, in all and in nine sites of ten; the estimate; and own walks named."""
    setting, cells = _settings[place], []
    enroller = Enroller(MatchSettings(matcher=setting.matcher, model=_arguments.model))
    for size in setting.sizes:
        if sites := list(filter(None, (try_site(setting, enroller, size, seed) for seed in range(SITES)))):
            rates = [100 * np.mean(each.strangers) for each in sites]
            rate, low, high = 100 * np.mean([each.estimate for each in sites], axis=0)
            named = 100 * np.mean([is_named for each in sites for is_named in each.own])
            estimate = f"estimated {rate:.1f} [{low:.1f}, {high:.1f}]"
            cells.append(
                f"  {size}: {np.mean(rates):.1f}, {np.quantile(rates, 0.9):.1f}; {estimate}; own {named:.0f}"
            )
    return "\n".join([f"{setting.matcher}, {setting.title}", *cells])


def read(name: str, people: str | None = None) -> list[Sample]:
    views_deg = VIEWS_DEG if people else ()
    samples = list(
        read_samples(require_data() / name, people, {}, lambda items, _: items, views_deg=views_deg)
    )
    for sample in samples if name == "kth" else ():
        camera = "outdoors" if sample.walk in ("first", "second") else sample.walk
        for cycle in sample.cycles:
            cycle.scene = f"{camera} 160x120"
    return samples


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("people", nargs="?", default="51-74")
    parser.add_argument("--model")
    parser.add_argument("--rows", default="")
    _arguments = parser.parse_args()
    others = {name: read(name) for name in ("casia-c", "casia-a", "kth", "gist", "cmu-heads")}
    everything = settings_of(
        others | {"casia-b": read("casia-b", _arguments.people)}, read("casia-b", "1-24")
    )
    _settings = [each for each in everything if re.search(_arguments.rows, f"{each.matcher}, {each.title}")]
    with get_context("fork").Pool() as pool:
        for row in pool.imap(row_of, range(len(_settings))):
            print(row, flush=True)
