"""The link from capture to vision. Frames go one way, and the pace at which they are wanted goes the other."""

import time
from contextlib import suppress
from typing import Any

import msgspec
import zmq

from gaitid.workers.bus.messages import Input, Pace
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import Inbox, Outbox

_QUEUE_SENT, _QUEUE_TAKEN = 16, 8
_PACE_HOLDS_S = 3.0  # unless it is repeated, so that a new vision worker gets every frame
_EVENTS, _POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)


class FrameOutbox(Outbox):
    """For one camera."""

    def __init__(self, link: Link) -> None:
        super().__init__(link, _QUEUE_SENT, zmq.DEALER)
        self._interval_s = self._heard_s = 0.0

    def wanted_interval_s(self) -> float:
        while self.socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            self._interval_s = msgspec.msgpack.decode(self.socket.recv(), type=Pace).interval_s
            self._heard_s = time.monotonic()
        return self._interval_s if time.monotonic() - self._heard_s < _PACE_HOLDS_S else 0.0


class FrameInbox(Inbox):
    def __init__(self, link: Link) -> None:
        super().__init__(link, Input, _QUEUE_TAKEN, zmq.ROUTER)
        self.sender = b""  # of the message taken last

    def ask(self, sender: bytes, interval_s: float) -> None:
        with suppress(zmq.Again):
            self.socket.send_multipart([sender, msgspec.msgpack.encode(Pace(interval_s))], zmq.DONTWAIT)

    def _decode(self, parts: list[zmq.Frame]) -> Any:
        self.sender = parts[0].bytes
        return super()._decode(parts[1:])
