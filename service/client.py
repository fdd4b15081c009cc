"""How a command changes the store: through the running service, or else as its writer."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from workers.bus.requests import Refused, Reply, Request
from workers.errors import InputError
from workers.identification.keeper import Keeper
from workers.identification.store import lock_path, try_lock

REPLY_TIMEOUT_S = 60.0

Ask = Callable[[Request], Any]


@contextmanager
def writer(store_path: Path, needs_service: bool = False) -> Iterator[Ask]:
    """A function from request to reply, which raises a refusal as an InputError."""
    deadline_s = time.monotonic() + REPLY_TIMEOUT_S
    while (lock := try_lock(store_path)) is None:
        if endpoint := lock_path(store_path).read_text():
            yield lambda request: _accepted(_ask_service(endpoint, request))
            return
        if time.monotonic() > deadline_s:
            raise InputError(f"{store_path}: another gaitid command is writing to this store")
        time.sleep(0.05)
    with lock:
        if needs_service:
            raise InputError(f"no service is running on {store_path}; start it with `gaitid run`")
        with closing(Keeper(store_path)) as keeper:
            yield lambda request: _accepted(keeper.handle(request))


def _ask_service(endpoint: str, request: Request) -> Reply:
    from workers.bus.sockets import ask

    return ask(endpoint, request, REPLY_TIMEOUT_S) or Refused("the running service does not answer")


def _accepted(reply: Reply) -> Reply:
    if isinstance(reply, Refused):
        raise InputError(reply.cause)
    return reply
