"""The sockets between workers. PUSH and PULL, since PUB drops silently and loses what precedes a subscription."""

from collections.abc import Iterator
from typing import Any

import msgspec
import zmq

from workers.bus import loop
from workers.bus.codec import Decoder, MalformedMessage, encode
from workers.bus.messages import IdentityEvent, Message
from workers.bus.requests import Refused, Reply, Request
from workers.errors import InputError

MAX_PART_BYTES = 64 << 20
_LINGER_MS = 1500
_BATCH = 64


def open_socket(kind: int, endpoint: str, bind: bool, queue_length: int = 1000) -> zmq.Socket:
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.hwm, socket.tcp_keepalive = _LINGER_MS, queue_length, 1
    if not bind:
        socket.connect(endpoint)
        return socket
    socket.maxmsgsize = MAX_PART_BYTES  # only here: a connecting socket would never reconnect after one
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        socket.close(0)
        raise InputError(f"cannot listen on {endpoint}: {error.strerror}") from error
    return socket


class Outbox:
    def __init__(self, endpoint: str, queue_length: int) -> None:
        self.socket = open_socket(zmq.PUSH, endpoint, False, queue_length)

    def offer(self, message: Message) -> bool:
        """Send if there is room."""
        try:
            self.socket.send_multipart(encode(message), zmq.DONTWAIT)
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
    def __init__(self, endpoint: str, expected: Any, queue_length: int = 1000, kind: int = zmq.PULL) -> None:
        self.socket = open_socket(kind, endpoint, True, queue_length)
        self.malformed = 0
        self._decoder = Decoder(expected)

    def waiting(self) -> Iterator[Any]:
        """The messages that have arrived, up to a batch."""
        for _ in range(_BATCH):
            try:
                yield self._decoder.decode(self.socket.recv_multipart(zmq.DONTWAIT))
            except zmq.Again:
                return
            except MalformedMessage as error:
                self._refuse(str(error))

    def _refuse(self, cause: str) -> None:
        self.malformed += 1
        if self.malformed.bit_count() == 1:  # ever more rarely, so that a flood cannot fill the log
            loop.report("malformed message", "warning", cause=cause, count=self.malformed)


class RequestInbox(Inbox):
    """Every request that `waiting` yields needs a `reply` before the next."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(endpoint, Request, kind=zmq.REP)

    def reply(self, reply: Reply) -> None:
        self.socket.send_multipart(encode(reply))

    def _refuse(self, cause: str) -> None:
        super()._refuse(cause)
        self.reply(Refused(f"malformed request: {cause}"))


def ask(endpoint: str, request: Request, timeout_s: float) -> Any:
    """The reply, or None if none came in time."""
    with open_socket(zmq.REQ, endpoint, False) as socket:
        socket.linger = 0
        socket.send_multipart(encode(request))
        return Decoder(Reply).decode(socket.recv_multipart()) if socket.poll(int(1000 * timeout_s)) else None


def topic_of(event: IdentityEvent) -> str:
    return f"identity.{event.zone}"


class Publisher:
    def __init__(self, endpoint: str) -> None:
        self.socket = open_socket(zmq.PUB, endpoint, True, queue_length=10_000)

    def publish(self, topic: str, body: msgspec.Struct) -> None:
        self.socket.send_multipart([topic.encode(), msgspec.msgpack.encode(body)])
