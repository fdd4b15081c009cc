"""Sends one camera's frames, no more often than vision looks at them. Moving a frame costs more than an idle look."""

import itertools
import math

from gaitid.workers.bus.frames import FrameOutbox
from gaitid.workers.bus.messages import Frame, Input, SourceEnd
from gaitid.workers.bus.security import Link

_SAMPLED_ROWS = 16  # one in so many shows whether a picture is new
_REPEAT_INTERVAL_S = 0.2  # an unchanging picture is still sent, so that a frozen camera is noticed


class Sender:
    def __init__(self, link: Link, is_lossless: bool) -> None:
        self.link, self._outbox, self._is_lossless = link, FrameOutbox(link), is_lossless
        self._seq = itertools.count()
        self._sent_s, self._spared = -math.inf, 0
        self._last_sample = self._sent_sample = b""

    @property
    def is_set_aside(self) -> bool:
        return math.isinf(self._outbox.wanted_interval_s())

    def send(self, message: Input) -> None:
        """Unless it is lossless, a frame that finds no room is dropped, which leaves a gap in `seq`."""
        if isinstance(message, Frame) and not self._is_lossless and not self._is_wanted(message):
            return
        if not isinstance(message, SourceEnd):
            message.seq = next(self._seq)
        must_arrive = self._is_lossless or (isinstance(message, SourceEnd) and message.final)
        (self._outbox.send if must_arrive else self._outbox.offer)(message)

    def close(self) -> None:
        self._outbox.socket.close(0)

    def _is_wanted(self, frame: Frame) -> bool:
        interval_s, sample = self._outbox.wanted_interval_s(), frame.pixels[..., ::_SAMPLED_ROWS, :].tobytes()
        is_new, self._last_sample = sample != self._last_sample, sample
        if interval_s and sample == self._sent_sample:
            interval_s = max(interval_s, _REPEAT_INTERVAL_S)
        if 0 <= frame.time_s - self._sent_s < interval_s:
            self._spared += 1 if is_new else 0
            return False
        # A repeat of a picture that was spared stands in for it.
        frame.spared = self._spared if is_new else max(self._spared - 1, 0)
        self._sent_s, self._sent_sample, self._spared = frame.time_s, sample, 0
        return True
