"""Simulated sites to calibrate on: people whom no training has seen, before one camera each."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitid.service.lab.simulation.body import cranium_radius_m
from gaitid.service.lab.simulation.gait import Path, walk
from gaitid.service.lab.simulation.people import Person, random_outfit, with_bag, with_coat
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.matching import head_matcher
from gaitid.workers.matching.model import Description, Encoder
from gaitid.workers.matching.templates import HeadTemplate
from gaitid.workers.vision.head.features import features_of

PEOPLE = 36
PLAIN_WALKS = 4  # then one with a bag and one in a coat
_FIRST_SEED = 40_000_000
_CYCLES = 2  # of each walk
_VIEWS_DEG = (0, 36, 90, 144, 180, 270, 60, 110)
_HEAD_FPS, _HEAD_NOISE_M = 30, (0.004, 0.004, 0.002)


class SeenWalk(NamedTuple):
    person: int
    number: int  # among theirs
    cycles: list[Description]
    head: HeadTemplate | None = None


def simulate_site(encoder: Encoder, number: int) -> list[SeenWalk]:
    cv2.setNumThreads(1)
    rng = np.random.default_rng(_FIRST_SEED + number)
    look, view_deg, walks = Look.random(rng), _VIEWS_DEG[number % len(_VIEWS_DEG)], []
    for index in range(PEOPLE):
        person = usual_person(rng)
        outfits = [
            *[person.outfit] * PLAIN_WALKS,
            with_bag(person.outfit, rng),
            with_coat(person.outfit, rng),
        ]
        for count, outfit in enumerate(outfits):
            walker = person.wearing(outfit).on_another_walk(rng)
            cycles = [cycle_of(walker, view_deg + rng.normal(0, 3), look, rng) for _ in range(_CYCLES)]
            described = [each._replace(scene="site") for each in encoder.describe(cycles)]
            shod = walker if count < PLAIN_WALKS else walker.wearing(random_outfit(rng))
            walks.append(SeenWalk(index, count, described, _head_of(shod, rng)))
    return walks


def _head_of(person: Person, rng: np.random.Generator) -> HeadTemplate | None:
    path = Path((0, 0), 0, rng.uniform(3, 6), rng.normal(0, 2))
    times_s = np.arange(0, path.duration_s(person), 1 / _HEAD_FPS)
    positions_m = walk(person, path, times_s, rng)["head"] + (0, 0, cranium_radius_m(person))
    features = features_of(np.c_[times_s, positions_m + rng.normal(0, _HEAD_NOISE_M, positions_m.shape)])
    return head_matcher.template_from(features) if features else None
