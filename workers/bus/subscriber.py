"""Reading a running service's events, with gaps filled from its journal."""

from collections.abc import Iterator
from typing import Any

import msgpack
import zmq

from gaitid.workers.bus.endpoints import exchange, open_socket
from gaitid.workers.bus.security import EventLinks, Link

NEW_EPOCH = "epoch"  # a topic of this class's own: the journal has been replaced, as by a restore
_QUEUE_EVENTS = 10_000

Message = dict[str, Any]


def ask(link: Link, question: dict[str, Any], timeout_s: float = 2.0) -> Message | None:
    reply = exchange(link, [msgpack.packb(question)], timeout_s)
    return msgpack.unpackb(reply[0]) if reply else None


class Subscriber:
    def __init__(self, links: EventLinks, since: int | None = None) -> None:
        """With no `since`, it begins at whatever it first hears."""
        self._catch_up, self._seq = links.catch_up, since
        self._epoch: str | None = None
        self.socket = open_socket(zmq.SUB, links.events, bind=False, queue_length=_QUEUE_EVENTS)
        self.socket.linger = 0
        self.socket.subscribe("")

    def messages(self, timeout_s: float) -> Iterator[tuple[str, Message]]:
        """Topics and messages in order, each once, until none has come for this long."""
        while self.socket.poll(int(1000 * timeout_s)):
            topic, body = self.socket.recv_multipart()
            message, is_heartbeat = msgpack.unpackb(body), topic == b"health"
            before = message["seq"] if is_heartbeat else message["seq"] - 1
            if self._seq is None:
                self._seq, self._epoch = before, message["epoch"]
            if message["epoch"] != self._epoch:
                if not is_heartbeat:
                    continue  # only a heartbeat says where an epoch began; this one is caught up after it
                yield from self._enter_epoch(message, self._seq)
            yield from self._missed(before)
            if is_heartbeat:
                yield "health", message
            elif self._seq == before:
                self._seq = message["seq"]
                yield topic.decode(), message

    def _enter_epoch(self, heartbeat: Message, seq: int) -> Iterator[tuple[str, Message]]:
        began, is_first = heartbeat["epoch_seq"], self._epoch is None
        self._epoch = heartbeat["epoch"]
        if not is_first or seq > heartbeat["seq"] or 0 < seq <= began:
            self._seq = min(seq, began)
            yield NEW_EPOCH, {"epoch": self._epoch, "seq": self._seq}

    def _missed(self, until_seq: int) -> Iterator[tuple[str, Message]]:
        while self._seq is not None and self._seq < until_seq:
            page = ask(self._catch_up, {"since": self._seq})
            if not page or "events" not in page:
                return
            missed = [(topic, event) for topic, event in page["events"] if event["seq"] <= until_seq]
            # None, if they are past their retention.
            self._seq = missed[-1][1]["seq"] if missed else until_seq
            yield from missed
