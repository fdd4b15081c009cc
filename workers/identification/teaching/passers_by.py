"""The running service's learning: from each walker who leaves, into the store."""

import time
from collections.abc import Iterator
from typing import Any

from gaitid.workers.bus import loop
from gaitid.workers.bus.messages import CameraHealth
from gaitid.workers.bus.requests import Forget, Learn
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.stored_gallery import pool_from, row_from
from gaitid.workers.matching.clarity import clear_summary
from gaitid.workers.matching.learning import Learner
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import Pool, SiteStatistics
from gaitid.workers.store.writer import Writer

# Statistics that the enrolled dominate would erase what sets them apart, so whoever may be one of them is left out.
# That takes a z-score that few strangers reach against any one person, and a score that most do not against all.
_LIKELY_ENROLLED_Z, _LIKELY_ENROLLED_SCORE = 1.7, 0.4


def passing_walks(walker: Walker) -> Iterator[Summary]:
    """What each camera saw clearly of them, if they are a passer-by."""
    may_be_enrolled = (
        walker.match.evidence > _LIKELY_ENROLLED_Z and (walker.match.score or 0) > _LIKELY_ENROLLED_SCORE
    )
    if not (walker.named or may_be_enrolled):
        yield from filter(None, (clear_summary(each.evidence.cycles) for each in walker.tracks))


class PassersBy:
    def __init__(self, model: Model, site: SiteStatistics) -> None:
        self._model, self._learner = model, Learner(model, site)
        self._scenes: dict[str, str] = {}  # by camera
        self._moved: set[str] = set()
        self._unsaved: dict[tuple[str, int], Pool] = {}
        self._forgotten: set[str] = set()  # scenes that are still in the store

    def set_cameras(self, cameras: dict[str, CameraSettings]) -> None:
        self._scenes = {name: settings.scene or name for name, settings in cameras.items()}

    def note(self, walker: Walker) -> None:
        for walk in passing_walks(walker):
            for pool in self._learner.add(walk, time.monotonic()):
                self._unsaved[pool.scene, pool.view_deg] = pool

    def hear(self, report: CameraHealth) -> None:
        """A camera that has been moved starts afresh."""
        if report.state != "moved":
            self._moved.discard(report.camera)
        elif report.camera not in self._moved:
            self._moved.add(report.camera)
            self._forget(self._scenes[report.camera])
            loop.report("learning afresh", camera=report.camera)

    def adopt(self, request: Learn | Forget) -> None:
        """What a command has changed in the store."""
        if isinstance(request, Forget):
            for scene in [request.scene] if request.scene else self._learner.progress():
                self._forget(scene)
            return
        for row in request.pools:
            self._unsaved.pop((row.scene, row.view_deg), None)
            if row.matcher == self._model.digest:
                self._learner.replace(pool_from(row))

    def save(self, store: Writer) -> None:
        self._learner.expire(time.monotonic())
        with store.transaction() as tables:
            tables.pools.forget(self._forgotten)
            tables.pools.put(row_from(pool, self._model) for pool in self._unsaved.values())
        self._forgotten.clear()
        self._unsaved.clear()

    def progress(self) -> dict[str, dict[str, Any]]:
        """By camera: how many walkers it has pooled, and how many wait in memory."""
        counts = self._learner.progress()
        fields = "learnt", "learning"
        return {
            name: dict(zip(fields, counts.get(scene, (0, 0)), strict=True))
            for name, scene in self._scenes.items()
        }

    def _forget(self, scene: str) -> None:
        self._forgotten.update(self._learner.forget(scene))
        self._unsaved = {
            key: pool for key, pool in self._unsaved.items() if pool.scene not in self._forgotten
        }
