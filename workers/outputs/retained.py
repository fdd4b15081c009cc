"""Keeps a broker's retained topics as they are wanted. One that it refuses holds back no other."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gaitid.workers.outputs.broker import Broker, Publication
from gaitid.workers.outputs.destination import Backoff, Saved

_CLEARING = ""  # the payload that makes a broker drop a retained topic
_MAX_RETRIED = 100  # at a time, so that thousands of refused topics do not delay events


class Refusal(NamedTuple):
    reason: str
    was_clearing: bool


class RetainedTopics:
    """For one connection, at whose start nothing is known of the topics but their names."""

    def __init__(self, store_path: Path) -> None:
        self._saved = Saved(store_path, "mqtt-retained")
        # What the broker may hold of ours, by topic; None where the payload is not known.
        self._held: dict[str, str | None] = dict.fromkeys(self._saved.read() or [])
        self._refused: dict[str, Refusal] = {}  # by topic, the least recently tried first
        self._backoff = Backoff()

    def update(self, broker: Broker, wanted: dict[str, str], may_clear: bool) -> None:
        """Publishes what has changed and, if it may, clears the topics that are no longer wanted."""
        stale = {topic: _CLEARING for topic in self._held if topic not in wanted and may_clear}
        changed = {topic: payload for topic, payload in wanted.items() if self._held.get(topic) != payload}
        changes = stale | changed
        self._refused = {
            topic: refusal
            for topic, refusal in self._refused.items()
            if topic in changes and refusal.was_clearing == (topic in stale)
        }
        if not self._refused:
            self._backoff.reset()
        retried = set(islice(self._refused, _MAX_RETRIED)) if self._backoff.is_due() else set()
        waiting = self._refused.keys() - retried
        self._publish(broker, {topic: payload for topic, payload in changes.items() if topic not in waiting})
        if retried - self._refused.keys():  # the broker has relented, so the rest are soon tried too
            self._backoff.reset()
        elif retried:
            self._backoff.postpone()

    def send_again(self, topic: str) -> None:
        """At the next update, though its payload has not changed."""
        if topic in self._held:
            self._held[topic] = None

    def send_all_again(self) -> None:
        self._held = dict.fromkeys(self._held)

    def problem(self) -> str | None:
        if not self._refused:
            return None
        topic, others = min(self._refused), len(self._refused) - 1
        topics = f"{topic} and {others} more" if others else topic
        return f"the broker refused {topics}: {self._refused[topic].reason}"

    def _publish(self, broker: Broker, payloads: dict[str, str]) -> None:
        """A topic is saved before it is published, so that whatever happens it can be cleared later."""
        if not payloads:
            return
        saved_topics = self._held | payloads
        if saved_topics.keys() != self._held.keys():
            self._saved.write(list(saved_topics))
        reasons = broker.publish(Publication(*each, is_retained=True) for each in payloads.items())
        for (topic, payload), reason in zip(payloads.items(), reasons, strict=True):
            self._refused.pop(topic, None)
            if reason:
                self._refused[topic] = Refusal(reason, was_clearing=payload == _CLEARING)
            elif payload == _CLEARING:
                del self._held[topic]
            else:
                self._held[topic] = payload
        if saved_topics.keys() != self._held.keys():
            self._saved.write(list(self._held))
