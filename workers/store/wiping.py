"""Finishes erasures in small steps, so that no event waits for one.

SQLite's secure_delete zeroes the cells and pages that are freed. It misses the copies that rebalancing leaves in the
unallocated middle of other pages. VACUUM would remove those, but holds the write lock while it copies the whole store.
So they are zeroed in place. SQLite never reads that region: see https://sqlite.org/fileformat.html#b_tree_pages.
"""

import math
import os
import struct
import time
from collections.abc import Iterator
from typing import Literal

from gaitid.workers.store.database import value_of
from gaitid.workers.store.disguise import disguising
from gaitid.workers.store.errors import file_errors
from gaitid.workers.store.review_files import ReviewFiles
from gaitid.workers.store.tables import NEEDS_WIPE, TO_DISCARD, Tables
from gaitid.workers.store.writer import BUSY_TIMEOUT_MS, Writer

Progress = Literal["done", "working", "blocked"]  # blocked, by another program that has long been reading

_PATIENCE_S, _RETRY_S = 2.0, 0.01
_STEP_BYTES = 8 << 20
# By a b-tree page's first byte. Every other page starts with a page number, whose first byte is lower than these...
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_MAX_PAGES = 2 << 24  # ...in a file of fewer pages than this, which is 128 GB
_CELLS_AND_CONTENT = struct.Struct(">3xHH")  # in that header: how many cells there are, and where they begin


class Wiper:
    def __init__(self, store: Writer) -> None:
        self._store = store
        self._steps: Iterator[Progress] | None = None

    def restart(self) -> None:
        """After any change to the gallery, as that may move pages behind the sweep."""
        self._steps = None

    def run(self, for_s: float = math.inf) -> Progress:
        """Goes on from where it stopped. After a StoreError it begins again."""
        deadline_s, steps, self._steps = time.monotonic() + for_s, self._steps or self._wipe(), None
        for progress in steps:
            if progress == "blocked" or time.monotonic() > deadline_s:
                self._steps = steps
                return progress
        return "done"

    def _wipe(self) -> Iterator[Progress]:
        with self._store.transaction() as tables:
            if not tables.meta.get(NEEDS_WIPE):
                return
        batches = disguising(tables)
        while True:
            with self._store.transaction():
                batch = next(batches, None)
                tracks = (tables.meta.get(TO_DISCARD) or "").split() if batch is None else batch
                ReviewFiles(self._store.path).discard(tracks)
            if batch is None:
                break
            yield "working"
        yield from self._sweep()
        with self._store.transaction():
            tables.meta.delete(TO_DISCARD)
            tables.meta.delete(NEEDS_WIPE)

    def _sweep(self) -> Iterator[Progress]:
        offset, advanced_s = 0, time.monotonic()
        while True:
            with self._store.transaction() as tables, file_errors(self._store.path):
                if is_alone := self._empty_the_log_and_lock(tables):
                    page_bytes = value_of(tables.connection, "PRAGMA page_size")
                    size_bytes = _zero_gaps(self._store.watch.descriptor, offset, page_bytes)
                    tables.connection.execute("PRAGMA shrink_memory")  # or cached pages would bring them back
            if not is_alone:
                time.sleep(_RETRY_S)
            elif size_bytes < _STEP_BYTES:
                return
            else:
                offset, advanced_s = offset + size_bytes, time.monotonic()
            yield "working" if time.monotonic() - advanced_s < _PATIENCE_S else "blocked"

    def _empty_the_log_and_lock(self, tables: Tables) -> bool:
        """Whether every page is now in the file itself, where no other program can change it. It never waits."""
        db = tables.connection
        assert value_of(db, "PRAGMA page_count") < _MAX_PAGES
        db.execute("PRAGMA busy_timeout = 0")
        is_busy = value_of(db, "PRAGMA wal_checkpoint(TRUNCATE)")
        db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_MS}")
        if not is_busy:
            db.execute("BEGIN IMMEDIATE")
        return not (is_busy or os.path.getsize(f"{self._store.path.resolve()}-wal"))


def _zero_gaps(descriptor: int, offset: int, page_bytes: int) -> int:
    """In one step's pages. Returns how many bytes of the file those were."""
    data = os.pread(descriptor, _STEP_BYTES, offset)
    for page in range(0, len(data), page_bytes):
        if header_bytes := _HEADER_BYTES.get(data[page]):
            cells, content = _CELLS_AND_CONTENT.unpack_from(data, page)
            start, end = page + header_bytes + 2 * cells, page + min(content or page_bytes, page_bytes)
            if data.count(0, start, end) < end - start:
                os.pwrite(descriptor, bytes(end - start), offset + start)
    os.fdatasync(descriptor)
    return len(data)
