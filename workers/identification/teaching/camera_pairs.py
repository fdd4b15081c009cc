"""What a site learns from each walker whom two cameras saw."""

import itertools
import time
from collections.abc import Sequence

import numpy as np

from gaitid.workers.identification.decision.tracks import Track
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.impostors import MIN_STANDOUT_PEOPLE
from gaitid.workers.matching.learning import Learner
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pairs import (
    Agreement,
    PairStatistics,
    Place,
    agreement_key,
    place_of,
    pool_key,
    side_by_side,
)


class PairLearner:
    def __init__(self, model: Model, statistics: PairStatistics) -> None:
        self._model, self._statistics = model, statistics
        self.learner = Learner(model, statistics)
        self.unsaved_pools: set[Place] = set()
        self.unsaved_agreements: set[str] = set()

    def note(self, tracks: Sequence[Track], earlier: Sequence[Summary], gallery: Gallery) -> None:
        """`earlier` are the walks of the pass that the walker has surely just come from."""
        clear = {each: each.clear_walk for each in tracks if each.clear_walk}
        walks = list(clear.values())
        for one, other in itertools.chain(
            itertools.combinations(walks, 2), itertools.product(walks, earlier)
        ):
            if one.scene != other.scene:
                self._add_points(*sorted((one, other), key=lambda each: each.scene))
        if len(clear) > 1 and "encoder" in gallery.matchers:
            self._add_scores(list(clear), gallery)

    def flush(self) -> None:
        self.unsaved_pools.update((pool.scene, pool.view_deg) for pool in self.learner.flush())

    def forget(self, camera: str) -> None:
        self.learner.forget(camera)
        self.unsaved_pools &= self._statistics.pools.keys()
        self.unsaved_agreements &= self._statistics.agreements.keys()

    def _add_points(self, first: Summary, second: Summary) -> None:
        key = pool_key(*(place_of(each.scene, each.view_deg) for each in (first, second)))
        point = side_by_side(self._model.point_of(first), self._model.point_of(second))
        pools = self.learner.add_point(key, point, second, time.monotonic())
        self.unsaved_pools.update((pool.scene, pool.view_deg) for pool in pools)

    def _add_scores(self, tracks: list[Track], gallery: Gallery) -> None:
        """Against a sample of the people, less the one whom the walker is likeliest to be."""
        z_scores = np.full((len(tracks), len(gallery.people_of("encoder"))), np.nan)
        for row, track in zip(z_scores, tracks, strict=True):
            for _, _, evidence in gallery.raw_evidence(track.probe, ["encoder"]):
                row[evidence.sample] = np.fmax(row[evidence.sample], evidence.z_scores[evidence.sample])
        z_scores = z_scores[:, np.isfinite(z_scores).all(axis=0)]
        if z_scores.shape[1] < MIN_STANDOUT_PEOPLE:
            return
        impostors, agreements = (
            np.delete(z_scores, z_scores.sum(axis=0).argmax(), axis=1),
            self._statistics.agreements,
        )
        for (one, some), (other, others) in itertools.combinations(zip(tracks, impostors, strict=True), 2):
            if one.probe.camera != other.probe.camera:
                key = agreement_key(one.probe.camera, other.probe.camera)
                agreements[key] = agreements.get(key, Agreement()).including(some, others)
                self.unsaved_agreements.add(key)
