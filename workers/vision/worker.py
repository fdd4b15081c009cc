"""The vision worker: runs the stages of its share of the cameras, and sheds whole cameras when it cannot."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2

from gaitid.workers.bus import loop
from gaitid.workers.bus.frames import FrameInbox
from gaitid.workers.bus.messages import Frame, SourceEnd
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import QUEUE_FEATURES, Outbox
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.feed import CameraFeed
from gaitid.workers.vision.live_views import ViewPublisher
from gaitid.workers.vision.shedding import Shedder
from gaitid.workers.vision.snapshots import add_snapshots

_REPORT_S = 1.0


class Links(NamedTuple):
    frames: Link
    features: Link
    views: Link


class VisionWorker(loop.Worker):
    def __init__(self, links: Links, state_dir: Path) -> None:
        cv2.setNumThreads(1)
        self._state_dir, self._takes_snapshots = state_dir, False
        self._feeds: dict[str, CameraFeed] = {}
        self._views, self._shedder = ViewPublisher(links.views), Shedder([])
        self._inbox = FrameInbox(links.frames)
        self._outbox = Outbox(links.features, QUEUE_FEATURES)
        self._paces: dict[
            str, tuple[bytes, float]
        ] = {}  # by camera: who sends it, and what they were last asked
        self._reported_s, self._idle_s = time.monotonic(), 0.0

    def adopt(self, cameras: dict[str, CameraSettings], takes_snapshots: bool) -> None:
        """Cameras that have not changed keep their scenes and their tracks."""
        kept = {name: feed for name, feed in self._feeds.items() if feed.settings == cameras.get(name)}
        self._end([feed for name, feed in self._feeds.items() if name not in kept])
        self._feeds = {
            name: kept.get(name) or CameraFeed(name, each, self._state_dir) for name, each in cameras.items()
        }
        self._shedder, self._takes_snapshots = Shedder(list(self._feeds.values())), takes_snapshots

    def step(self) -> None:
        message = self._inbox.take(wait=False)
        if message is None:  # only this is idleness: taking a frame that is already there is work
            waiting_s = time.monotonic()
            message = self._inbox.take()
            self._idle_s += time.monotonic() - waiting_s
        if message and (feed := self._feeds.get(message.camera)):
            results = feed.take(message)
            self._ask(feed, self._inbox.sender)
            if results and self._takes_snapshots and isinstance(message, Frame):
                add_snapshots(message, results)
            for result in results:
                self._outbox.send(result)

    def tick(self) -> None:
        self._views.follow_subscriptions(self._feeds)
        elapsed_s = time.monotonic() - self._reported_s
        if elapsed_s < _REPORT_S - loop.TICK_S / 2:
            return
        self._shedder.balance(1 - self._idle_s / elapsed_s)
        self._reported_s, self._idle_s = time.monotonic(), 0.0
        for feed in self._feeds.values():
            if feed.name in self._paces:
                self._ask(feed, self._paces.pop(feed.name)[0])
            for message in feed.report(elapsed_s):
                self._outbox.send(message)

    def close(self) -> None:
        self._end(self._feeds.values())

    def _ask(self, feed: CameraFeed, sender: bytes) -> None:
        pace = sender, feed.wanted_interval_s
        if pace != self._paces.get(feed.name):
            self._paces[feed.name] = pace
            self._inbox.ask(*pace)

    def _end(self, feeds: Iterable[CameraFeed]) -> None:
        for feed in feeds:
            for message in feed.take(SourceEnd(feed.name, time.time(), final=False)):
                self._outbox.send(message)
