"""The walks that are kept for review: a file for each, in a folder beside the store.

They are not in the store itself, so that no backup holds them, and so that erasing one needs no rebuilding.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from gaitid.workers.store.errors import file_errors
from gaitid.workers.store.files import beside, open_owned

_BLOCK_BYTES = 4096


class ReviewFile(msgspec.Struct):
    track: str
    zone: str
    time_s: float
    kept_s: float  # by the wall clock
    packed: bytes  # the walker
    group: str | None  # None for a walk that was named
    model: str = ""  # whose `point` this is
    point: bytes = b""
    view_deg: float = 0.0
    snapshot: bytes | None = None  # an alert's. Then `track` is the alert's id, and there is no walker


class ReviewFiles:
    def __init__(self, store_path: Path) -> None:
        self._store_path, self._folder = store_path, beside(store_path, "review")

    def put(self, walk: ReviewFile) -> int:
        """Returns the bytes that it takes on the disk."""
        data = msgspec.msgpack.encode(walk)
        with file_errors(self._folder):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            descriptor = open_owned(self._store_path, self._folder / walk.track, os.O_WRONLY | os.O_TRUNC)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(data)
            except OSError:
                self.discard([walk.track])  # or the part that was written would never expire
                raise
        return _on_disk(len(data))

    def get(self, track: str) -> ReviewFile | None:
        try:
            return msgspec.msgpack.decode((self._folder / track).read_bytes(), type=ReviewFile)
        except OSError, msgspec.DecodeError:
            return None

    def tracks(self) -> set[str]:
        with file_errors(self._folder):
            return set(os.listdir(self._folder)) if self._folder.is_dir() else set()

    def everything(self) -> Iterator[tuple[ReviewFile, int]]:
        """Each with its size. What a crash or a full disk cut short is erased."""
        for track in self.tracks():
            if walk := self.get(track):
                yield walk, _on_disk((self._folder / track).stat().st_size)
            else:
                self.discard([track])

    def discard(self, tracks: Iterable[str]) -> None:
        with file_errors(self._folder):
            for path in (self._folder / track for track in tracks):
                with suppress(FileNotFoundError):
                    # On some file systems, overwriting needs room that a full disk lacks.
                    with suppress(OSError), path.open("r+b") as file:
                        file.write(bytes(path.stat().st_size))
                    path.unlink()


def _on_disk(size_bytes: int) -> int:
    return -(-size_bytes // _BLOCK_BYTES) * _BLOCK_BYTES
