"""Renaming, renewing and removing people."""

from pathlib import Path
from typing import Any, NamedTuple

from service.config import Config
from service.runtime.client import REPLY_TIMEOUT_S, reader, writer
from workers.bus.requests import Changed, Remove, Rename, Renew, Request, StoreChange, Teach
from workers.store.files import copies_holding


class Removal(NamedTuple):
    removed_person: bool  # and not only one of their walks
    is_wiped: bool  # or else their bytes stay in the file for now
    copies: list[Path]  # of the store, that still hold them


def rename(config: Config, actor: str, name: str, new_name: str) -> None:
    change(config, Rename(actor, name, new_name))


def renew(config: Config, actor: str, name: str, expires_s: float | None) -> None:
    change(config, Renew(actor, name, expires_s))


def remove(
    config: Config, actor: str, name: str, walk: int | None = None, keeps_people: bool = False
) -> Removal:
    changed = change(config, Remove(actor, name, walk, keeps_people))
    folders = [Path(config.backups.folder)] if config.backups else []
    copies = list(copies_holding(config.store_path, changed.erased_ids, folders))
    return Removal(changed.people[0].name is None, changed.is_wiped, copies)


def change(config: Config, request: StoreChange | Teach) -> Changed:
    changed: Changed = ask_store(config, request)
    return changed


def ask_store(config: Config, request: Request, timeout_s: float = REPLY_TIMEOUT_S) -> Any:
    """One that exists: a mistyped path must not leave a new one behind."""
    with reader(config.store_path):
        pass
    with writer(config, timeout_s=timeout_s) as ask:
        return ask(request)
