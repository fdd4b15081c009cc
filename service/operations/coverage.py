"""What a person's walks cover: from which directions, and in how many outfits."""

from collections import defaultdict

import numpy as np

from gaitid.workers.bus.requests import Walk
from gaitid.workers.identification.stored_gallery import templates_in
from gaitid.workers.matching.redundancy import outfits_of
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import EncoderTemplate
from gaitid.workers.store.database import Record
from gaitid.workers.store.people import Person
from gaitid.workers.store.tables import Tables
from gaitid.workers.vision.head.strides import joined
from gaitid.workers.vision.silhouette.view import DIRECTIONS_DEG, directions_of


def coverage(tables: Tables, templater: Templater, person: Person) -> Record:
    """`templater` must be the encoder's, whichever matcher the service uses."""
    walks = {each["walk"]: each | {"direction": None} for each in tables.walks.listing(person)}
    bodies: dict[int, EncoderTemplate] = {}
    for row in tables.walks.templates(templater.key, person.uid):
        if template := templates_in(row, tables.walks, templater).get("encoder"):
            bodies[row.walk] = template
            walks[row.walk]["direction"] = directions_of(template.views_deg[:1])[0]
        else:
            walks[row.walk]["direction"] = direction_of(tables.walks.load(row.walk), None)
    outfits = defaultdict(set)
    for number, outfit in zip(
        bodies, outfits_of(templater.model, list(bodies.values())) if bodies else [], strict=True
    ):
        goes_right = bool(bodies[number].views_deg[0] > 180) and walks[number]["direction"] not in (
            "toward",
            "away",
        )
        outfits[walks[number]["direction"], goes_right].add(outfit)
    seen = {each["direction"] for each in walks.values()}
    return {
        "walks": list(walks.values()),
        "directions": [name for name in DIRECTIONS_DEG if name in seen],
        # One outfit looks different from each side, so they are counted from the side that has most.
        "outfits": max(map(len, outfits.values()), default=0),
    }


def direction_of(walk: Walk, view_deg: float | None) -> str:
    """A head's walk has no view, so its path tells."""
    return directions_of([_heading_deg(walk) if view_deg is None else view_deg])[0]


def _heading_deg(walk: Walk) -> float:
    """As a view. A rig looks along the floor's y."""
    samples = joined(walk.strides)
    rightward_m, away_m = samples[-1, 1:3] - samples[0, 1:3]
    return float(np.degrees(np.arctan2(-rightward_m, -away_m)) % 360)
