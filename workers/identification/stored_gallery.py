"""From the store's rows to a gallery, and keeping that gallery current."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from gaitid.workers.bus.messages import is_pair
from gaitid.workers.bus.requests import StoredPool, StoredScores
from gaitid.workers.matching.gallery import CounterExample, Gallery
from gaitid.workers.matching.impostors import ImpostorSums
from gaitid.workers.matching.model import Model
from gaitid.workers.matching.pairs import Agreement
from gaitid.workers.matching.pools import Pool
from gaitid.workers.matching.site import ScoresKey, SiteStatistics
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Templates, decoded, encoded
from gaitid.workers.store.pools import Pools
from gaitid.workers.store.reader import read_file
from gaitid.workers.store.tables import Tables
from gaitid.workers.store.walks import CachedTemplate, Walks

Callback = Callable[[], None]


class Fit(NamedTuple):
    gallery: Gallery
    templates: dict[int, Templates]  # by walk
    uncached: dict[int, bytes]  # by walk: those that the store's cache lacked


def fit_gallery(tables: Tables, templater: Templater, earlier: Fit | None = None) -> Fit:
    """Only the walks that an earlier fit lacks are read and transformed, so that a change is quick."""
    known, walks, uncached = earlier.templates if earlier else {}, tables.walks, dict[int, bytes]()
    rows = list(walks.templates(templater.key, known_to=max(known, default=0)))
    templates = {
        row.walk: known.get(row.walk) or templates_in(row, walks, templater, uncached) for row in rows
    }
    others = [
        CounterExample(row.person_id, row.lesson_id or 0, templates_in(row, walks, templater, uncached))
        for row in walks.templates(templater.key, of_others=True)
    ]
    site = earlier.gallery.site if earlier else stored_site(tables.pools, templater.model)
    enrolled = [(row.person_id, templates[row.walk]) for row in rows]
    return Fit(Gallery(templater, enrolled, site, others, earlier and earlier.gallery), templates, uncached)


class Refitter:
    """Fits the gallery again in the background whenever the store changes, while the old one goes on matching."""

    def __init__(self, store_path: Path, templater: Templater) -> None:
        self._store_path, self._templater = store_path, templater
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[Fit] | None = None
        self._callbacks: list[Callback] = []  # for the running fit
        self._next_callbacks: list[Callback] = []
        self.latest = self._fit(None)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def has_finished(self) -> bool:
        return self._running is not None and self._running.done()

    def request(self, then: Callback = lambda: None) -> None:
        """Changes that come while a fit runs share the next one."""
        self._next_callbacks.append(then)
        if not self._running:
            self._start()

    def deliver(self, use: Callable[[Fit], None]) -> None:
        """Hands over a finished fit, and calls whoever waited for it. Raises StoreError if it failed."""
        assert self._running
        finished, callbacks, self._running = self._running, self._callbacks, None
        try:
            self.latest = finished.result()
            use(self.latest)
        finally:
            for callback in callbacks:
                callback()
            if self._next_callbacks:
                self._start()

    def _start(self) -> None:
        self._callbacks, self._next_callbacks = self._next_callbacks, []
        self._running = self._thread.submit(self._fit, self.latest)

    def _fit(self, earlier: Fit | None) -> Fit:
        with read_file(self._store_path) as tables:
            fit = fit_gallery(tables, self._templater, earlier)
        _ = fit.gallery.cross_sums  # here, and not during the next decision
        return fit


def templates_in(
    row: CachedTemplate, walks: Walks, templater: Templater, uncached: dict[int, bytes] | None = None
) -> Templates:
    """Those that the cache lacks are made from their walk, and added to `uncached`."""
    data = row.data or encoded(templater.templates_of(walks.load(row.walk)))
    if uncached is not None and not row.data:
        uncached[row.walk] = data
    return decoded(data)


def stored_site(pools: Pools, model: Model) -> SiteStatistics:
    stored = list(map(pool_from, pools.of_matcher(model.digest)))
    site = SiteStatistics(each for each in stored if not is_pair(each.scene))
    for pool in (each for each in stored if is_pair(each.scene)):
        site.pairs.put(pool)
    put_scores(site, pools.scores_of(model.digest))
    return site


def put_scores(site: SiteStatistics, rows: Iterable[StoredScores]) -> None:
    for row in rows:
        if is_pair(row.camera):
            site.pairs.agreements[row.camera] = msgspec.json.decode(row.sums, type=Agreement)
        else:
            key = ScoresKey(row.matcher, row.camera, row.case)
            site.scores[key][row.week] = msgspec.json.decode(row.sums, type=ImpostorSums)


def pool_from(row: StoredPool) -> Pool:
    mean, spread = (np.frombuffer(data, "<f2").astype(np.float32) for data in (row.mean, row.spread))
    return Pool(
        row.scene,
        row.view_deg,
        row.walkers,
        row.different,
        mean,
        spread.reshape(len(spread) // len(mean), len(mean)),
    )


def row_from(pool: Pool, model: Model) -> StoredPool:
    mean, spread = (array.astype("<f2").tobytes() for array in (pool.mean, pool.spread))
    return StoredPool(model.digest, pool.scene, pool.view_deg, pool.walkers, pool.different, mean, spread)
