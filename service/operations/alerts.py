"""Acknowledging an alert."""

from gaitid.service.config import Config
from gaitid.service.runtime.client import ask_store, reader
from gaitid.workers.bus.requests import Acknowledge
from gaitid.workers.store.alerts import StoredAlert


def acknowledge(config: Config, actor: str, id_prefix: str) -> StoredAlert:
    """Returns the alert as it is then. Only the first to acknowledge it is recorded."""
    ask_store(config, Acknowledge(actor, id_prefix))
    with reader(config.store_path) as tables:
        return tables.alerts.starting_with(id_prefix)
