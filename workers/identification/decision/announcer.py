"""Journals events, then publishes and logs them. Those that the store cannot take wait in memory, in order."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from gaitid.workers.bus import loop
from gaitid.workers.bus.events import Alert, IdentityEvent, Published, topic_of
from gaitid.workers.identification.health.state import Health
from gaitid.workers.store.writer import Writer

MAX_WAITING_EVENTS = 200_000
_BATCH = 2000  # so that a long backlog does not hold up the cameras, nor cost much each time that it fails

Publish = Callable[[str, Any], None]  # a topic, and a body


class Announcer:
    def __init__(self, store: Writer, publish: Publish, health: Health, with_candidates: bool) -> None:
        self._store, self._publish, self._health = store, publish, health
        self._with_candidates = with_candidates
        self.waiting: deque[IdentityEvent | Alert] = deque()

    @property
    def is_full(self) -> bool:
        """Then no more walkers may be judged, as no event is ever dropped."""
        return len(self.waiting) >= MAX_WAITING_EVENTS

    def announce(self, events: Iterable[IdentityEvent | Alert]) -> None:
        """While there is a backlog, only `flush` tries the store."""
        has_backlog = bool(self.waiting)
        for event in events:
            if isinstance(event, IdentityEvent) and not self._with_candidates:
                event.candidates = []
            self.waiting.append(event)
        if not has_backlog:
            self.flush()

    def flush(self) -> None:
        while self.waiting:
            batch = [self.waiting[index] for index in range(min(len(self.waiting), _BATCH))]
            with self._health.attempting("journal") as attempt:
                published = self._store.record(batch)
            if attempt.has_failed:
                return
            for _ in batch:
                self.waiting.popleft()
            self.publish(published)
            loop.beat()

    def publish(self, messages: Iterable[Published]) -> None:
        """Those that are in the journal already."""
        for message in messages:
            self._publish(topic_of(message), message)
            if isinstance(message, IdentityEvent):
                self._health.count(message)
                _log(message)
            elif isinstance(message, Alert):
                _log_alert(message)


def _log(event: IdentityEvent) -> None:
    if event.phase != "new":
        loop.report(
            "walker left" if event.phase == "end" else "walker",
            verdict=event.verdict,
            person=event.person,
            # Erasure takes the score out of a person's lines, so strangers' lines must have none either.
            score=event.score if event.person else None,
            reason=event.reason,
            zone=event.zone,
            track=event.track,
        )


def _log_alert(alert: Alert) -> None:
    """The name follows the verdict, as in a walker's line, which is how erasure finds it."""
    level = "warning" if alert.change == "raised" else "info"
    who = {"verdict": alert.verdict, "person": alert.person}
    loop.report(f"alert {alert.change}", level, **who, rule=alert.rule, zone=alert.zone, id=alert.id)
