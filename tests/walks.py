"""Simulated people's walks before one camera, without the cost of filming them."""

import functools

import numpy as np

from service.lab.simulation.people import with_bag, with_coat
from service.lab.training.simulated import Look, cycle_of, usual_person
from workers.matching.encoder_matcher import template_of
from workers.matching.gallery import Gallery
from workers.matching.model import Model
from workers.matching.settings import MatchSettings
from workers.matching.templater import Templater

MODEL = Model()
PLAIN, BAG, COAT = (
    [0, 1, 2],
    10,
    20,
)  # walks are numbered, and those from 10 have a bag and those from 20 a coat
SCENE = "door 320x240"
_FIRST_SEED = 50_000_000
_LOOK = Look.random(np.random.default_rng(0))._replace(size=1.0, loss_share=0.0)


@functools.cache
def cycle(person, number, view_deg=90):
    rng = np.random.default_rng(_FIRST_SEED + person)
    walker = usual_person(rng)
    outfit = [walker.outfit, with_bag(walker.outfit, rng), with_coat(walker.outfit, rng)][number // BAG]
    rng = np.random.default_rng([person, number])
    made = cycle_of(walker.wearing(outfit).on_another_walk(rng), view_deg, _LOOK, rng)
    made.scene = SCENE
    return made


@functools.cache
def described(person, number, view_deg=90):
    return [MODEL.describe(cycle(person, number, view_deg))]


def templates(people, numbers):
    return [(str(person), template_of(described(person, number))) for person in people for number in numbers]


def gallery_of(people, numbers, site=None):
    return Gallery(Templater(MatchSettings(), MODEL), templates(people, numbers), site)
