"""The experiment of Makihara et al. (2007): verification across views, with and without a view transformation model.

Views are as labelled. Two walks' distance is the median, over the probe's cycles, of that to the nearest enrolled one.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from gaitid.service.lab.evaluation.cross_view import condition_of, parted
from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.service.lab.evaluation.statistics import curves
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.model import facing_left
from gaitid.workers.matching.vtm import Vtm
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from gaitid.workers.vision.silhouette.view import folded

FRONT_DEG, SIDE_DEG = 0.0, 90.0
Features = dict[float, np.ndarray]  # one person's enrolled cycles, by view
Transform = Callable[[Features, float], np.ndarray]  # gives them as they would look from a view


def evaluate(vtm: Vtm, samples: list[Sample]) -> list[dict[str, Any]]:
    """Each figure is a mean over the pairs of a gallery and a probe view that is not enrolled in it."""
    enrolled, probes = parted(samples)
    probes = [each for each in probes if condition_of(each) in ("nm", "all")]
    views_deg = sorted({each.view_deg for each in enrolled})
    if not {FRONT_DEG, SIDE_DEG} < set(views_deg) or not probes:
        raise InputError(
            "the protocol needs two walks of each person from 0 and 90 degrees, and from another view"
        )
    people: dict[str, Features] = defaultdict(dict)
    for each in (each for each in enrolled if each.cycles):
        earlier = people[each.person].get(each.view_deg, ())
        people[each.person][each.view_deg] = np.array([*earlier, *_features_of(each)])
    seen = [(each, _features_of(each)) for each in probes]
    singles = [(view,) for view in views_deg]
    methods: dict[str, tuple[Any, Sequence[tuple[float, ...]], str | None]] = {
        "no transformation": (_unchanged, singles, None),
        "one reference": (partial(_transformed, vtm, False), singles, "80 to 84"),
        "one reference, with symmetry": (partial(_transformed, vtm, True), singles, "80 to 84"),
        "two references, 0 and 90": (partial(_transformed, vtm, False), [(FRONT_DEG, SIDE_DEG)], "94"),
    }
    rows = []
    for name, (transform, galleries, paper) in methods.items():
        cells = [
            _verified(
                transform,
                _enrolled_at(people, references),
                [each for each in seen if each[0].view_deg == view],
            )
            for references in galleries
            for view in sorted({each.view_deg for each in probes} - set(references))
        ]
        plain, normalised, firsts = np.mean(cells, axis=0).round(1).tolist()
        rows.append(
            {"method": name, "verification": plain, "paper": paper, "normalised": normalised, "rank1": firsts}
        )
    return rows


def _features_of(sample: Sample) -> np.ndarray:
    return np.array([facing_left(spectrum_of(cycle), sample.view_deg) for cycle in sample.cycles])


def _enrolled_at(people: dict[str, Features], views_deg: tuple[float, ...]) -> dict[str, Features]:
    return {
        name: {view: own[view] for view in views_deg}
        for name, own in people.items()
        if set(views_deg) <= own.keys()
    }


def _unchanged(own: Features, view_deg: float) -> np.ndarray:
    return np.concatenate(list(own.values()))


def _transformed(vtm: Vtm, with_symmetry: bool, own: Features, view_deg: float) -> np.ndarray:
    """Each cycle of the first reference, beside the mean of any other. By symmetry, a view stands for its opposite."""
    references = list(own.items())
    if with_symmetry:
        references += [(180 - float(folded(view)), features) for view, features in references]
    views = vtm.nearest_view(folded([view for view, _ in references]))
    cycles = references[0][1]
    projections = [
        vtm.projected(
            features if features is cycles else np.broadcast_to(features.mean(axis=0), cycles.shape), view
        )
        for (_, features), view in zip(references, views, strict=True)
    ]
    coefficients = vtm.coefficients(np.stack(projections, axis=1), views, np.ones(len(views)))
    target = vtm.nearest_view(float(folded(view_deg)))
    return vtm.means[target] + coefficients @ vtm.bases[target].T


def _verified(
    transform: Transform, people: dict[str, Features], probes: list[tuple[Sample, np.ndarray]]
) -> list[float]:
    """Percent at 10% false alarms: by distance, and by each probe's distances over their mean. Then rank-1."""
    cycles = [transform(own, probes[0][0].view_deg) for own in people.values()]
    everybody, starts = np.concatenate(cycles), np.cumsum([0, *map(len, cycles)])[:-1]
    usable = [(sample, features) for sample, features in probes if len(features) and sample.person in people]
    distances = np.array(
        [
            np.median(np.minimum.reduceat(euclidean_distances(features, everybody), starts, axis=1), axis=0)
            for _, features in usable
        ]
    )
    is_own = np.array([[sample.person == name for name in people] for sample, _ in usable])
    relative, share = distances / distances.mean(axis=1, keepdims=True), len(usable) / len(probes)
    rates = [curves(-each[is_own], -each[~is_own], [1])["verification"] for each in (distances, relative)]
    return [
        share * each for each in (*rates, 100 * np.mean(distances.argmin(axis=1) == is_own.argmax(axis=1)))
    ]
