"""The another-day protocol: enrol from one camera, and name people there with a bag or in a coat, among strangers."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gaitid.service.analysis.watching import watched
from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.statistics import Tally
from gaitid.service.lab.evaluation.trials import Enroller
from gaitid.service.lab.progress import Progress
from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.gallery import Gallery

ENROLMENTS = {"normal": ("nm-01", "nm-02", "nm-03", "nm-04"), "mixed": ("nm-01", "nm-02", "bg-01", "cl-01")}
CONDITIONS = {"nm": "normal", "bg": "bag", "cl": "coat"}
RATES = (*CONDITIONS.values(), "misnamed", "strangers_named")
_TRIALS_PER_CHOICE = 4  # small galleries are chosen more often, so that about so many people are tried


class Cell(NamedTuple):
    enrolled: int
    enrolment: str
    passers_by: bool


def evaluate(
    samples: list[Sample],
    passers_by: list[Sample],
    enroller: Enroller,
    sizes: Sequence[int],
    choices: int,
    progress: Progress,
) -> dict[str, Any]:
    """Each view is a site of its own."""
    people = sorted({sample.person for sample in samples})
    views_deg = sorted({sample.view_deg for sample in samples})
    if max(sizes) >= len(people) or not any(sample.walk in ENROLMENTS["normal"] for sample in samples):
        raise InputError(f"the protocol needs more than {max(sizes)} people, with walks named as in CASIA-B")
    cells = [
        Cell(*each) for each in itertools.product(sizes, ENROLMENTS, [True, False] if passers_by else [False])
    ]
    tallies: dict[Cell, dict[str, Tally]] = {cell: defaultdict(Tally) for cell in cells}
    sites = {
        view: enroller.site_of(each for each in passers_by if each.view_deg == view) for view in views_deg
    }
    for cell, view_deg in progress(list(itertools.product(cells, views_deg)), "Testing"):
        seen, walks = [each for each in samples if each.view_deg == view_deg], ENROLMENTS[cell.enrolment]
        for seed in range(choices * max(1, _TRIALS_PER_CHOICE // cell.enrolled)):
            chosen = set(np.random.default_rng([seed, int(view_deg)]).permutation(people)[: cell.enrolled])
            enrolled = [each for each in seen if each.person in chosen and each.walk in walks]
            gallery = enroller.gallery_of(enrolled, sites[view_deg] if cell.passers_by else None)
            for probe in (each for each in seen if each.walk not in walks):
                _try(gallery, probe, probe.person in chosen, tallies[cell])
    return {
        "protocol": "another-day",
        "people": len(people),
        "failures_to_acquire": sum(not sample.cycles for sample in samples),
        "cells": [cell._asdict() | {name: tallies[cell][name].rate() for name in RATES} for cell in cells],
    }


def _try(gallery: Gallery, probe: Sample, is_enrolled: bool, tallies: dict[str, Tally]) -> None:
    """A walk that gave nothing is a miss, but no credit for a stranger."""
    end, trial = watched(gallery, probe.passes[0] if probe.passes else Walk("")), (probe.person, probe.path)
    if is_enrolled:
        tallies[CONDITIONS.get(probe.walk[:2], "normal")].add(*trial, end.person == probe.person)
        tallies["misnamed"].add(*trial, bool(set(end.named) - {probe.person}))
    elif probe.cycles:
        tallies["strangers_named"].add(*trial, bool(end.named))
