"""What to tell the operator about an enrolment: how good its walks are, what is missing, and whom it resembles."""

from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from gaitid.service.operations.coverage import direction_of
from gaitid.workers.bus.requests import Walk
from gaitid.workers.identification.stored_gallery import templates_in
from gaitid.workers.matching.clarity import is_ragged
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.templater import MATCHERS, Templater
from gaitid.workers.matching.templates import Probe, Templates, encoded
from gaitid.workers.store.reader import read_file
from gaitid.workers.vision.silhouette.view import DIRECTIONS_DEG, directions_of

_GOOD_STRIDES = 1.5


class TakenWalks(NamedTuple):
    person: str
    walks: list[Walk]
    templates: list[Templates]  # the default matcher's, one for each walk

    def without(self, places: Collection[int]) -> TakenWalks:
        kept = [place for place in range(len(self.walks)) if place not in places]
        return TakenWalks(self.person, [self.walks[n] for n in kept], [self.templates[n] for n in kept])


def gallery_after(store_path: Path, templater: Templater, everybody: list[TakenWalks]) -> Gallery:
    """The gallery that these enrolments give, whether or not they have reached the store yet.

    New people have no id until they have, so this one gallery knows people by their names.
    """
    added = [(each.person, template) for each in everybody for template in each.templates]
    people, known = {each.person for each in everybody}, {encoded(template) for _, template in added}
    with read_file(store_path) as tables:
        rows = tables.walks.templates(templater.key)
        stored = ((row.name, templates_in(row, tables.walks, templater)) for row in rows)
        earlier = ((name, each) for name, each in stored if name not in people or encoded(each) not in known)
        return Gallery(templater, chain(earlier, added))


def assess(gallery: Gallery, taken: TakenWalks) -> dict[str, Any]:
    records: list[dict[str, Any]] = []
    person, lookalikes = taken.person, []
    for walk, template in zip(taken.walks, taken.templates, strict=True):
        probe = _as_probe(gallery.model, template)
        if template:
            lookalikes.append(gallery.match([probe], excluding=person).person)
        strides = probe.head.strides if probe.head else walk.stride_count
        quality = "short" if strides < _GOOD_STRIDES else "good"
        if walk.cycles and is_ragged(walk.cycles[len(walk.cycles) // 2]):
            quality = "ragged outline"
        view_deg = round(probe.cycles[0].view_deg) % 360 if probe.cycles else None
        seen_from = {"view_deg": view_deg, "direction": direction_of(walk, view_deg)}
        records.append({"camera": walk.camera, "strides": strides, **seen_from, "quality": quality})
    own_deg = [each["view_deg"] for each in records if each["view_deg"] is not None]
    seen = directions_of([*gallery.views_of(person), *own_deg])
    return {
        "walks": records,
        "missing_directions": [name for name in DIRECTIONS_DEG if seen and name not in seen],
        # One walk in a hundred resembles somebody by chance, so it takes half of them.
        "likely_duplicate_of": next(
            (n for n in lookalikes if n and 2 * lookalikes.count(n) >= len(lookalikes)), None
        ),
    }


def _as_probe(model: Model, templates: Templates) -> Probe:
    return next((MATCHERS[name].probe_from(model, each) for name, each in templates.items()), Probe())
