"""How a command reaches the store: to read it, or to change it through the running service or as its writer."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workers.errors import InputError
from workers.identification import store
from workers.identification.erasure import due_for_erasure

if TYPE_CHECKING:
    from workers.bus.requests import Reply, Request

REPLY_TIMEOUT_S = 120.0


@contextmanager
def reader(store_path: Path) -> Iterator[sqlite3.Connection]:
    """An older store is first migrated, and whoever should be gone from it is first erased."""
    with closing(store.open_store(store_path)) as connection:
        is_due = store.format_of(connection) < store.FORMAT_VERSION or any(
            due_for_erasure(connection, store_path)
        )
    if is_due:
        with writer(store_path):
            pass  # becoming the writer does both, and a running service does them each second
    with closing(store.open_store(store_path)) as connection:
        yield connection


@contextmanager
def writer(store_path: Path, needs_service: bool = False) -> Iterator[Callable[["Request"], Any]]:
    """A function from request to reply, which raises a refusal as an InputError."""
    from workers.identification.keeper import Keeper

    deadline_s = time.monotonic() + REPLY_TIMEOUT_S
    while (lock := store.try_lock(store_path)) is None:
        if runtime_dir := store.running_service(store_path):
            yield lambda request: _accepted(_ask_service(runtime_dir, request))
            return
        if time.monotonic() > deadline_s:
            raise InputError(f"{store_path}: another gaitid command is writing to this store")
        time.sleep(0.05)
    with lock:
        if needs_service:
            raise InputError(f"no service is running on {store_path}; start it with `gaitid run`")
        with closing(Keeper(store_path)) as keeper:
            yield lambda request: _accepted(keeper.handle(request))


def _ask_service(runtime_dir: Path, request: "Request") -> "Reply":
    import zmq

    from service.layout import private_link
    from workers.bus.codec import Decoder, encode
    from workers.bus.endpoints import open_socket
    from workers.bus.requests import Reply

    with open_socket(zmq.REQ, private_link(runtime_dir, "requests"), False) as socket:
        socket.linger, poller = 0, zmq.Poller()
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
            for each in (socket, hang_ups):
                poller.register(each, zmq.POLLIN)
            socket.send_multipart(encode(request))
            poller.poll(int(1000 * REPLY_TIMEOUT_S))
            socket.disable_monitor()
        if not socket.poll(100):
            raise InputError(
                "the service did not answer, so the change may not have been made; run the command again"
            )
        reply: Reply = Decoder(Reply).decode(socket.recv_multipart())
        return reply


def _accepted(reply: "Reply") -> "Reply":
    from workers.bus.requests import Refused

    if isinstance(reply, Refused):
        raise InputError(reply.cause)
    return reply
