"""Reading a running service's events."""

from collections.abc import Iterator
from typing import Any

import msgpack
import zmq

from workers.bus.sockets import open_socket


class Subscriber:
    def __init__(self, endpoint: str, zone: str | None = None) -> None:
        self._zone = zone
        self.socket = open_socket(zmq.SUB, endpoint, bind=False, queue_length=10_000)
        self.socket.linger = 0
        self.socket.subscribe(f"identity.{zone or ''}")

    def events(self, timeout_s: float) -> Iterator[dict[str, Any]]:
        """Until none has come for this long."""
        while self.socket.poll(int(1000 * timeout_s)):
            event = msgpack.unpackb(self.socket.recv_multipart()[1])
            if self._zone in (None, event["zone"]):  # a subscription is only a prefix
                yield event
