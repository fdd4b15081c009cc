"""The walks that are kept for review: for how long, within what size, and which unnamed ones are one walker's."""

import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from gaitid.workers.bus.codec import Decoder, encode
from gaitid.workers.bus.events import Alert
from gaitid.workers.bus.requests import GroupedWalk, KeptWalker
from gaitid.workers.common.durations import seconds_of
from gaitid.workers.identification.decision.visitors import MAX_VISITORS
from gaitid.workers.identification.settings import ReviewSettings
from gaitid.workers.identification.teaching.grouping import Grouper
from gaitid.workers.matching.model import Model, Summary
from gaitid.workers.matching.site import SiteStatistics
from gaitid.workers.store.review_files import ReviewFile, ReviewFiles


class _Entry(NamedTuple):
    walk: GroupedWalk
    kept_s: float
    size_bytes: int
    group: str | None


class Review:
    """With review off it holds nothing, and erases whatever it finds. Its methods may raise StoreError."""

    def __init__(
        self, store_path: Path, settings: ReviewSettings, model: Model, site: SiteStatistics
    ) -> None:
        self.settings, self._model = settings, model
        self._files, self._grouper = ReviewFiles(store_path), Grouper(model, site)
        self._entries: dict[str, _Entry] = {}  # by track, the oldest first
        self._groups: dict[str, str] = {}  # by visitor
        self._size_bytes = 0

    def load(self) -> None:
        """A command may have been given no config. So with review off, only the service's `expire` erases."""
        found = [
            (msgspec.structs.replace(walk, packed=b"", snapshot=None), size)
            for walk, size in self._files.everything()
        ]
        for walk, size_bytes in sorted(found, key=lambda each: each[0].kept_s):
            self._index(walk, size_bytes)
        if self.settings.keep:
            self.expire()

    def keep(self, walker: KeptWalker, visitor: str | None, summary: Summary | None) -> None:
        """Only an unnamed walker comes with their visitor, and is put in a group."""
        if not (self.settings.keep and walker.walks):
            return
        packed = zlib.compress(msgspec.msgpack.encode(list(map(bytes, encode(walker)))), 1)
        walk = ReviewFile(
            walker.track, walker.zone, walker.ended_s, time.time(), packed, visitor and walker.track
        )
        if summary and visitor:
            walk.group = self._groups.get(visitor) or self._grouper.group_for(summary) or walker.track
            self._groups[visitor] = walk.group
            if len(self._groups) > MAX_VISITORS:
                del self._groups[next(iter(self._groups))]
            walk.point = self._model.point_of(summary).astype("<f2").tobytes()
            walk.model, walk.view_deg = self._model.digest, summary.view_deg
        self._index(walk, self._files.put(walk))
        self.expire()

    def keep_snapshot(self, alert: Alert, snapshot: bytes | None) -> None:
        if self.settings.keep and snapshot:
            kept = ReviewFile(alert.id, alert.zone, alert.time, time.time(), b"", None, snapshot=snapshot)
            self._index(kept, self._files.put(kept))

    def holds(self, track: str) -> bool:
        return track in self._entries

    def walker(self, track: str) -> KeptWalker | None:
        walk = self._files.get(track) if self.holds(track) else None
        if walk is None:
            return None
        walker: KeptWalker = Decoder(KeptWalker).decode(msgspec.msgpack.decode(zlib.decompress(walk.packed)))
        return walker

    def unnamed(self) -> list[str]:
        return [track for track, entry in self._entries.items() if entry.group]

    def groups(self, without: Collection[str]) -> list[list[GroupedWalk]]:
        """The largest first, and then the latest."""
        groups = defaultdict(list)
        for track, entry in reversed(self._entries.items()):
            if entry.group and track not in without:
                groups[entry.group].append(entry.walk)
        return sorted(groups.values(), key=len, reverse=True)

    def expire(self) -> None:
        """A wrong clock may erase a walk early, but never keeps one late: a walk from the future goes too."""
        keep_s, now_s = seconds_of(self.settings.keep or "0s"), time.time()
        for order in (iter, reversed):
            while self._entries:
                track = next(order(self._entries))
                is_due = not -1 < now_s - self._entries[track].kept_s < keep_s
                if not (is_due or self._size_bytes > self.settings.max_mb * 2**20):
                    break
                self.discard([track])

    def discard(self, tracks: Iterable[str]) -> None:
        for track in filter(self.holds, tracks):
            self._files.discard([track])
            entry = self._entries.pop(track)
            self._size_bytes -= entry.size_bytes
            if entry.group:
                self._grouper.remove(entry.group, track)

    def drop_erased(self) -> None:
        """Removing a person erases the files of their walks."""
        self.discard(self._entries.keys() - self._files.tracks())

    def _index(self, walk: ReviewFile, size_bytes: int) -> None:
        self._entries[walk.track] = _Entry(
            GroupedWalk(walk.track, walk.zone, walk.time_s), walk.kept_s, size_bytes, walk.group
        )
        self._size_bytes += size_bytes
        if walk.group and walk.model == self._model.digest:
            self._grouper.add(walk.group, walk.track, np.frombuffer(walk.point, "<f2"), walk.view_deg)
