"""The open-set protocol: enrol a random few, and count who gets a name at any moment."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

import numpy as np

from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.statistics import Tally, curves
from gaitid.service.lab.evaluation.trials import Enroller, Trials, watched
from gaitid.service.lab.progress import Progress
from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.errors import InputError

MIN_FRAMES = 40
# The gallery walks of CASIA-C, CASIA-A, KTH and CASIA-B, and the walks in them that are not normal ones.
_KNOWN_GALLERIES = ["fn0[01]", "*_[12]", "first", "nm-0[1-4]"]
_CHANGED = re.compile(r"f[sqb]\d|bg-|cl-|other-clothes|indoors")


def split(samples: list[Sample], pattern: str | None) -> tuple[list[Sample], list[Sample]]:
    """Gallery and probes, less short walks and the people who are left with no gallery."""
    samples = [sample for sample in samples if sample.frames >= MIN_FRAMES]
    patterns = [pattern] if pattern else _KNOWN_GALLERIES
    pattern = next((each for each in patterns if any(fnmatch(sample.walk, each) for sample in samples)), None)
    if pattern is None:
        raise InputError(
            "cannot tell which walks to enrol; name them with --gallery, as in --gallery 'walk-[12]'"
        )
    gallery = [sample for sample in samples if fnmatch(sample.walk, pattern)]
    people = {sample.person for sample in gallery}
    return gallery, [
        sample for sample in samples if sample.person in people and not fnmatch(sample.walk, pattern)
    ]


def evaluate(
    sets: list[tuple[list[Sample], list[Sample]]],
    enroller: Enroller,
    sizes: Sequence[int],
    choices: int,
    progress: Progress,
) -> dict[str, Any]:
    outcomes: dict[tuple[int, str], Tally] = defaultdict(Tally)
    trials: dict[int, Trials] = defaultdict(Trials)
    rounds = [(size, index, seed) for size in sizes for index in range(len(sets)) for seed in range(choices)]
    for size, index, seed in progress(rounds, "Testing"):
        enrolments, probes = sets[index]
        people = sorted({sample.person for sample in enrolments})
        if size > len(people):
            continue
        chosen = set(np.random.default_rng(seed).permutation(people)[:size])
        gallery = enroller.gallery_of(sample for sample in enrolments if sample.person in chosen)
        for probe in probes:
            kind = "changed" if _CHANGED.match(probe.walk) else "normal"
            for number, walk in enumerate([*probe.passes, *[Walk("")] * probe.failed_passes]):
                end, trial = watched(gallery, walk), (f"{index}/{probe.person}", (probe.path, number))
                if probe.person in chosen:
                    outcomes[size, f"{kind}_named"].add(*trial, end.person == probe.person)
                    outcomes[size, "misnamed"].add(*trial, bool(set(end.named) - {probe.person}))
                    trials[size].add(gallery, probe, walk.cycles)
                elif walk.cycles or walk.strides:
                    outcomes[size, "strangers_named"].add(*trial, bool(end.named))

    result: dict[str, Any] = {"protocol": "open-set", "choices": choices}
    result["failures_to_acquire"] = sum(probe.failed_passes for _, probes in sets for probe in probes)
    for size, own in trials.items():
        figures = curves(own.genuine, own.impostor, own.ranks)
        for name in ("strangers_named", "normal_named", "changed_named", "misnamed"):
            figures[name] = outcomes[size, name].rate()
        for name, value in figures.items():
            result.setdefault(name, {})[str(size)] = value
    if not trials:
        raise InputError(f"no set has {min(sizes)} people with walks to enrol and walks to test")
    return result
