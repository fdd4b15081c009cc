"""Strangers named at any moment, in every cell, on the real data: `python -m benchmarks.strangers [PEOPLE]`.

PEOPLE are CASIA-B's, by default 51-74. Its people 1-24 are the passers-by.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import require_data
from gaitid.service.lab.evaluation.dataset import Sample, read_samples
from gaitid.service.lab.evaluation.statistics import Tally
from gaitid.service.lab.evaluation.trials import Enroller
from gaitid.workers.bus.requests import Walk
from gaitid.workers.identification.decision.tracks import Evidence
from gaitid.workers.matching.gallery import Gallery, Match
from gaitid.workers.matching.settings import MatchSettings

RATES = 0.01, 0.003
SIZES = 1, 3, 10, 20
VIEWS_DEG = 0, 36, 90, 144
_LONG_TRACK_CYCLES = 300
_PEOPLE_TRIED = 12  # at each site and size


class Setting(NamedTuple):
    data: str
    enrolment: str
    walks: tuple[str, ...]  # patterns of those that are enrolled
    sites: list[tuple[list[Sample], list[Sample]]]  # each one's people, and its passers-by


def settings_of(data: dict[str, list[Sample]], passers_by: list[Sample]) -> Iterator[Setting]:
    def at(view_deg: int, samples: list[Sample]) -> list[Sample]:
        return [each for each in samples if each.view_deg == view_deg]

    sites = [(at(view, data["casia-b"]), at(view, passers_by)) for view in VIEWS_DEG]
    for name, walks in {"one": ("nm-01",), "four": ("nm-0[1-4]",), "mixed": ("nm-0[12]", "??-01")}.items():
        yield Setting("casia-b", name, walks, sites)
    people = sorted({each.person for each in data["casia-c"]})
    halves = [[each for each in data["casia-c"] if each.person in people[half::2]] for half in (0, 1)]
    for name, walks in {"one": ("fn00",), "four": ("fn0?",), "mixed": ("f?00",)}.items():
        yield Setting("casia-c", name, walks, [(data["casia-c"], [])])
        yield Setting("casia-c halves", name, walks, [(halves[0], halves[1]), (halves[1], halves[0])])
    for name, own, walks in (
        ("casia-a", "one", ("00_1",)),
        ("casia-a", "six", ("*_[12]",)),
        ("kth", "first", ("first",)),
        ("kth", "indoors", ("indoors",)),
        ("kth", "mixed", ("first", "indoors", "other-clothes")),
        ("gist", "one", ("walk-1", "walk-01")),
        ("gist", "four", ("walk-[1-4]", "walk-0[1-4]")),
    ):
        yield Setting(name, own, walks, [(data[name], [])])
    for own, count in (("one", 1), ("four", 4)):
        by_person = itertools.groupby(data["cmu-heads"], lambda each: each.person)
        walks = tuple(
            each.walk
            for _, samples in by_person
            for each in [each for each in samples if each.passes][-count:]
        )
        yield Setting("cmu-heads", own, walks, [(data["cmu-heads"], [])])


def matches_along(gallery: Gallery, walks: list[Walk]) -> list[Match]:
    """After each cycle or stride of one track."""
    evidence, matches = Evidence(), []
    for walk in walks:
        for feature in [*gallery.model.describe(walk.cycles), *walk.strides]:
            evidence.add(feature)
            matches.append(gallery.match([evidence.probe], evidence.looks))
    return matches


def measure(
    setting: Setting, enroller: Enroller, size: int, is_learnt: bool, is_long: bool = False
) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for samples, passers_by in setting.sites:
        enrolments = [
            each
            for each in samples
            if each.passes and any(fnmatch(each.walk, walks) for walks in setting.walks)
        ]
        people, site = (
            sorted({each.person for each in enrolments}),
            enroller.site_of(passers_by if is_learnt else []),
        )
        everybody = {each.person for each in samples}
        for seed in range(
            max(2, _PEOPLE_TRIED // size) if size <= len(people) and size < len(everybody) else 0
        ):
            chosen = set(np.roll(np.random.default_rng(len(samples)).permutation(people), seed * size)[:size])
            gallery = enroller.gallery_of((each for each in enrolments if each.person in chosen), site)
            for person, key, track in _tracks(
                [each for each in samples if each.person not in chosen], is_long
            ):
                scores = [match.score for match in matches_along(gallery, track) if match.person]
                for rate in RATES:
                    tallies[f"{rate:.1%}"].add(person, key, any(score >= 1 - rate for score in scores))
            for sample in (
                each
                for each in samples
                if each.person in chosen and not any(each is own for own in enrolments)
            ):
                for number, walk in enumerate([] if is_long else sample.passes):
                    name = matches_along(gallery, [walk])[-1].person
                    tallies["own people named"].add(
                        sample.person, (sample.path, number), name == sample.person
                    )
    return tallies


def _tracks(samples: list[Sample], is_long: bool) -> Iterator[tuple[str, tuple[Path, int], list[Walk]]]:
    """A long track is all of a person's walks, again and again."""
    if not is_long:
        yield from (
            (each.person, (each.path, n), [walk]) for each in samples for n, walk in enumerate(each.passes)
        )
        return
    for person, own in itertools.groupby(samples, lambda each: each.person):
        walks = [walk for each in own for walk in each.passes]
        if cycles := sum(len(walk.cycles) for walk in walks):
            yield person, (Path(person), id(walks[0])), walks * -(-_LONG_TRACK_CYCLES // cycles)


def line_of(tallies: dict[str, Tally]) -> str:
    rates = {name: tally.rate() for name, tally in tallies.items()}
    cells = [f"{name} {rate['percent']} {rate['interval']}" for name, rate in rates.items()]
    return "; ".join(cells) + "; {people} strangers, {walks} walks".format(**rates["1.0%"])


def main(data: dict[str, list[Sample]], passers_by: list[Sample]) -> None:
    for matcher in ("default", "vtm"):
        enroller = Enroller(MatchSettings(matcher=matcher))
        for setting, size, is_learnt in itertools.product(
            settings_of(data, passers_by), SIZES, (False, True)
        ):
            has_cycles = any(each.cycles for each in setting.sites[0][0])
            if (is_learnt and (matcher == "vtm" or not setting.sites[0][1])) or (
                matcher == "vtm" and not has_cycles
            ):
                continue
            kind, state = matcher if has_cycles else "head", "learnt" if is_learnt else "blind"
            title = f"{kind}, {setting.data}, {setting.enrolment}, {size}, {state}"
            if tallies := measure(setting, enroller, size, is_learnt):
                print(f"{title}: {line_of(tallies)}", flush=True)
            if (matcher, setting.data, setting.enrolment, size) == ("default", "casia-b", "four", 10):
                print(
                    f"{title}, 300 cycles: {line_of(measure(setting, enroller, size, is_learnt, True))}",
                    flush=True,
                )


if __name__ == "__main__":

    def read(name: str, people: str | None = None) -> list[Sample]:
        views_deg = VIEWS_DEG if people else ()
        return list(
            read_samples(require_data() / name, people, {}, lambda items, _: items, views_deg=views_deg)
        )

    others = {name: read(name) for name in ("casia-c", "casia-a", "kth", "gist", "cmu-heads")}
    main(
        others | {"casia-b": read("casia-b", sys.argv[1] if sys.argv[1:] else "51-74")},
        read("casia-b", "1-24"),
    )
