"""Carries the journal to one destination, in a thread of its own: in order, and each message at least once."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gaitid.workers.bus import loop
from gaitid.workers.outputs.destination import Backoff, Destination, Refused, Saved, Undelivered
from gaitid.workers.store.errors import StoreError
from gaitid.workers.store.reader import read_file

_PAGE = 200
_PAGE_S = 1.0  # then the rest is read again, as a name in it may have been erased meanwhile
_IDLE_S = 1.0
_MAX_BEHIND_S = 60.0
_BEHIND = "it has not caught up for over a minute"


class DeliveryThread(threading.Thread):
    def __init__(
        self, store_path: Path, destination: Destination, health: Callable[[], dict[str, Any] | None]
    ) -> None:
        """A new destination begins at the present."""
        super().__init__(name=destination.name, daemon=True)
        self.news = threading.Event()
        self._store_path, self._destination, self._health = store_path, destination, health
        self._saved = Saved(store_path, destination.key)
        if self._saved.read() is None:
            with read_file(store_path) as tables:
                position = tables.journal.position()
            self._saved.write({"epoch": position.epoch, "seq": position.seq})
        place = self._saved.read()
        self._epoch, self.seq = place["epoch"], int(place["seq"])
        self._failure: str | None = None  # of the last round
        self._refusal: str | None = None  # of the next message
        self._failure_backoff, self._refusal_backoff = Backoff(), Backoff()
        self._caught_up_s = time.monotonic()  # all that was in the journal then has been delivered

    @property
    def problem(self) -> str | None:
        """Read from another thread, so it also shows while this one is stuck."""
        is_behind = time.monotonic() - self._caught_up_s > _MAX_BEHIND_S
        return self._failure or (_BEHIND if is_behind else None)

    def run(self) -> None:
        is_last_round = False
        while not is_last_round:
            is_stopping = loop.stopping.is_set()
            self.news.clear()
            try:
                has_more = self._offer_page()
                state_refusal = self._destination.refresh(self._health())
            except (Undelivered, StoreError) as error:
                self._failure, is_last_round = str(error), is_stopping
                self._destination.close()
                loop.stopping.wait(self._failure_backoff.postpone())
                continue
            self._failure, is_last_round = self._refusal or state_refusal, is_stopping and not has_more
            self._failure_backoff.reset()
            if not (has_more or loop.stopping.is_set()):
                self.news.wait(_IDLE_S)
        self._destination.close()

    def _offer_page(self) -> bool:
        """Returns whether more can go at once. A refused message waits, and holds back those after it."""
        if not self._refusal_backoff.is_due():
            return False
        began_s = time.monotonic()
        try:
            has_more = self._carry_page()
        except Refused as refusal:
            self._refusal = str(refusal)
            self._refusal_backoff.postpone()
            return False
        self._refusal = None
        self._refusal_backoff.reset()
        if not has_more:
            self._caught_up_s = began_s
        return has_more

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
