"""What the routes share: the running service as the console's process reaches it."""

import threading
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

import zmq
from msgspec.structs import replace

from gaitid.service.console.enrolments import Enrolments
from gaitid.service.console.tokens import Tokens
from gaitid.service.runtime.layout import Job
from gaitid.workers.bus.messages import view_topic
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.socket_files import reachable
from gaitid.workers.bus.subscriber import ask
from gaitid.workers.common.errors import NoAnswer

if TYPE_CHECKING:
    from gaitid.workers.matching.templater import Templater

MAX_STREAMS = 8
_WATCHED_S = 3.0
_FRESH_S = 2.0
_QUEUE_VIEWS = 4


class Views:
    """Only `latest` may be called from another thread."""

    def __init__(self) -> None:
        self._socket: zmq.Socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.RCVHWM, _QUEUE_VIEWS)
        self._links: set[Link] = set()
        self._asked_s: dict[bytes, float] = {}
        self._views: dict[bytes, tuple[bytes, float]] = {}  # of the cameras subscribed to, and when each came

    def connect(self, links: set[Link]) -> None:
        for link in links - self._links:
            self._socket.connect(reachable(link.endpoint))
        self._links |= links

    def latest(self, camera: str) -> bytes | None:
        self._asked_s[view_topic(camera)] = time.monotonic()
        body, came_s = self._views.get(view_topic(camera), (b"", 0.0))
        return body if time.monotonic() - came_s < _FRESH_S else None

    def receive(self, timeout_s: float) -> None:
        if self._socket.poll(int(1000 * timeout_s)):
            topic, body = self._socket.recv_multipart()
            if topic in self._views:
                self._views[topic] = body, time.monotonic()

    def follow_demand(self) -> None:
        for topic, asked_s in list(self._asked_s.items()):
            is_watched = time.monotonic() - asked_s < _WATCHED_S
            if is_watched and topic not in self._views:
                self._socket.subscribe(topic)
                self._views[topic] = b"", 0.0
            elif not is_watched and topic in self._views:
                del self._views[topic]
                self._socket.unsubscribe(topic)


class Site:
    """Matching is loaded only when a page needs it, so that an idle console stays small."""

    def __init__(self, job: Job) -> None:
        self.job, self.tokens, self.views = job, Tokens(job.config.store_path), Views()
        self.enrolments = Enrolments()
        self.free_streams = threading.Semaphore(MAX_STREAMS)

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        answer = ask(self.job.private("questions"), question)
        if answer is None:
            raise NoAnswer("the identification worker is not answering")
        return answer

    @cached_property
    def templater(self) -> Templater:
        from gaitid.workers.matching.templater import Templater

        return Templater(replace(self.job.config.matching, matcher="default"))
