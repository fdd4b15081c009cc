"""The encoder's gallery as points, and what they show of the cameras that they came from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gaitid.workers.bus.messages import is_known
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.pairs import Place
from gaitid.workers.matching.pools import MAX_DIRECTIONS, VIEW_STEP_DEG, Spread
from gaitid.workers.matching.site import Whitening
from gaitid.workers.matching.templates import EncoderTemplate
from gaitid.workers.vision.silhouette.view import folded

_ROWS_AT_ONCE = 2000  # to spare memory
_MAX_SPREAD_ROWS, _MAX_CACHED, _MAX_COHORT = 200, 256, 32
_OWN_SPREAD_GAIN, _PEOPLE_SPREAD_GAIN = 40.0, 3.0
# One person's change between cameras is so many times as much their own as the cameras'.
_OFFSET_NOISE_PEOPLE = 2.5
# Of a person's squared length, what lies in a pool's main directions: about 0.5, but 0.9 for those who are in it.
_POOLED_SHARE = 0.75
_SPARED_SHARE = 0.7  # of the spread along such a person


class EnrolledPoints:
    """A row for each walk, in the order of their people."""

    def __init__(
        self, model: Model, walks: Sequence[tuple[int, EncoderTemplate]], earlier: EnrolledPoints | None
    ) -> None:
        self._model, walks = model, sorted(walks, key=lambda each: each[0])
        self._templates = templates = [template for _, template in walks]
        sizes = [len(template.views_deg) for template in templates]
        numbers = np.repeat([number for number, _ in walks], sizes)
        self.people, self.owners, self._counts = np.unique(numbers, return_inverse=True, return_counts=True)
        self._starts = np.cumsum(self._counts) - self._counts
        self.views_deg = np.concatenate([template.views_deg for template in templates])
        self.bins_deg = VIEW_STEP_DEG * np.rint(folded(self.views_deg) / VIEW_STEP_DEG).astype(int)
        self.scenes = np.repeat([each.scene if is_known(each.scene) else "" for each in templates], sizes)
        log_periods = np.log(np.concatenate([template.periods_s for template in templates]))
        self.log_periods = np.add.reduceat(log_periods, self._starts) / self._counts  # by person
        self.points: np.ndarray = self._points_after(earlier)
        self.means = self._means_of(np.arange(len(numbers)))[1]
        self._crowds: dict[tuple[str, int], tuple[np.ndarray, int]] = {}
        self._people: dict[Place, list[np.ndarray]] = {}
        self._offsets: dict[tuple[str, str], np.ndarray] = {}
        self._spared: dict[int, tuple[Whitening, Spread, np.ndarray]] = {}

    def rows_of(self, people: np.ndarray) -> np.ndarray:
        counts = self._counts[people]
        return np.arange(counts.sum()) + np.repeat(
            self._starts[people] - (np.cumsum(counts) - counts), counts
        )

    def places_of(self, rows: np.ndarray) -> list[Place]:
        return list(zip(self.scenes[rows].tolist(), self.bins_deg[rows].tolist(), strict=True))

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        """For a camera with no spread of its own: by how one person's walks differ, and mildly by how people do.

        A trait that several of the enrolled share then counts for less, as a stranger may well share it too.
        """
        return self._people_spread.whitened(self._steadied(centred), _PEOPLE_SPREAD_GAIN)

    def across_views(self, points: np.ndarray) -> np.ndarray:
        """In the space for far views: less whitened by the prior, and then by how one person's walks differ here."""
        return self._far_strays_spread.whitened(points @ self._model.half_unwhitener, _OWN_SPREAD_GAIN)

    @cached_property
    def _strays_spread(self) -> Spread:
        return Spread.of(self._strays())

    @cached_property
    def _far_strays_spread(self) -> Spread:
        return Spread.of(self._strays() @ self._model.half_unwhitener)

    @cached_property
    def _people_spread(self) -> Spread:
        means = self._steadied(self.means[:: len(self.means) // _MAX_SPREAD_ROWS + 1])
        return Spread.of(means - means.mean(axis=0))

    def _steadied(self, points: np.ndarray) -> np.ndarray:
        return self._strays_spread.whitened(points, _OWN_SPREAD_GAIN)

    def _strays(self) -> np.ndarray:
        """How far some walks are from their own person's mean."""
        rows = np.flatnonzero(self._counts[self.owners] > 1)[:_MAX_SPREAD_ROWS]
        return self.points[rows] - self.means[self.owners[rows]]

    def crowd_at(self, scene: str, bin_deg: int) -> tuple[np.ndarray, int]:
        """The mean of the people who are enrolled there from about that view, and how many they are."""
        if (scene, bin_deg) not in self._crowds:
            is_near = np.abs(self.bins_deg - bin_deg) <= VIEW_STEP_DEG
            people, means = self._means_of(np.flatnonzero((self.scenes == scene) & is_near))
            self._crowds[scene, bin_deg] = means.mean(axis=0), len(people)
        return self._crowds[scene, bin_deg]

    def people_at(self, scene: str, bin_deg: int) -> list[np.ndarray]:
        """One walk each of some who are enrolled just there. Beside walks from elsewhere, any walk looks rare."""
        if (scene, bin_deg) not in self._people:
            is_there = (self.scenes == scene) & (np.abs(self.bins_deg - bin_deg) < VIEW_STEP_DEG)
            firsts = np.unique(self.owners[is_there], return_index=True)[1][:_MAX_COHORT]
            self._people[scene, bin_deg] = list(self.points[np.flatnonzero(is_there)[firsts]])
        return self._people[scene, bin_deg]

    def offset(self, from_scene: str, to_scene: str) -> np.ndarray:
        """What going from one camera to the other does, as shown by the people who have walks at both."""
        if (from_scene, to_scene) not in self._offsets:
            (some, here), (others, there) = (
                self._means_of(np.flatnonzero(self.scenes == scene)) for scene in (from_scene, to_scene)
            )
            both, own, theirs = np.intersect1d(some, others, return_indices=True)
            changes = (there[theirs] - here[own]).sum(axis=0)
            self._offsets[from_scene, to_scene] = changes / np.float32(len(both) + _OFFSET_NOISE_PEOPLE)
        return self._offsets[from_scene, to_scene]

    def sparing_the_pooled(self, whitening: Whitening) -> tuple[Spread, np.ndarray]:
        """A pool's spread, with less of it along each person who passed before they were enrolled; and who those are.

        Whitening by all of it would erase what sets them apart.
        """
        if id(whitening) not in self._spared:
            if len(self._spared) > _MAX_CACHED:  # the pools have changed many times since the last fit
                self._spared.clear()
            directions, shares = whitening.spread
            centred = self.means - whitening.mean
            inside = np.sum((centred @ directions.T) ** 2, axis=1) / np.einsum("ij,ij->i", centred, centred)
            pooled = np.argsort(-inside)[: min(np.sum(inside > _POOLED_SHARE), MAX_DIRECTIONS)]
            basis, rows = np.linalg.qr(centred[pooled].T)[0], directions * np.sqrt(shares)[:, None]
            spread = Spread.of(rows - _SPARED_SHARE * rows @ basis @ basis.T, variance=1.0)
            self._spared[id(whitening)] = whitening, spread, pooled
        return self._spared[id(whitening)][1:]

    def _means_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The people who have any of these rows, and each one's mean of those."""
        people, places, counts = np.unique(self.owners[rows], return_inverse=True, return_counts=True)
        shares = (1 / counts[places]).astype(np.float32)
        return people, csr_array((shares, (places, rows)), (len(people), len(self.points))) @ self.points

    def _rows(self) -> list[tuple[int, int]]:
        """Which template each row is of, and its place there."""
        return [(id(each), place) for each in self._templates for place in range(len(each.views_deg))]

    def _points_after(self, earlier: EnrolledPoints | None) -> np.ndarray:
        known = {row: number for number, row in enumerate(earlier._rows())} if earlier else {}
        sources = np.array([known.get(row, -1) for row in self._rows()])
        embeddings = [row for each in self._templates for row in each.embeddings]
        points = (
            earlier.points[sources] if earlier else np.empty((len(sources), len(embeddings[0])), np.float32)
        )
        new = np.flatnonzero(sources < 0)
        for first in range(0, len(new), _ROWS_AT_ONCE):
            rows = new[first : first + _ROWS_AT_ONCE]
            points[rows] = self._model.prior.points_of(
                np.array([embeddings[row] for row in rows]), self.views_deg[rows]
            )
        return points
