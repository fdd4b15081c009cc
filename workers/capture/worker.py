"""Capture workers: one for each live camera, and one for any number of recordings."""

import heapq
import itertools
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from gaitid.workers.bus import loop
from gaitid.workers.bus.messages import Frame, Input, SourceEnd
from gaitid.workers.bus.security import Link
from gaitid.workers.capture.live import live_frames
from gaitid.workers.capture.recordings import exact_time
from gaitid.workers.capture.replay import check_readable, replay
from gaitid.workers.capture.sender import Sender
from gaitid.workers.capture.settings import CameraSettings, redacted
from gaitid.workers.common.errors import InputError

MAX_RETRY_S = 4.0
_PAUSE_S = 1.0
_LONGEST_WAIT_S = 45.0  # for a frame: to connect, and then for a key frame or a device's own time-outs


class LiveWorker(loop.Worker):
    """Reconnects for ever. While its camera is set aside it lets go of it, and so decodes nothing."""

    def __init__(self, name: str, settings: CameraSettings, link: Link) -> None:
        self._name, self._settings = name, settings
        self._sender = Sender(link, is_lossless=False)
        self._frames: Generator[Frame] | None = None
        self._patience, self._cause = loop.Patience(), ""
        self._failures = 0
        self._retry_at_s = 0.0

    def step(self) -> None:
        if self._sender.is_set_aside or time.monotonic() < self._retry_at_s:
            self.close()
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
        self._sender.send(frame)

    def close(self) -> None:
        if self._frames:
            self._frames.close()
            self._frames = None
            self._sender.send(SourceEnd(self._name, time.time(), final=False, cause=self._cause))


@dataclass
class _Player:
    rank: int  # of frames with one time, the camera that is first in the config goes first
    settings: CameraSettings
    sender: Sender
    messages: Iterator[Input]
    paused_s: float = 0.0  # in all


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
            if (player.settings, player.sender.link) != (cameras.get(name), links.get(name)):
                self._players.pop(name).sender.close()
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
            sender = Sender(links[name], settings.is_lossless)
            self._players[name] = _Player(
                next(self._ranks), settings, sender, _played(name, settings, start_s)
            )
            self._advance(name)

    def step(self) -> None:
        if not self._coming:
            loop.stopping.wait(loop.TICK_S)
            return
        time_s, rank, message = self._coming[0]
        player = self._players[message.camera]
        is_lossless = player.settings.is_lossless
        wait_s = 0 if is_lossless else time_s - (self._lead_s or 0) - time.monotonic()
        if wait_s > 0:
            time.sleep(min(wait_s, loop.TICK_S))
            if wait_s > loop.TICK_S:
                return
        if player.sender.is_set_aside and self._has_a_zone_to_itself(player):
            player.paused_s += _PAUSE_S
            message.time_s += _PAUSE_S
            heapq.heapreplace(self._coming, (message.time_s, rank, message))
            return
        heapq.heappop(self._coming)
        player.sender.send(message)
        self._advance(message.camera)

    def _has_a_zone_to_itself(self, player: _Player) -> bool:
        """Only then can it be paused: the recordings of one zone must stay in step."""
        return not any(
            each.settings.zone == player.settings.zone and each is not player
            for each in self._players.values()
        )

    def _advance(self, name: str) -> None:
        player = self._players[name]
        if message := next(player.messages, None):
            message.time_s += player.paused_s
            heapq.heappush(self._coming, (message.time_s, player.rank, message))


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
