"""How a command reaches the store: to read it, or to change it through the running service or as its writer."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitid.service.runtime.log_names import change_name_in_logs
from gaitid.workers.bus.requests import Changed, CheckStore, Refused, Reply, Request
from gaitid.workers.common.errors import InputError, NoAnswer
from gaitid.workers.store.errors import DamagedStore
from gaitid.workers.store.files import running_service, try_lock
from gaitid.workers.store.reader import read_store
from gaitid.workers.store.tables import Tables

if TYPE_CHECKING:
    from gaitid.service.config import Config

REPLY_TIMEOUT_S = 120.0

Ask = Callable[[Request], Any]  # gives the reply, and raises a refusal as an InputError


@contextmanager
def reader(store_path: Path) -> Iterator[Tables]:
    """A running service is told of any damage that turns up."""
    try:
        with read_store(store_path) as tables:
            yield tables
    except DamagedStore:
        if runtime_dir := running_service(store_path):
            with suppress(InputError):
                _ask_service(runtime_dir, CheckStore(), timeout_s=2.0)
        raise


@contextmanager
def writer(config: Config, needs_service: bool = False, timeout_s: float = REPLY_TIMEOUT_S) -> Iterator[Ask]:
    store_path, deadline_s = config.store_path, time.monotonic() + timeout_s
    while (lock := try_lock(store_path)) is None:
        if runtime_dir := running_service(store_path):
            yield lambda request: _accepted(_ask_service(runtime_dir, request, timeout_s), config)
            return
        if time.monotonic() > deadline_s:
            raise InputError(f"{store_path}: another gaitid command is writing to this store")
        time.sleep(0.05)
    with lock:
        if needs_service:
            raise InputError(f"no service is running on {store_path}; start it with `gaitid run`")
        with _own_core(config) as ask:
            yield ask


@contextmanager
def _own_core(config: Config) -> Iterator[Ask]:
    from gaitid.service.runtime.layout import identification_settings
    from gaitid.service.runtime.restoring import tidy_if_restored
    from gaitid.workers.identification.core import Core
    from gaitid.workers.store.writer import create_if_new

    create_if_new(config.store_path)
    tidy_if_restored(config)
    with closing(Core(identification_settings(config))) as core:
        _accepted(core.reconcile(), config)
        yield lambda request: _accepted(core.ask(request), config)


def ask_store(config: Config, request: Request, timeout_s: float = REPLY_TIMEOUT_S) -> Any:
    """One that exists: a mistyped path must not leave a new one behind."""
    with reader(config.store_path):
        pass
    with writer(config, timeout_s=timeout_s) as ask:
        return ask(request)


def _accepted(reply: Reply, config: Config) -> Reply:
    if isinstance(reply, Refused):
        raise reply.error
    # The supervisor sees to the log files too, but perhaps only after the command has returned.
    for person in reply.people if isinstance(reply, Changed) else []:
        if person.former_name:
            change_name_in_logs(config.log.file, person.former_name, person.name)
    return reply


def _ask_service(runtime_dir: Path, request: Request, timeout_s: float = REPLY_TIMEOUT_S) -> Reply:
    import zmq

    from gaitid.service.runtime.layout import private_link
    from gaitid.workers.bus.codec import Decoder, encode
    from gaitid.workers.bus.endpoints import open_socket

    with open_socket(zmq.REQ, private_link(runtime_dir, "requests"), False) as socket:
        socket.linger, poller = 0, zmq.Poller()
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
            for each in (socket, hang_ups):
                poller.register(each, zmq.POLLIN)
            socket.send_multipart(encode(request))
            poller.poll(int(1000 * timeout_s))
            socket.disable_monitor()
        if not socket.poll(100):
            raise NoAnswer("the service did not answer, so the change may not have been made; try again")
        reply: Reply = Decoder(Reply).decode(socket.recv_multipart())
    return reply
