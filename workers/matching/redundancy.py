"""Which of one person's walks add least, and how many different looks the rest cover."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from gaitid.workers.matching.likeness import likeness
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.templates import EncoderTemplate, HeadTemplate, Template, Templates
from gaitid.workers.vision.silhouette.view import SAME_VIEW_DEG, folded

_FAR = 1e9


def most_redundant(templates: Sequence[Templates], droppable: Collection[int], count: int) -> list[int]:
    """The places of so many. Each has the nearest twin among the walks that are left, from the same view.

    Where there are walks of several sensors, the sensor with the most gives one up. Of twins, the older goes.
    """
    distances = np.full((len(templates), len(templates)), _FAR)
    for matcher in sorted({matcher for each in templates for matcher in each}):
        places = [place for place, each in enumerate(templates) if matcher in each]
        vectors, views_deg = zip(*(_vector_and_view(templates[n][matcher]) for n in places), strict=True)
        is_far = np.abs(folded(views_deg)[:, None] - folded(views_deg)) > SAME_VIEW_DEG
        distances[np.ix_(places, places)] = np.where(is_far, _FAR, cdist(vectors, vectors))
    np.fill_diagonal(distances, _FAR)
    left, dropped = sorted(droppable), list[int]()
    while left and len(dropped) < count:
        counts = Counter(tuple(each) for place, each in enumerate(templates) if place not in dropped)
        place = min(left, key=lambda each: (-counts[tuple(templates[each])], distances[each].min()))
        distances[:, place] = _FAR
        left.remove(place)
        dropped.append(place)
    return dropped


def outfits_of(model: Model, templates: Sequence[EncoderTemplate]) -> list[int]:
    """A number for each walk, the same for those that look alike. Walks from different views never do."""
    views_deg = np.array([each.views_deg[0] for each in templates])
    points = model.prior.points_of(np.array([each.embeddings[0] for each in templates]), views_deg)
    alike = np.array([likeness(point, points) for point in points]) > model.calibration.same_outfit
    is_near = np.abs(folded(views_deg)[:, None] - folded(views_deg)) <= SAME_VIEW_DEG
    return [int(each) for each in connected_components(alike & is_near, directed=False)[1]]


def _vector_and_view(template: Template) -> tuple[np.ndarray, float]:
    if isinstance(template, HeadTemplate):
        return template.features, 0.0
    rows = template.embeddings if isinstance(template, EncoderTemplate) else template.projections[:, 0]
    return rows.mean(axis=0, dtype=np.float32), float(template.views_deg[0])
