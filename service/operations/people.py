"""Removing people and their walks, and finding the copies that still hold them."""

from pathlib import Path
from typing import NamedTuple

from gaitid.service.config import Config
from gaitid.service.runtime.client import ask_store, reader
from gaitid.workers.bus.requests import Changed, Remove
from gaitid.workers.store.files import copies_holding


class Removal(NamedTuple):
    removed_person: bool  # and not only one of their walks
    is_wiped: bool  # or else their bytes stay in the file for now
    copies: list[Path]  # of the store, that still hold them


def person_id_of(config: Config, name: str) -> str:
    with reader(config.store_path) as tables:
        return tables.people.named(name).uid


def remove(config: Config, request: Remove) -> Removal:
    changed: Changed = ask_store(config, request)
    folders = [Path(config.backups.folder)] if config.backups else []
    copies = list(copies_holding(config.store_path, changed.erased_ids, folders))
    return Removal(changed.people[0].name is None, changed.is_wiped, copies)
