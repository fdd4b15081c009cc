"""Reading a running service's events, with gaps filled from its journal."""

from collections.abc import Iterator
from typing import Any

import msgpack
import zmq

from service.config import Config
from service.layout import subscriber_links
from workers.bus.endpoints import exchange, open_socket
from workers.bus.security import Link


def ask(link: Link, question: dict[str, Any], timeout_s: float = 2.0) -> dict[str, Any] | None:
    reply = exchange(link, [msgpack.packb(question)], timeout_s)
    return msgpack.unpackb(reply[0]) if reply else None


class Subscriber:
    def __init__(self, config: Config, since: int | None = None, key: str = "") -> None:
        """With no `since`, it begins at whatever it first hears."""
        events, self._catch_up = subscriber_links(config, f"subscribers/{key}")
        self._seq, self._epoch = since, None
        self.socket = open_socket(zmq.SUB, events, bind=False, queue_length=10_000)
        self.socket.linger = 0
        self.socket.subscribe("")

    def messages(self, timeout_s: float) -> Iterator[tuple[str, dict[str, Any]]]:
        """Topics and messages in order, each once, until none has come for this long."""
        while self.socket.poll(int(1000 * timeout_s)):
            topic, body = self.socket.recv_multipart()
            message, is_heartbeat = msgpack.unpackb(body), topic == b"health"
            before = message["seq"] - (not is_heartbeat)
            if self._seq is None or self._epoch not in (None, message["epoch"]):
                self._seq = before
            self._epoch = message["epoch"]
            while (
                self._seq < before
                and (page := ask(self._catch_up, {"since": self._seq}))
                and "events" in page
            ):
                missed = [(each, event) for each, event in page["events"] if event["seq"] <= before]
                # There are none if they are past their retention.
                self._seq = missed[-1][1]["seq"] if missed else before
                yield from missed
            if is_heartbeat or self._seq == before:
                self._seq = self._seq if is_heartbeat else message["seq"]
                yield topic.decode(), message
