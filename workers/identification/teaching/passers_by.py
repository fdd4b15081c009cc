"""What a site learns from each walker who leaves: its cameras' means and spreads, and their impostor scores."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from typing import Any

import msgspec

from gaitid.workers.bus import loop
from gaitid.workers.bus.messages import CameraHealth, camera_of, is_pair
from gaitid.workers.bus.requests import Forget, Learn, StoredPool, StoredScores
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.stored_gallery import pool_from, put_scores, row_from
from gaitid.workers.identification.teaching.camera_pairs import PairLearner
from gaitid.workers.matching.gallery import Gallery, RawEvidence
from gaitid.workers.matching.impostors import MIN_STANDOUT_PEOPLE, ImpostorSums
from gaitid.workers.matching.learning import REMEMBERED_S, Guess, Learner
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.pairs import Place
from gaitid.workers.matching.site import ScoresKey, SiteStatistics
from gaitid.workers.matching.templates import Probe
from gaitid.workers.store.writer import Writer

# Any lower would leave out many strangers who resemble the enrolled, and the pool would then favour such strangers.
_NEARLY_NAMED_SCORE = 0.97
_MAX_SCORED_PASSES = 4  # in one outfit on one day, so that nobody sets the scale by passing often
_RESCORED_WALKS = 64


class PassersBy:
    def __init__(self, model: Model, site: SiteStatistics) -> None:
        self.counts = Counter[str]()  # of the walks that were clear, and that were not
        self._model, self._site, self._learner = model, site, Learner(model, site)
        self._pairs = PairLearner(model, site.pairs)
        self._scenes: dict[str, str] = {}  # by camera
        self._moved: set[str] = set()
        # By scene: the latest walks, when each came, and whom it was named as.
        self._latest: dict[str, deque[tuple[Summary, float, str | None]]] = defaultdict(deque)
        self._unsaved_pools: set[Place] = set()
        self._unsaved_scores: set[tuple[ScoresKey, str]] = set()  # and the week
        self._forgotten: set[str] = set()  # cameras that are still in the store

    def set_cameras(self, cameras: dict[str, CameraSettings]) -> None:
        self._scenes = {name: settings.scene or name for name, settings in cameras.items()}

    def note(self, walker: Walker, gallery: Gallery) -> bool:
        """Returns whether a pool has changed, and with it what the enrolled score against each other."""
        match, has_changed = walker.match, False
        is_stranger = not walker.named and (match.score or 0) < _NEARLY_NAMED_SCORE
        for track in (each for each in walker.tracks if each.evidence.count):
            walk = track.clear_walk
            self.counts["clear" if walk or track.evidence.head else "unclear"] += 1
            is_scored = walk is not None and self._learner.passes_like(walk) < _MAX_SCORED_PASSES
            parts = list(gallery.raw_evidence(track.probe if walk else track.probe._replace(cycles=())))
            self._add_scores(
                [each for each in parts if is_scored or each.key.matcher == "head"], walker.person, gallery
            )
            if walk is None:
                continue
            if is_scored:
                self._latest[walk.scene].append((walk, time.monotonic(), walker.person))
            stands_out = any(
                each.evidence.standout() is not None for each in parts if each.key.matcher != "head"
            )
            nearest = match.candidates[0].person if match.candidates else None
            guess = Guess(is_stranger, nearest, bool(walker.person) or stands_out)
            if pools := self._learner.add(walk, time.monotonic(), guess):
                self._unsaved_pools.update((pool.scene, pool.view_deg) for pool in pools)
                self._score_new_cases(walk.scene, gallery)
                has_changed = True
            if len(self._latest[walk.scene]) > _RESCORED_WALKS:
                self._latest[walk.scene].popleft()
        self._pairs.note(walker.tracks, walker.came_from, gallery)
        return has_changed

    def flush(self) -> None:
        """At the end of some recordings, before anything from them is stored."""
        self._unsaved_pools.update((pool.scene, pool.view_deg) for pool in self._learner.flush())
        self._pairs.flush()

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
            learnt = {
                *self._learner.progress(),
                *self._scenes.values(),
                *(key.camera for key in self._site.scores),
            }
            for camera in [request.scene] if request.scene else learnt:
                self._forget(camera)
            return
        put_scores(self._site, (row for row in request.scores if row.model == self._model.digest))
        for row in (row for row in request.pools if row.matcher == self._model.digest):
            (self._pairs.learner if is_pair(row.scene) else self._learner).replace(pool_from(row))

    def unsaved(self) -> tuple[list[StoredPool], list[StoredScores]]:
        site, pairs = self._site, self._pairs
        pools = [site.pools[key] for key in sorted(self._unsaved_pools)]
        pools += [site.pairs.pools[key] for key in sorted(pairs.unsaved_pools)]
        scores = [self._row_of(key, week, site.scores[key][week]) for key, week in self._unsaved_scores]
        scores += [
            self._row_of(ScoresKey("encoder", name, "agreement"), "", site.pairs.agreements[name])
            for name in pairs.unsaved_agreements
        ]
        return [row_from(each, self._model) for each in pools], scores

    def save(self, store: Writer) -> None:
        now_s = time.monotonic()
        self._learner.expire(now_s)
        self._pairs.learner.expire(now_s)
        for walks in self._latest.values():
            while walks and now_s - walks[0][1] > REMEMBERED_S:
                walks.popleft()
        with store.transaction() as tables:
            for camera in self._forgotten:
                tables.pools.forget(camera)
            tables.pools.put(*self.unsaved())
        self._forgotten, self._unsaved_pools, self._unsaved_scores = set(), set(), set()
        self._pairs.unsaved_pools, self._pairs.unsaved_agreements = set(), set()

    def progress(self) -> dict[str, dict[str, Any]]:
        """By camera: how many walkers it has pooled, and how many wait in memory."""
        counts, fields = self._learner.progress(), ("learnt", "learning")
        scenes = self._scenes or {camera: camera for camera in counts}
        return {
            name: dict(zip(fields, counts.get(scene, (0, 0)), strict=True)) for name, scene in scenes.items()
        }

    def _row_of(self, key: ScoresKey, week: str, sums: msgspec.Struct) -> StoredScores:
        return StoredScores(self._model.digest, *key, week, msgspec.json.encode(sums).decode())

    def _add_scores(self, parts: Collection[RawEvidence], person: str | None, gallery: Gallery) -> None:
        """Against everybody but whom the walker was named as, or stands out as."""
        for key, numbers, evidence in parts:
            own = evidence.standout()
            others = [
                each for each in evidence.sample if each != own and gallery.people[numbers[each]] != person
            ]
            # Against few people, an unnamed walker may well be one of them, and nothing would stand out.
            if others and (person or len(evidence.sample) >= MIN_STANDOUT_PEOPLE):
                week = self._site.add_scores(key, ImpostorSums.of(evidence.z_scores[others]))
                self._unsaved_scores.add((key, week))

    def _score_new_cases(self, scene: str, gallery: Gallery) -> None:
        """A first pool changes how walks are compared, and those that made it are scored again in that way."""
        known = set(self._site.scores)
        for place, (walk, _, person) in enumerate(reversed(self._latest[scene])):
            parts = gallery.raw_evidence(Probe.of(walk, camera_of(scene)), ["encoder"])
            new = [each for each in parts if each.key not in known]
            if not (
                new or place
            ):  # the walk that completed the pool is compared as before, so the rest are too
                return
            self._add_scores(new, person, gallery)

    def _forget(self, camera: str) -> None:
        self._learner.forget(camera)
        self._pairs.forget(camera)
        self._forgotten.add(camera)
        self._unsaved_pools &= self._site.pools.keys()
        self._unsaved_scores = {each for each in self._unsaved_scores if each[0].camera != camera}
        for scene in [scene for scene in self._latest if camera_of(scene) == camera]:
            del self._latest[scene]
