"""Decides when a rule fires for a walker, and when its alert no longer holds."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from gaitid.workers.bus.events import Alert, IdentityEvent
from gaitid.workers.common.durations import seconds_of
from gaitid.workers.identification.alerts.rules import Rule
from gaitid.workers.identification.decision.walker import new_id
from gaitid.workers.store.audit import SERVICE

# An unnamed walker is given so long to earn a name. Most take a third of it, and an alert is due within 5 s.
NAMING_S = 4.0
_MAX_REMEMBERED = 100_000


class Alerter:
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self._latest: dict[tuple[str, str], Alert] = {}  # by rule, and by visitor or person. The oldest first
        self._of_tracks: dict[str, dict[str, Alert]] = defaultdict(dict)  # of the walkers in view, by rule

    def recall(self, alerts: Iterable[Alert]) -> None:
        """From before a restart, the oldest first."""
        for alert in alerts:
            self._remember(alert, alert.visitor, alert.person_id)

    def consider(self, event: IdentityEvent, visitor: str, in_view_s: float) -> list[Alert]:
        """`event` is a walker's present answer, whether or not it has been published."""
        has_left = event.phase == "end"
        own = self._of_tracks.pop(event.track, {})
        news = [each.changed("withdrawn", SERVICE) for each in own.values() if self._is_outdated(each, event)]
        for alert in news:
            self._release(own.pop(alert.rule))
        if event.person_id or has_left or in_view_s >= NAMING_S:
            for alert in self._raised(event, visitor, own.keys()):
                own[alert.rule] = alert
                news.append(alert)
        for alert in own.values():  # their visitor may have changed since
            self._remember(alert, visitor, event.person_id)
        if own and not has_left:
            self._of_tracks[event.track] = own
        return news

    def corrected(self, alert: Alert, person_id: str, is_them: bool) -> list[Alert]:
        """Its withdrawal, if what has been said of its walker undoes it."""
        if alert.person_id:
            is_wrong = is_them != (alert.person_id == person_id)
        else:
            is_wrong = is_them and self._spares(alert, person_id)
        if is_wrong:
            self._release(alert)
        return [alert.changed("withdrawn", SERVICE)] if is_wrong else []

    def forget(self, people: Collection[str]) -> None:
        self._latest = {key: each for key, each in self._latest.items() if each.person_id not in people}

    def _raised(self, event: IdentityEvent, visitor: str, fired: Collection[str]) -> Iterator[Alert]:
        for rule in [each for each in self.rules.values() if each.name not in fired and each.selects(event)]:
            earlier = (self._latest.get((rule.name, each or "")) for each in (visitor, event.person_id))
            since_s = min((abs(event.time - each.time) for each in earlier if each), default=math.inf)
            if since_s >= seconds_of(rule.settings.cooldown):
                yield Alert(
                    id=new_id(),
                    time=event.time,
                    rule=rule.name,
                    zone=event.zone,
                    cameras=event.cameras,
                    track=event.track,
                    visitor=visitor,
                    direction=event.direction,
                    verdict=event.verdict,
                    person_id=event.person_id,
                )

    def _is_outdated(self, alert: Alert, event: IdentityEvent) -> bool:
        """A name may lapse for a moment, so only another name, or the walker's last answer, counts against it."""
        if event.person_id == alert.person_id:
            return False
        if alert.person_id:
            return bool(event.person_id or event.phase == "end")
        return self._spares(alert, event.person_id)

    def _spares(self, alert: Alert, person_id: str | None) -> bool:
        return alert.rule in self.rules and not self.rules[alert.rule].selects_who("identified", person_id)

    def _remember(self, alert: Alert, *whom: str | None) -> None:
        for each in filter(None, whom):
            self._latest.pop((alert.rule, each), None)
            self._latest[alert.rule, each] = alert
        if len(self._latest) > _MAX_REMEMBERED:
            self._latest = dict(list(self._latest.items())[_MAX_REMEMBERED // 10 :])

    def _release(self, alert: Alert) -> None:
        """A withdrawn alert must not silence a true one."""
        self._latest = {key: each for key, each in self._latest.items() if each.id != alert.id}
