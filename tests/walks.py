"""Simulated people's walks before one camera, without the cost of filming them."""

import functools
from contextlib import closing
from pathlib import Path

import numpy as np

from gaitid.service.lab.simulation.people import with_bag, with_coat
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.requests import Enroll, Enrolment, Walk
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Probe
from gaitid.workers.store.writer import Writer, create_if_new
from gaitid.workers.vision.silhouette.volume import unpack

MODEL = Model()
TEMPLATER = Templater(MatchSettings(), MODEL)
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
    return MODEL.describe([cycle(person, number, view_deg)])


def template_of(cycles):
    return TEMPLATER.templates_from(Probe(cycles))


def templates(people, numbers):
    return [(str(person), template_of(described(person, number))) for person in people for number in numbers]


def gallery_of(people, numbers, site=None):
    return Gallery(TEMPLATER, templates(people, numbers), site)


SILHOUETTE_CAMERA = {"kind": "silhouettes", "fps": 18}


def silhouettes_of(person, number=0):
    """Three strides, as frames for SILHOUETTE_CAMERA."""
    strides = np.tile(unpack(cycle(person, number).silhouettes), (3, 1, 1))
    return 255 * np.pad(strides, ((0, 0), (0, 0), (10, 10)))


def record(path, walks, gap_frames=20):
    """These (person, number) one after another."""
    gap = np.zeros((gap_frames, 64, 64), np.uint8)
    np.save(path, np.concatenate([part for walk in walks for part in (silhouettes_of(*walk), gap)]))
    return path


def enrol(people, store_path=Path("gaitid.db")):
    """By name, from their plain walks."""
    create_if_new(store_path)
    enrolments = [
        Enrolment(name, [Walk("door", [cycle(person, number)]) for number in PLAIN[1:]])
        for name, person in people.items()
    ]
    with closing(Writer(store_path)) as store:
        store.change(Enroll("test", enrolments))
