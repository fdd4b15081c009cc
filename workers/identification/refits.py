"""Fits the gallery again in the background whenever the store changes, while the old one goes on matching."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from workers.identification.stored_gallery import stored_counter_examples, template_in
from workers.matching.gallery import Gallery
from workers.matching.site import SiteStatistics
from workers.matching.templater import Templater
from workers.matching.templates import Template
from workers.store.reader import read_file

Callback = Callable[[], None]


class Fit(NamedTuple):
    gallery: Gallery
    new_templates: dict[int, bytes]  # by walk: those that the store's cache lacked


class Refitter:
    def __init__(self, store_path: Path, templater: Templater, site: SiteStatistics) -> None:
        self._store_path, self._templater, self._site = store_path, templater, site
        self._templates: dict[int, Template | None] = {}  # by walk, as of the last fit
        self._gallery: Gallery | None = None
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[Fit] | None = None
        self._is_stale = False  # the store has changed since the running fit began
        self._callbacks: list[Callback] = []  # for the running fit
        self._next_callbacks: list[Callback] = []
        self._renames: list[tuple[str, str | None]] = []  # that the running fit may have missed

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def has_finished(self) -> bool:
        return self._running is not None and self._running.done()

    def fit(self) -> Fit:
        """Only new walks are read and transformed, so that a change to a large gallery is quick."""
        made: dict[int, bytes] = {}
        known, templater = self._templates, self._templater
        with read_file(self._store_path) as tables:
            rows = list(tables.walks.templates(templater.key, known_to=max(known, default=0)))
            self._templates = {
                row.walk: known.get(row.walk) or template_in(row, tables.walks, templater, made.__setitem__)
                for row in rows
            }
            others = stored_counter_examples(tables.walks, templater, made.__setitem__)
        named = [(row.name, self._templates[row.walk]) for row in rows]
        self._gallery = Gallery(templater, named, self._site, others, earlier=self._gallery)
        return Fit(self._gallery, made)

    def request(self, then: Callback = lambda: None) -> None:
        """Changes that come while a fit runs share the next one."""
        self._next_callbacks.append(then)
        self._is_stale = True
        if not self._running:
            self._start()

    def rename(self, name: str, new_name: str | None) -> None:
        self._renames.append((name, new_name))

    def deliver(self, use: Callable[[Fit], None]) -> None:
        """Hands over a finished fit, and calls whoever waited for it. Raises StoreError if it failed."""
        assert self._running
        finished, callbacks, self._running = self._running, self._callbacks, None
        try:
            fit = finished.result()
            for name, new_name in self._renames:
                fit.gallery.rename(name, new_name)
            use(fit)
        finally:
            for callback in callbacks:
                callback()
            if self._is_stale:
                self._start()

    def _start(self) -> None:
        self._callbacks, self._next_callbacks = self._next_callbacks, []
        self._is_stale, self._renames = False, []
        self._running = self._thread.submit(self.fit)
