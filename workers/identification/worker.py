"""The identification worker: sockets round the core."""

import time
from functools import partial
from typing import NamedTuple

import cv2
import zmq

from gaitid.workers.bus import loop
from gaitid.workers.bus.messages import Observation, SourceEnd
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import QUEUE_FEATURES, Inbox, Publisher, QuestionInbox, RequestInbox
from gaitid.workers.identification.core import Core
from gaitid.workers.identification.settings import Settings

HEARTBEAT_S = 1.0
_SILENT_CAMERA_S = 3.0
_BUSY_POLL_MS = 5


class Links(NamedTuple):
    features: Link
    requests: Link
    questions: Link
    events: list[Link]
    catch_up: list[Link]


class IdentificationWorker(loop.Worker):
    def __init__(self, settings: Settings, links: Links) -> None:
        cv2.setNumThreads(1)
        self.core = Core(settings, Publisher(links.events).publish)
        self.core.start_watching()
        self._features = Inbox(links.features, Observation, QUEUE_FEATURES)
        self._requests = RequestInbox(links.requests)
        self._private_questions = QuestionInbox(links.questions)
        self._questions = [self._private_questions, *map(QuestionInbox, links.catch_up)]
        self._poller = zmq.Poller()
        for inbox in (self._requests, *self._questions):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._heard_s: dict[str, float] = {}  # by camera
        self._beat_s = 0.0

    def adopt(self, settings: Settings) -> None:
        self.core.configure(settings)
        self.core.beat()

    def step(self) -> None:
        # Features that are left unread hold vision up. It is then frames that are dropped, and they are counted.
        self._poller.register(self._features.socket, 0 if self.core.announcer.is_full else zmq.POLLIN)
        ready = dict(self._poller.poll(_BUSY_POLL_MS if self.core.is_busy else int(1000 * loop.TICK_S)))
        if self._features.socket in ready:
            messages = list(self._features.waiting())
            self._heard_s |= {message.camera: time.monotonic() for message in messages}
            self.core.observe(messages)
        for inbox in self._questions:
            for question in inbox.waiting() if inbox.socket in ready else ():
                inbox.reply(self.core.answer(question, is_private=inbox is self._private_questions))
        if self._requests.socket in ready and (request := self._requests.take(wait=False)):
            self.core.serve(request, partial(self._requests.reply, self._requests.sender))
        self.core.poll()

    def tick(self) -> None:
        now_s = time.monotonic()
        for camera, heard_s in list(self._heard_s.items()):
            # Its vision worker is gone.
            if now_s - heard_s > _SILENT_CAMERA_S and not self._features.socket.poll(0):
                del self._heard_s[camera]
                self.core.observe([SourceEnd(camera, time.time(), final=False)])
        if now_s - self._beat_s >= HEARTBEAT_S - loop.TICK_S / 2:
            self._beat_s = now_s
            self.core.beat()

    def close(self) -> None:
        deadline_s = time.monotonic() + 1.0  # other hosts' workers may go on sending
        while time.monotonic() < deadline_s and (self._features.socket.poll(50) or self.core.is_busy):
            self.step()
        self.core.close()
