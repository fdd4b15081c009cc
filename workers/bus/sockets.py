"""The sockets between workers: never PUB, which drops silently and loses what precedes a subscription."""

from collections.abc import Iterator
from typing import Any

import msgspec
import zmq

from gaitid.workers.bus import loop
from gaitid.workers.bus.codec import Decoder, MalformedMessage, encode
from gaitid.workers.bus.endpoints import open_socket
from gaitid.workers.bus.messages import Message
from gaitid.workers.bus.requests import Question, Refused, Reply, Request
from gaitid.workers.bus.security import Link

# At each end. Short, so that slow identification soon holds up vision, which then sheds cameras.
QUEUE_FEATURES = 100
_QUEUE_EVENTS = 10_000
_BATCH = 64
_MAX_QUESTION_BYTES = 1024
_DONTWAIT, _MORE = int(zmq.DONTWAIT), int(zmq.SNDMORE)  # enum arithmetic costs more than the send


class Outbox:
    def __init__(self, link: Link, queue_length: int, kind: int = zmq.PUSH) -> None:
        self.socket = open_socket(kind, link, False, queue_length)

    def offer(self, message: Message) -> bool:
        """Send if there is room."""
        *first, last = encode(message)
        try:
            for part in first:
                self.socket.send(part, _DONTWAIT | _MORE)
            self.socket.send(last, _DONTWAIT)
        except zmq.Again:
            return False
        return True

    def send(self, message: Message) -> None:
        """Wait for room, unless the worker is stopping and none comes."""
        while not self.offer(message):
            loop.beat()
            if not self.socket.poll(250, zmq.POLLOUT) and loop.stopping.is_set():
                return


class Inbox:
    def __init__(
        self, link: Link, expected: Any, queue_length: int = 1000, kind: int = zmq.PULL, **limits: int
    ) -> None:
        self.socket = open_socket(kind, link, True, queue_length, **limits)
        self.socket.rcvtimeo = int(1000 * loop.TICK_S)
        self.malformed = 0
        # A REP socket drops replies once its queue seems full, and may learn that it is not only from a poll.
        self._batch = 1 if kind == zmq.REP else _BATCH
        self._decoder = Decoder(expected)

    def waiting(self) -> Iterator[Any]:
        """The messages that have arrived, up to a batch."""
        for _ in range(self._batch):
            if (message := self.take(wait=False)) is None:
                return
            yield message

    def take(self, wait: bool = True) -> Any:
        """The next message, or None if none comes within a tick or it is malformed. This costs less than a poll."""
        try:
            parts = [self.socket.recv(0 if wait else _DONTWAIT, copy=False)]
            while parts[-1].more:
                parts.append(self.socket.recv(0, copy=False))
            return self._decode(parts)
        except zmq.Again:
            pass
        except MalformedMessage as error:
            self._refuse(str(error))
        return None

    def _decode(self, parts: list[zmq.Frame]) -> Any:
        return self._decoder.decode([part.buffer for part in parts])

    def _refuse(self, cause: str) -> None:
        self.malformed += 1
        if self.malformed.bit_count() == 1:  # ever more rarely, so that a flood cannot fill the log
            loop.report("malformed message", "warning", cause=cause, count=self.malformed)


class RequestInbox(Inbox):
    """Requests may be answered in any order, so that a slow one holds up no other."""

    def __init__(self, link: Link) -> None:
        super().__init__(link, Request, kind=zmq.ROUTER)
        self.sender = b""  # of the request taken last

    def reply(self, sender: bytes, reply: Reply) -> None:
        self.socket.send_multipart([sender, b"", *encode(reply)])

    def _decode(self, parts: list[zmq.Frame]) -> Any:
        self.sender = parts[0].bytes
        return super()._decode(parts[2:])

    def _refuse(self, cause: str) -> None:
        super()._refuse(cause)
        self.reply(self.sender, Refused(f"malformed request: {cause}"))


class QuestionInbox(Inbox):
    """For subscribers, who can only read. Each question needs a `reply` before the next is taken."""

    def __init__(self, link: Link) -> None:
        super().__init__(link, Question, 16, zmq.REP, max_part_bytes=_MAX_QUESTION_BYTES)

    def reply(self, answer: dict[str, Any]) -> None:
        self.socket.send(msgspec.msgpack.encode(answer))

    def _refuse(self, cause: str) -> None:
        super()._refuse(cause)
        self.reply({"error": cause})


class Publisher:
    def __init__(self, links: list[Link]) -> None:
        self._sockets = [
            open_socket(zmq.PUB, link, True, _QUEUE_EVENTS, _MAX_QUESTION_BYTES) for link in links
        ]

    def publish(self, topic: str, body: Any) -> None:
        parts = [topic.encode(), msgspec.msgpack.encode(body)]
        for socket in self._sockets:
            socket.send_multipart(parts)
