"""The alerts that rules have raised."""

from typing import Annotated

from flask import abort
from msgspec import Meta, Struct

from gaitid.service.console.routes import Call, Number, Period, Routes
from gaitid.service.operations.alerts import acknowledge
from gaitid.service.runtime.client import reader
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.alerts import AlertQuery, Alerts, State, StoredAlert

routes = Routes()


class AlertFilter(Period, kw_only=True):
    rule: str | None = None
    state: State | None = None
    before: Number | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class AlertPage(Struct):
    alerts: list[StoredAlert]
    before: int | None  # for the next page, if there is one


@routes.add("GET", "/alerts")
def alerts(call: Call, query: AlertFilter) -> AlertPage:
    """Alerts, the latest first. Pass the answer's `before` for the next page."""
    wanted = AlertQuery(*query.bounds_s, query.rule, query.state, query.before, query.limit + 1)
    with reader(call.config.store_path) as tables:
        found = tables.alerts.latest(wanted)
    page = found[: query.limit]
    return AlertPage(page, page[-1].seq if len(found) > query.limit else None)


@routes.add("GET", "/alerts/{alert_id}")
def alert(call: Call, alert_id: str) -> StoredAlert:
    """One alert, with its snapshot for as long as review keeps that."""
    with reader(call.config.store_path) as tables:
        found = _found(tables.alerts, alert_id)
        found.snapshot = tables.alerts.snapshot_of(found.id)
    return found


@routes.add("POST", "/alerts/{alert_id}/ack")
def acknowledge_alert(call: Call, alert_id: str) -> StoredAlert:
    """Say that somebody has seen to it. A second time changes nothing."""
    with reader(call.config.store_path) as tables:
        found = _found(tables.alerts, alert_id)
    return acknowledge(call.config, call.actor, found.id)


def _found(stored: Alerts, alert_id: str) -> StoredAlert:
    try:
        return stored.starting_with(alert_id)
    except InputError as error:
        abort(404, str(error))
