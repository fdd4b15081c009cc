"""The core's alerts: shows walkers to the rules, and announces what comes of that."""

import math
import time
from collections.abc import Iterable

from gaitid.workers.bus.events import Alert
from gaitid.workers.bus.requests import Changed
from gaitid.workers.common.durations import seconds_of
from gaitid.workers.identification.alerts.alerter import Alerter
from gaitid.workers.identification.alerts.links import add_links
from gaitid.workers.identification.alerts.rules import rules_of
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.health.state import Health
from gaitid.workers.identification.settings import AlertSettings, Settings
from gaitid.workers.store.alerts import AlertQuery
from gaitid.workers.store.writer import Writer

_LOOK_INTERVAL_S = 0.25  # of capture time, between looks at the walkers in view


class Alerting:
    def __init__(self, store: Writer, health: Health) -> None:
        self._store, self._health, self._alerter = store, health, Alerter()
        self._settings, self._looked_s = AlertSettings(), -math.inf

    def configure(self, settings: Settings) -> None:
        is_first, self._settings = not self._settings.rules, settings.alerts
        rules = settings.alerts.rules
        self._health.rules = {name: each.cameras_among(settings.cameras) for name, each in rules.items()}
        self._read_people()
        if rules and is_first:
            from_s = time.time() - max(seconds_of(each.cooldown) for each in rules.values())
            with self._health.attempting("alerts"), self._store.transaction() as tables:
                recent = tables.alerts.latest(AlertQuery(from_s))
                self._alerter.recall(each for each in reversed(recent) if not each.withdrawn)

    def _read_people(self) -> None:
        """Again, as somebody's name or groups may have changed. No notice holds a name."""
        with self._health.attempting("alerts"), self._store.transaction() as tables:
            self._alerter.rules = rules_of(self._settings.rules, tables.people)
        notices = {
            f"alert {name}": f"{rule.unmatched} of its people and groups fit nobody who is enrolled"
            for name, rule in self._alerter.rules.items()
            if rule.unmatched
        }
        self._health.set_notices("alerts", notices)

    def is_time_to_look(self, time_s: float) -> bool:
        """A direction, and the end of the wait for a name, come with no event."""
        if not self._alerter.rules or abs(time_s - self._looked_s) < _LOOK_INTERVAL_S:
            return False
        self._looked_s = time_s
        return True

    def about(self, walker: Walker, has_left: bool) -> list[Alert]:
        if not (self._alerter.rules and walker.announced):
            return []
        event = walker.event("end" if has_left else "update", walker.latest_s)
        alerts = self._alerter.consider(event, walker.visitor, walker.latest_s - walker.span_s[0])
        for alert in (each for each in alerts if each.change == "raised"):
            add_links(alert, self._settings)
        return alerts

    def after(self, changed: Changed) -> list[Alert]:
        """The withdrawals that follow from a change to the store."""
        if changed.people:
            self._alerter.forget({each.person_id for each in changed.people if each.name is None})
            self._read_people()
        said = {each.track for each in changed.lessons if each.kind in ("is", "not")}
        return list(self._withdrawals(said)) if said else []

    def _withdrawals(self, tracks: set[str]) -> Iterable[Alert]:
        with self._health.attempting("alerts"), self._store.transaction() as tables:
            for alert in tables.alerts.standing_on(tracks):
                for lesson in tables.lessons.on_tracks([alert.track]):
                    if lesson.kind != "waiting":
                        yield from self._alerter.corrected(alert, lesson.person_id, lesson.kind == "is")
