"""How good `gaitid compare`'s likelihood ratios are: one enrolled walk against one probe, for every such pair."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.clarity import is_well_outlined
from gaitid.workers.matching.comparison import Population, log_ratio
from gaitid.workers.matching.model import Model, Summary, summary_of

FIRST_WALKS = ("nm-01", "nm-02", "fn00", "fn01", "first")  # of CASIA-B, CASIA-C and KTH


class Seen(NamedTuple):
    person: str
    walk: str
    view_deg: float  # as labelled
    summary: Summary | None  # None if it is too poor to tell anything by
    is_video: bool

    @property
    def condition(self) -> str:
        return self.walk.rstrip("-_0123456789") or "all"


def seen_in(model: Model, samples: list[Sample]) -> list[Seen]:
    """One for each pass, and for each that gave nothing."""

    def summaries(sample: Sample) -> Iterator[Summary | None]:
        for cycles in (model.describe(each.cycles) for each in sample.passes if each.cycles):
            yield summary_of(cycles) if is_well_outlined(cycles) else None
        yield from [None] * sample.failed_passes

    return [
        Seen(each.person, each.walk, each.view_deg, summary, each.is_video)
        for each in samples
        for summary in summaries(each)
    ]


def population_from(model: Model, walks: list[Seen]) -> Population:
    people = defaultdict(list)
    for each in walks:
        if each.summary:
            people[each.person].append(each.summary)
    return Population(model, list(people.values()))


def pairs_in(walks: list[Seen]) -> Iterator[tuple[Seen, Seen]]:
    """In a set that is not known, each person's first walk stands against all the later ones."""
    firsts = {(each.person, each.walk) for each in walks if each.walk in FIRST_WALKS}
    firsts = firsts or set({each.person: each.walk for each in reversed(walks)}.items())
    first, later = (
        [each for each in walks if ((each.person, each.walk) in firsts) == wanted] for wanted in (True, False)
    )
    return ((a, b) for a in first for b in later)


def cllr(same: np.ndarray, different: np.ndarray) -> float:
    """Brümmer's cost of log likelihood ratios, in bits: 0 if they are perfect, and 1 if they say nothing."""
    return float(np.logaddexp(0, -same).mean() + np.logaddexp(0, different).mean()) / (2 * math.log(2))


def evaluate(model: Model, samples: list[Sample], reference: list[Sample]) -> list[dict[str, Any]]:
    """A pair that is too poor to tell counts with a ratio of 1."""
    population = population_from(model, seen_in(model, reference)) if reference else None
    logs: dict[str, dict[bool, list[float]]] = defaultdict(lambda: {True: [], False: []})
    for a, b in pairs_in(seen_in(model, samples)):
        log = 0.0
        if a.summary and b.summary:
            whitening = population.whitening_for(model, a.summary, b.summary) if population else None
            log = log_ratio(model, a.summary, b.summary, whitening, a.is_video or b.is_video)
        logs[b.condition][a.person == b.person].append(log)
    rows = [
        _figures(name, np.array(own[True]), np.array(own[False]))
        for name, own in logs.items()
        if all(own.values())
    ]
    if not rows:
        raise InputError("the protocol needs two people or more, with two walks or more")
    return rows


def _figures(condition: str, same: np.ndarray, different: np.ndarray) -> dict[str, Any]:
    def percent(are_so: np.ndarray) -> float:
        return round(100 * float(are_so.mean()), 1)

    return {
        "walks": condition,
        "cllr": round(cllr(same, different), 3),
        "same_pairs": len(same),
        "different_pairs": len(different),
        "too_poor": percent(np.r_[same, different] == 0),
        "same_below_1_in_10": percent(same < -math.log(10)),
        "different_above_10": percent(different > math.log(10)),
    }
