"""Has the network outline people in one picture, and keeps the outlines that are each a person of their own."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.networks import Network
from gaitid.workers.vision.segmentation.crops import cut_crops
from gaitid.workers.vision.segmentation.detections import BOTTOM, SILHOUETTE_WIDTH, TOP, Expected
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.maps import read_maps
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.segmenter import WatchedArea

DEFAULT_NETWORK = Path(__file__).with_name("outline_network.onnx")
# The least certainty, and the most that may be hidden, to go on following somebody and to take on a newcomer.
_FOLLOWED, _NEWCOMER = (0.4, 0.85), (0.65, 0.55)
_SAME_PERSON_OVERLAP = 0.6  # of two outlines, over their union
_SHRUNK_SHARE = 0.6  # of their expected height. Nobody shrinks so in a moment: a part was taken for the whole
_PART_SHARE = 0.75  # of an outline: with more of it inside a larger one, it is no person of its own
_KNOWN_SHARE = 0.6  # of a newcomer's outline: with more of it inside others', they are no newcomer
_GRAZE_ROOM, _GRAZE_HIDDEN = 0.17, 0.05  # heights from their middle to the border, and the share beyond it


@functools.cache
def load_network(path: Path = DEFAULT_NETWORK) -> Network:
    try:
        return Network(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not a network from `gaitid train --outlines`") from error


class Outliner(NamedTuple):
    network: Network
    area: WatchedArea
    picture: np.ndarray
    levels: Levels

    def followed(self, expected: Expected, rows: list[int]) -> dict[int, Outline]:
        """Whoever is found at these places, by row."""
        found = [
            (row, outline)
            for row, outline in zip(rows, self._outlines(expected, rows), strict=True)
            if outline and _passes(outline, *_FOLLOWED) and not _has_shrunk(outline, expected.places[row])
        ]
        # Asked for somebody who is hidden, the network may give whoever hides them, or a part of them.
        people: dict[int, Outline] = {}
        for row, outline in sorted(found, key=lambda each: -_certainty(each[1])):
            if not any(_overlap_share(outline, other) > _SAME_PERSON_OVERLAP for other in people.values()):
                people[row] = outline
        return {
            row: one
            for row, one in people.items()
            if not any(_is_part_of(one, each) for each in people.values())
        }

    def newcomers(self, places: Sequence[Sequence[float]], people: list[Outline]) -> list[Outline]:
        """Whoever is at these places, but for the people who are known."""
        known, newcomers = Expected.as_seen(people), list[Outline]()
        unknown = np.zeros((len(places), SILHOUETTE_WIDTH), np.uint64)
        found = self._beside(known, known._replace(places=np.array(places), silhouettes=unknown))
        # A second look, now at the right size and place.
        guesses = [each for each in found if _passes(each, *_FOLLOWED) and not _is_known(each, people)]
        for outline in self._beside(known, Expected.as_seen(guesses)):
            if _passes(outline, *_NEWCOMER) and not _is_known(outline, people + newcomers):
                outline.is_newcomer = True
                newcomers.append(outline)
        return newcomers

    def whole_of(self, person: Outline, place: Sequence[float] | None) -> Outline:
        """Whoever is at this place, if the person is a part of them and they are surer. Otherwise the person."""
        for whole in self.newcomers([place], []) if place else ():
            if _certainty(whole) > _certainty(person) and _is_part_of(person, whole):
                whole.replaces_a_part = True
                return whole
        return person

    def _beside(self, known: Expected, guesses: Expected) -> list[Outline]:
        """One guess is no hint for another, as both may be of the same person."""
        found = []
        for place, silhouette in zip(guesses.places, guesses.silhouettes, strict=True):
            everybody = known._replace(
                places=np.vstack([place, known.places]),
                silhouettes=np.vstack([silhouette, known.silhouettes]),
            )
            found += self._outlines(everybody, [0])
        return [each for each in found if each]

    def _outlines(self, people: Expected, rows: list[int]) -> list[Outline | None]:
        if not rows:
            return []
        inputs, windows = cut_crops(self.picture, self.levels, self.area.mask, people, np.array(rows))
        (logits,) = self.network.run(inputs)
        outlines = read_maps(logits, windows, self.picture.shape).outlines()
        for outline in filter(None, outlines):
            outline.is_cut = self.area.cuts(outline) and not _only_grazes_a_side(outline, self.picture.shape)
        return outlines


def _certainty(outline: Outline) -> float:
    return outline.body.certainty if outline.body else 0.0


def _passes(outline: Outline, certainty: float, hidden_share: float) -> bool:
    return bool(
        outline.body and outline.body.certainty > certainty and outline.body.hidden_share < hidden_share
    )


def _has_shrunk(outline: Outline, place: np.ndarray) -> bool:
    return outline.extent[BOTTOM] - outline.extent[TOP] < _SHRUNK_SHARE * (place[BOTTOM] - place[TOP])


def _is_known(outline: Outline, people: list[Outline]) -> bool:
    return sum(_shared_px(outline, other) for other in people) >= _KNOWN_SHARE * outline.area_px


def _only_grazes_a_side(outline: Outline, shape: tuple[int, ...]) -> bool:
    """The network can tell where a toe or a hand just beyond the picture is, but not how tall somebody is."""
    left, top, right, bottom = outline.box
    assert outline.body
    is_at_a_side, has_headroom = left <= 0 or right >= shape[1], top > 0 and bottom < shape[0]
    room_px = (
        min(outline.extent[0] + outline.extent[2], 2 * shape[1] - outline.extent[0] - outline.extent[2]) / 2
    )
    return (
        is_at_a_side
        and has_headroom
        and room_px > _GRAZE_ROOM * (bottom - top)
        and outline.body.hidden_share < _GRAZE_HIDDEN
    )


def _shared_px(one: Outline, other: Outline) -> int:
    if not boxes.overlap_px(one.box, other.box):
        return 0
    shared = boxes.intersection(one.box, other.box)
    return cv2.countNonZero(one.part(shared) & other.part(shared))


def _is_part_of(one: Outline, other: Outline) -> bool:
    return one.area_px < other.area_px and _shared_px(one, other) > _PART_SHARE * one.area_px


def _overlap_share(one: Outline, other: Outline) -> float:
    shared_px = _shared_px(one, other)
    return shared_px / (one.area_px + other.area_px - shared_px)
