"""Carries the journal to one destination, in a thread of its own: in order, and each message at least once."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workers.bus import loop
from workers.outputs.destination import Destination, Undelivered
from workers.outputs.saved import Saved
from workers.store.errors import StoreError
from workers.store.reader import read_file

_PAGE = 200
_PAGE_S = 1.0  # then the rest is read again, as a name in it may have been erased meanwhile
_IDLE_S = 1.0
_FIRST_RETRY_S, _MAX_RETRY_S = 0.25, 15.0


class DeliveryThread(threading.Thread):
    def __init__(
        self, store_path: Path, destination: Destination, health: Callable[[], dict[str, Any] | None]
    ) -> None:
        """A new destination begins at the present."""
        super().__init__(name=destination.name, daemon=True)
        self.problem: str | None = None
        self.news = threading.Event()
        self._store_path, self._destination, self._health = store_path, destination, health
        self._saved = Saved(store_path, destination.key)
        if self._saved.read() is None:
            with read_file(store_path) as tables:
                position = tables.journal.position()
            self._saved.write({"epoch": position.epoch, "seq": position.seq})
        place = self._saved.read()
        self._epoch, self.seq = place["epoch"], int(place["seq"])

    def run(self) -> None:
        retry_s, is_last_round = _FIRST_RETRY_S, False
        while not is_last_round:
            is_stopping = loop.stopping.is_set()
            self.news.clear()
            try:
                has_more = self._carry_page()
                self._destination.refresh(self._health())
            except (Undelivered, StoreError) as error:
                self.problem, is_last_round = str(error), is_stopping
                self._destination.close()
                loop.stopping.wait(retry_s)
                retry_s = min(2 * retry_s, _MAX_RETRY_S)
                continue
            self.problem, retry_s, is_last_round = None, _FIRST_RETRY_S, is_stopping and not has_more
            if not (has_more or loop.stopping.is_set()):
                self.news.wait(_IDLE_S)
        self._destination.close()

    def _carry_page(self) -> bool:
        """Returns whether more is waiting."""
        with read_file(self._store_path) as tables:
            position = tables.journal.position()
            if position.epoch != self._epoch:  # a restore: its numbers go on from where it began
                self._epoch, self.seq = position.epoch, min(self.seq, position.epoch_seq)
            messages = tables.journal.since(self.seq, _PAGE)["events"]
        before, deadline_s = self.seq, time.monotonic() + _PAGE_S
        try:
            # With no messages, the rest have been erased.
            for seq in self._destination.deliver(messages) if messages else [max(position.seq, self.seq)]:
                self.seq = seq
                if time.monotonic() > deadline_s:
                    break
        finally:
            if self.seq != before:
                self._saved.write({"epoch": self._epoch, "seq": self.seq})
        return self.seq < position.seq
