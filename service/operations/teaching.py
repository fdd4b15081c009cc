"""Reviewing past walks, and saying whose they were."""

from service.config import Config
from service.operations.people import ask_store, change
from service.runtime.client import reader
from workers.bus.requests import (
    Claim,
    Discard,
    Groups,
    KeptWalker,
    LessonChange,
    ListGroups,
    ShowWalker,
    Teach,
    Unclaimed,
    Undo,
)
from workers.store.lessons import StoredLesson

_LOOK_TIMEOUT_S = 10.0


def teach(config: Config, request: Teach) -> list[LessonChange]:
    return change(config, request).lessons


def undo(config: Config, request: Undo) -> list[LessonChange]:
    return change(config, request).lessons


def claim(config: Config, request: Claim) -> LessonChange | Unclaimed:
    """Returns once whoever fits it has left."""
    reply = ask_store(config, request)
    return reply if isinstance(reply, Unclaimed) else reply.lessons[-1]


def discard(config: Config, actor: str, tracks: list[str]) -> None:
    ask_store(config, Discard(actor, tracks))


def groups(config: Config, offset: int, limit: int) -> Groups:
    found: Groups = ask_store(config, ListGroups(offset, limit), _LOOK_TIMEOUT_S)
    return found


def kept_walker(config: Config, track: str) -> KeptWalker:
    walker: KeptWalker = ask_store(config, ShowWalker(track), _LOOK_TIMEOUT_S)
    return walker


def waiting(config: Config) -> list[StoredLesson]:
    with reader(config.store_path) as tables:
        return tables.lessons.waiting()
