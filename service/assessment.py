"""What to tell the operator about an enrolment: how good its walks are, what is missing, and whom it resembles."""

from itertools import chain
from pathlib import Path
from typing import Any

from workers.bus.requests import Enrolment, Walk
from workers.identification.encoder_matcher import EncoderMatcher
from workers.identification.gallery import Gallery
from workers.identification.model import Description, Model
from workers.identification.templates import Templater, Templates, stored_templates
from workers.silhouette.view import DIRECTIONS_DEG, directions_of, folded
from workers.silhouette.volume import unpack
from workers.store.reader import read_file

_GOOD_STRIDES = 1.5
_RAGGED = 0.12  # the share of a silhouette that changes from one frame to the next and at once changes back
_SAME_VIEW_DEG = 30
_UNLIKE_EVIDENCE = 2.5


def gallery_after(store_path: Path, templater: Templater, requests: list[Enrolment]) -> Gallery:
    """The gallery that these enrolments give, whether or not they have reached the store yet."""
    added = dict.fromkeys(
        (request.person, template) for request in requests for template in request.templates
    )
    with read_file(store_path) as tables:
        earlier = (each for each in stored_templates(tables.walks, templater) if each not in added)
        return Gallery(templater, Templates.of(chain(earlier, added)))


def assess(gallery: Gallery, person: str, walks: list[Walk], templates: list[bytes]) -> dict[str, Any]:
    """`templates` are the default matcher's, one for each walk."""
    records, lookalikes = [], []
    for walk, template in zip(walks, templates, strict=True):
        own = Templates.of([(person, template)])
        described = _described(template, gallery.model)
        if described or own.heads:
            lookalikes.append(
                gallery.match(described, own.heads[0][1] if own.heads else None, excluding=person).person
            )
        strides = (
            (len(walk.cycles) + 1) / 2 if walk.cycles else float(own.heads[0][1][-2]) if own.heads else 0
        )
        quality = (
            "ragged outline"
            if walk.cycles and _flicker(walk) > _RAGGED
            else "short"
            if strides < _GOOD_STRIDES
            else "good"
        )
        view_deg = round(described[0].view_deg) % 360 if described else None
        records.append({"camera": walk.camera, "strides": strides, "view_deg": view_deg, "quality": quality})
    seen = directions_of(gallery.views_of(person))
    return {
        "walks": records,
        "missing_directions": [name for name in DIRECTIONS_DEG if seen and name not in seen],
        # One walk in a hundred resembles somebody by chance, so it takes half of them.
        "likely_duplicate_of": next(
            (n for n in lookalikes if n and 2 * lookalikes.count(n) >= len(lookalikes)), None
        ),
    }


def seem_one_person(templater: Templater, templates: list[bytes]) -> bool:
    """Whether each walk is more like the others from its view than most strangers would be."""
    walks = [(template, own) for template in templates if (own := _described(template, templater.model))]
    for index, (_, own) in enumerate(walks):
        peers = [
            ("", template)
            for template, other in walks[:index] + walks[index + 1 :]
            if abs(folded(other[0].view_deg) - folded(own[0].view_deg)) < _SAME_VIEW_DEG
        ]
        if peers and Gallery(templater, Templates.of(peers)).evidence(own, None)[0, 0] < _UNLIKE_EVIDENCE:
            return False
    return True


def _described(template: bytes, model: Model) -> list[Description]:
    """Empty for a head's template."""
    silhouettes = Templates.of([("", template)]).silhouettes
    return [each for _, numbers in silhouettes for each in EncoderMatcher.described(numbers, model)]


def _flicker(walk: Walk) -> float:
    trunks = unpack(walk.cycles[len(walk.cycles) // 2].silhouettes)[:, :32]
    return float(
        ((trunks[1:-1] != trunks[:-2]) & (trunks[1:-1] != trunks[2:])).sum() / max(trunks[1:-1].sum(), 1)
    )
