"""The site as it is now: where each person was last seen, its zones, its cameras and its alerts.

It is read from the store, not added up from events, so that a removal or a correction shows in it.
It keeps its own place in the journal, so it stays current while events wait to be delivered.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from gaitid.workers.bus.events import ALERT_PREFIX
from gaitid.workers.store.alerts import AlertQuery
from gaitid.workers.store.reader import read_file
from gaitid.workers.store.tables import Tables
from gaitid.workers.store.visits import last_seen, last_walker

State = dict[str, Any]

_MAX_NEWS = 200  # after more messages than this, everything is read again


class SiteState:
    def __init__(self, store_path: Path) -> None:
        self.people: dict[str, State] = {}  # by id
        self.rules: dict[str, State] = {}
        self.health: State = {}  # the last that was heard
        self._store_path = store_path
        self._last_walkers: dict[str, tuple[str | None, float | None]] = {}  # by zone
        self._stale_people: set[str] | None = None  # None for everybody
        self._epoch, self._seq = "", 0  # how far the journal has been taken into account

    def update(self, health: State | None) -> bool:
        """Returns whether `people` may have changed."""
        self.health = health or self.health
        with read_file(self._store_path) as tables:
            self._note_news(tables)
            # Enrolments, expiries and renewals leave no message in the journal.
            if tables.people.current_uids() != self.people.keys():
                self._mark_all_stale()
            seen = last_seen(tables, uids=self._stale_people) if self._stale_people != set() else []
            zones = {camera["zone"] for camera in self._cameras().values()}
            for zone in zones - self._last_walkers.keys():
                self._last_walkers[zone] = last_walker(tables, zone)
            rules = self.health.get("alerts", {})
            self.rules = {name: _state_of_rule(tables, name) | own for name, own in rules.items()}
        fresh = {
            each.person_id: {"person": each.person, "zone": each.zone, "time": _iso(each.time_s)}
            for each in seen
        }
        is_whole, self._stale_people = self._stale_people is None, set()
        self.people = fresh if is_whole else self.people | fresh
        return is_whole or bool(fresh)

    def zones(self) -> dict[str, State]:
        """A zone whose cameras are all blind is not known to be empty."""
        zones = {}
        for zone in dict.fromkeys(camera["zone"] for camera in self._cameras().values()):
            counts = [
                each["walkers"]
                for each in self._cameras().values()
                if each["zone"] == zone and each["state"] == "ok"
            ]
            name, time_s = self._last_walkers[zone]
            zones[zone] = {"walkers": max(counts, default=None), "last_walker": name, "time": _iso(time_s)}
        return zones

    def cameras(self) -> dict[str, State]:
        return {
            name: {
                "zone": camera["zone"],
                "state": camera["state"],
                "problem": self.health["problems"].get(f"camera {name}"),
            }
            for name, camera in self._cameras().items()
        }

    def summary(self) -> State:
        return {field: self.health[field] for field in ("state", "problems", "notices", "people")}

    def _note_news(self, tables: Tables) -> None:
        """Marks as stale whatever the journal's new messages bear on."""
        position = tables.journal.position()
        if position.epoch != self._epoch or position.seq - self._seq > _MAX_NEWS:
            self._mark_all_stale()
        else:
            for topic, body in tables.journal.since(self._seq, _MAX_NEWS)["events"]:
                if topic.startswith(ALERT_PREFIX):
                    continue
                if not topic.startswith("identity."):
                    self._mark_all_stale()
                elif body["phase"] == "end":
                    self._last_walkers.pop(body["zone"], None)
                    if body["person_id"] and self._stale_people is not None:
                        self._stale_people.add(body["person_id"])
        self._epoch, self._seq = position.epoch, position.seq

    def _mark_all_stale(self) -> None:
        self._stale_people, self._last_walkers = None, {}

    def _cameras(self) -> dict[str, State]:
        return self.health.get("cameras", {})


def _state_of_rule(tables: Tables, rule: str) -> State:
    """How many of its alerts are open, and the latest, unless that was withdrawn."""
    standing = [each for each in tables.alerts.latest(AlertQuery(rule=rule, count=1)) if not each.withdrawn]
    latest = asdict(standing[0]) if standing else {}
    people = tables.people.with_uids(filter(None, [latest.get("person_id")]))
    return {field: latest.get(field) for field in ("id", "zone", "console_url", "recorder_url")} | {
        "open": tables.alerts.count_open(rule),
        "time": _iso(latest.get("time")),
        "person": next((each.name for each in people if not each.has_expired), None),
    }


def _iso(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")
