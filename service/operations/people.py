"""Renaming, renewing and removing people."""

from pathlib import Path
from typing import NamedTuple

from service.config import Config
from service.runtime.client import reader, writer
from workers.bus.requests import Changed, Remove, Rename, Renew, StoreChange
from workers.store.files import copies_holding


class Removal(NamedTuple):
    is_wiped: bool  # or else their bytes stay in the file for now
    copies: list[Path]  # of the store, that still hold them


def rename(config: Config, actor: str, name: str, new_name: str) -> None:
    change(config, Rename(actor, name, new_name))


def renew(config: Config, actor: str, name: str, expires_s: float | None) -> None:
    change(config, Renew(actor, name, expires_s))


def remove(config: Config, actor: str, name: str, walk: int | None = None) -> Removal:
    changed = change(config, Remove(actor, name, walk))
    return Removal(changed.is_wiped, list(copies_holding(config.store_path, changed.erased_ids)))


def change(config: Config, request: StoreChange) -> Changed:
    """To a store that exists: a mistyped path must not leave a new one behind."""
    with reader(config.store_path):
        pass
    with writer(config) as ask:
        changed: Changed = ask(request)
    return changed
