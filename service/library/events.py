"""A running service's events, for a program."""

from collections.abc import Collection, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Literal, overload

import msgspec

from gaitid.service.config import Config, load_config
from gaitid.service.runtime.layout import links_for
from gaitid.workers.bus.events import Alert, Correction, GalleryNotice, IdentityEvent, Published
from gaitid.workers.bus.security import EventLinks
from gaitid.workers.bus.subscriber import Subscriber, ask
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.database import is_new
from gaitid.workers.store.reader import read_file

Topic = Literal["identity", "alert", "lesson", "gallery"]
StrPath = str | PathLike[str]

_TYPES: dict[str, type[Published]] = {
    "identity": IdentityEvent,
    "alert": Alert,
    "lesson": Correction,
    "gallery": GalleryNotice,
}
_WALKERS: tuple[Topic] = ("identity",)
_QUIET_S = 1.0


@overload
def subscribe(
    config: StrPath | None = None, *, since: int | None = None, key: str = ""
) -> Iterator[IdentityEvent]: ...
@overload
def subscribe(
    config: StrPath | None = None, *, since: int | None = None, key: str = "", topics: Collection[Topic]
) -> Iterator[Published]: ...
def subscribe(
    config: StrPath | None = None,
    *,
    since: int | None = None,
    key: str = "",
    topics: Collection[Topic] = _WALKERS,
) -> Iterator[Published]:
    """Every event from now on, or from after the `seq` that `since` gives, in order and once each, for ever.

    It waits for a service that is not running, and catches up from the journal on whatever it has missed.
    `key` names the subscriber's key, where events need one.
    """
    if isinstance(topics, str) or not set(topics) <= _TYPES.keys():
        raise InputError(f"topics takes a list of: {', '.join(_TYPES)}")
    settings = load_config(Path(config) if config else None)
    links = links_for(settings, key)
    return _events(Subscriber(links, _latest_seq(settings, links) if since is None else since), topics)


def _events(subscriber: Subscriber, topics: Collection[str]) -> Iterator[Published]:
    with closing(subscriber.socket):
        while True:
            for topic, message in subscriber.messages(_QUIET_S):
                if (kind := topic.partition(".")[0]) in topics:
                    yield msgspec.convert(message, _TYPES[kind])


def _latest_seq(config: Config, links: EventLinks) -> int | None:
    """A service that starts later publishes its first events before anybody can have connected."""
    if health := ask(links.catch_up, {}, _QUIET_S):
        return int(health["seq"])
    try:
        if not is_new(config.store_path):
            with read_file(config.store_path) as tables:
                return tables.journal.position().seq
    except InputError, OSError:
        return None
    return None if links.events.keys else 0
