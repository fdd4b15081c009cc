"""CASIA-B's cross-view protocol: enrol from one view, and identify from each of the others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.score_matrix import ScoreMatrix
from gaitid.service.lab.evaluation.statistics import curves
from gaitid.service.lab.evaluation.trials import Enroller, Trials, evidence_of
from gaitid.service.lab.progress import Progress
from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.silhouette.view import folded

GALLERY_WALKS = ("nm-01", "nm-02", "nm-03", "nm-04")


def parted(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Those to enrol, and the probes: as in CASIA-B, or else each person's first walk from each view, and the rest."""
    chosen = {each.path for each in samples if each.walk in GALLERY_WALKS}
    chosen = chosen or set({(each.person, each.view_deg): each.path for each in reversed(samples)}.values())
    return [each for each in samples if each.path in chosen], [
        each for each in samples if each.path not in chosen
    ]


def condition_of(probe: Sample) -> str:
    """As in CASIA-B's nm-05, bg-01 and cl-02."""
    named = re.fullmatch(r"([a-z]+)-\d+", probe.walk)
    return named[1] if named else "all"


def evaluate(
    samples: list[Sample],
    enroller: Enroller,
    together_deg: Sequence[float],
    passers_by: list[Sample],
    progress: Progress,
    scores: ScoreMatrix,
) -> dict[str, Any]:
    """`together_deg` are enrolled in one gallery."""
    views_deg = sorted({sample.view_deg for sample in samples})
    (enrolled, probes), site = parted(samples), enroller.site_of(passers_by)
    if not enrolled or not probes or len(views_deg) < 2 or not set(together_deg) < set(views_deg):
        raise InputError(
            "the protocol needs two walks or more of a person from one view, and more views than are enrolled"
        )
    gallery_views = [list(together_deg)] if together_deg else [[view_deg] for view_deg in views_deg]
    trials: dict[str, Trials] = defaultdict(Trials)
    cells: dict[tuple[str, int, float], list[bool]] = defaultdict(list)
    for row, own_deg in enumerate(progress(gallery_views, "Testing")):
        gallery = enroller.gallery_of([sample for sample in enrolled if sample.view_deg in own_deg], site)
        for probe in probes:
            condition, evidence = condition_of(probe), evidence_of(gallery, probe.cycles)
            scores.add("+".join(f"{each:g}" for each in own_deg), probe, gallery.people, evidence)
            counted = Trials() if probe.view_deg in own_deg else trials[condition]
            cells[condition, row, probe.view_deg].append(counted.add(gallery, probe, evidence))

    crossed = np.array([[view_deg not in own_deg for view_deg in views_deg] for own_deg in gallery_views])
    result: dict[str, Any] = {"protocol": "cross-view", "people": len({sample.person for sample in samples})}
    result |= {"gallery_views": gallery_views, "probe_views": views_deg}
    for condition in sorted(trials, key=lambda name: (name != "nm", name)):
        own = trials[condition]
        matrix = np.array(
            [
                [100 * np.mean(cells.get((condition, row, v), np.nan)) for v in views_deg]
                for row in range(len(crossed))
            ]
        )
        figures = {
            "rank1": round(float(np.nanmean(matrix[crossed])), 1),
            "interval": own.firsts.rate()["interval"],
            "failures_to_acquire": sum(
                not probe.cycles for probe in probes if condition_of(probe) == condition
            ),
            "matrix": np.where(np.isnan(matrix), None, matrix.round(1)).tolist(),  # type: ignore[call-overload]
        }
        for name, value in (figures | curves(own.genuine, own.impostor, own.ranks)).items():
            result.setdefault(name, {})[condition] = value
    model = enroller.templater.model
    misses_deg = [
        folded(each.view_deg - probe.view_deg) for probe in probes for each in model.describe(probe.cycles)
    ]
    return result | {"view_error_deg": round(float(np.median(misses_deg)), 1) if misses_deg else None}
