"""Capture workers: one for each live camera, and one for any number of recordings."""

import heapq
import itertools
import time
from collections.abc import Generator, Iterator
from typing import NamedTuple

from workers.bus import loop
from workers.bus.messages import Frame, Input, SourceEnd
from workers.bus.security import Link
from workers.bus.sockets import Outbox
from workers.capture.live import live_frames
from workers.capture.recordings import exact_time
from workers.capture.replay import check_readable, replay
from workers.capture.settings import CameraSettings, redacted
from workers.common.errors import InputError

QUEUE_FRAMES = 16
MAX_RETRY_S = 4.0
_LONGEST_WAIT_S = 45.0  # for a frame: to connect, and then for a key frame or a device's own time-outs


class LiveWorker(loop.Worker):
    """Reconnects for ever. A frame that finds no room is dropped, which leaves a gap in `seq`."""

    def __init__(self, name: str, settings: CameraSettings, link: Link) -> None:
        self._name, self._settings = name, settings
        self._outbox = Outbox(link, QUEUE_FRAMES)
        self._frames: Generator[Frame, None, None] | None = None
        self._patience, self._cause = loop.Patience(), ""
        self._seq = itertools.count()
        self._failures = 0
        self._retry_at_s = 0.0

    def step(self) -> None:
        if time.monotonic() < self._retry_at_s:
            loop.stopping.wait(loop.TICK_S)
            return
        is_opening = self._frames is None
        self._frames = self._frames or live_frames(self._name, self._settings)
        self._patience.allow(_LONGEST_WAIT_S)
        try:
            frame = next(self._frames)
        except InputError as error:
            if str(error) != self._cause:
                self._cause, source = str(error), redacted(self._settings.source)
                loop.report("camera lost", "warning", camera=self._name, source=source, cause=self._cause)
            self._retry_at_s = time.monotonic() + min(0.25 * 2 ** min(self._failures, 10), MAX_RETRY_S)
            self._failures += 1
            self.close()
            return
        if is_opening:
            self._failures, self._cause, size = 0, "", "{}x{}".format(*frame.size_px)
            loop.report("camera opened", camera=self._name, size=size, bits=8 * frame.pixels.itemsize)
        frame.seq = next(self._seq)
        self._outbox.offer(frame)

    def close(self) -> None:
        if self._frames:
            self._frames.close()
            self._frames = None
            self._outbox.offer(SourceEnd(self._name, time.time(), final=False, cause=self._cause))


class _Player(NamedTuple):
    rank: int  # of frames with one time, the camera that is first in the config goes first
    settings: CameraSettings
    link: Link
    outbox: Outbox
    messages: Iterator[Input]


class ReplayWorker(loop.Worker):
    """Plays recordings in order of capture time: each at its own rate, or flat out without loss."""

    def __init__(self) -> None:
        self._players: dict[str, _Player] = {}
        self._coming: list[tuple[float, int, Input]] = []  # a heap of each player's next message
        self._ranks = itertools.count()
        self._lead_s: float | None = None  # of capture time over the monotonic clock

    def adopt(self, cameras: dict[str, CameraSettings], links: dict[str, Link]) -> None:
        """Recordings that have not changed play on."""
        for name, player in list(self._players.items()):
            if (player.settings, player.link) != (cameras.get(name), links.get(name)):
                self._players.pop(name).outbox.socket.close(0)
        self._coming = sorted(each for each in self._coming if each[2].camera in self._players)
        new = {name: settings for name, settings in cameras.items() if name not in self._players}
        check_readable(new)
        self._lead_s = self._lead_s or time.time() - time.monotonic()
        # A replay that runs flat out is ahead of the clock, and would wait for a new one to catch up.
        ahead_s = [
            time_s for time_s, _, each in self._coming if self._players[each.camera].settings.is_lossless
        ]
        start_s = exact_time(min(ahead_s, default=time.monotonic() + self._lead_s))
        for name, settings in new.items():
            outbox = Outbox(links[name], QUEUE_FRAMES)
            self._players[name] = _Player(
                next(self._ranks), settings, links[name], outbox, _played(name, settings, start_s)
            )
            self._advance(name)

    def step(self) -> None:
        if not self._coming:
            loop.stopping.wait(loop.TICK_S)
            return
        time_s, _, message = self._coming[0]
        player = self._players[message.camera]
        is_lossless = player.settings.is_lossless
        wait_s = 0 if is_lossless else time_s - (self._lead_s or 0) - time.monotonic()
        if wait_s > 0:
            time.sleep(min(wait_s, loop.TICK_S))
            if wait_s > loop.TICK_S:
                return
        heapq.heappop(self._coming)
        (player.outbox.send if is_lossless or isinstance(message, SourceEnd) else player.outbox.offer)(
            message
        )
        self._advance(message.camera)

    def _advance(self, name: str) -> None:
        if message := next(self._players[name].messages, None):
            heapq.heappush(self._coming, (message.time_s, self._players[name].rank, message))


def _played(name: str, settings: CameraSettings, start_s: float) -> Iterator[Input]:
    def remark(text: str) -> None:
        loop.report("about a recording", "warning", camera=name, remark=text)

    time_s = start_s
    try:
        for message in replay(name, settings, start_s, remark):
            time_s = message.time_s
            yield message
    except InputError as error:
        loop.report("recording failed", "error", camera=name, cause=str(error))
        yield SourceEnd(name, time_s)
