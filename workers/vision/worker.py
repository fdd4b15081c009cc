"""The vision worker: runs the stages of its share of the cameras, and sheds whole cameras when it cannot."""

import time
from pathlib import Path

import cv2

from workers.bus import loop
from workers.bus.messages import Input, SourceEnd
from workers.bus.security import Link
from workers.bus.sockets import QUEUE_FEATURES, Inbox, Outbox
from workers.capture.settings import CameraSettings
from workers.vision.feed import CameraFeed
from workers.vision.live_views import ViewPublisher
from workers.vision.shedding import Shedder
from workers.vision.warm_up import warm_up

QUEUE_FRAMES = 8
_REPORT_S = 1.0


class VisionWorker(loop.Worker):
    def __init__(
        self,
        cameras: dict[str, CameraSettings],
        frames: Link,
        features: Link,
        state_dir: Path,
        views: Link | None,
    ) -> None:
        cv2.setNumThreads(1)
        self._feeds = {name: CameraFeed(name, settings, state_dir) for name, settings in cameras.items()}
        warm_up({settings.kind for settings in cameras.values()})
        self._views = ViewPublisher(views, self._feeds) if views else None
        self._inbox, self._outbox = Inbox(frames, Input, QUEUE_FRAMES), Outbox(features, QUEUE_FEATURES)
        self._reported_s, self._idle_s = time.monotonic(), 0.0
        self._shedder = Shedder(list(self._feeds.values()))

    def step(self) -> None:
        message = self._inbox.take(wait=False)
        if message is None:  # only this is idleness: taking a frame that is already there is work
            waiting_s = time.monotonic()
            message = self._inbox.take()
            self._idle_s += time.monotonic() - waiting_s
        if message and (feed := self._feeds.get(message.camera)):
            for result in feed.take(message):
                self._outbox.send(result)

    def tick(self) -> None:
        if self._views:
            self._views.follow_subscriptions()
        elapsed_s = time.monotonic() - self._reported_s
        if elapsed_s < _REPORT_S - loop.TICK_S / 2:
            return
        self._shedder.balance(1 - self._idle_s / elapsed_s)
        self._reported_s, self._idle_s = time.monotonic(), 0.0
        for feed in self._feeds.values():
            for message in feed.report(elapsed_s):
                self._outbox.send(message)

    def close(self) -> None:
        for name, feed in self._feeds.items():
            for message in feed.take(SourceEnd(name, time.time(), final=False)):
                self._outbox.send(message)
