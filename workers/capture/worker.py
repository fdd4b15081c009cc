"""Capture workers: one for each live camera, and one for any number of recordings."""

import heapq
import itertools
import time
from collections.abc import Generator, Iterator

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

    def tick(self) -> None:
        pass

    def close(self) -> None:
        if self._frames:
            self._frames.close()
            self._frames = None
            self._outbox.offer(SourceEnd(self._name, time.time(), final=False, cause=self._cause))


class ReplayWorker(loop.Worker):
    """Plays recordings in order of capture time: each at its own rate, or flat out without loss."""

    def __init__(self, cameras: dict[str, CameraSettings], links: dict[str, Link]) -> None:
        check_readable(cameras)
        self._cameras = cameras
        self._outboxes = {name: Outbox(links[name], QUEUE_FRAMES) for name in cameras}
        self._start_s, self._started_s = exact_time(time.time()), time.monotonic()
        self._messages = heapq.merge(*map(self._play, cameras), key=lambda message: message.time_s)
        self._next = next(self._messages, None)

    def step(self) -> None:
        message = self._next
        if message is None:
            loop.stopping.wait(loop.TICK_S)
            return
        lossless = self._cameras[message.camera].is_lossless
        wait_s = 0 if lossless else (message.time_s - self._start_s) - (time.monotonic() - self._started_s)
        if wait_s > 0:
            time.sleep(min(wait_s, loop.TICK_S))
            if wait_s > loop.TICK_S:
                return
        outbox = self._outboxes[message.camera]
        (outbox.send if lossless or isinstance(message, SourceEnd) else outbox.offer)(message)
        self._next = next(self._messages, None)

    def tick(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _play(self, name: str) -> Iterator[Input]:
        def remark(text: str) -> None:
            loop.report("about a recording", "warning", camera=name, remark=text)

        time_s = self._start_s
        try:
            for message in replay(name, self._cameras[name], self._start_s, remark):
                time_s = message.time_s
                yield message
        except InputError as error:
            loop.report("recording failed", "error", camera=name, cause=str(error))
            yield SourceEnd(name, time_s)
