"""How a command reaches the store: to read it, or to change it through the running service or as its writer."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workers.common.errors import InputError, NoAnswer
from workers.store.errors import DamagedStore
from workers.store.files import running_service, try_lock
from workers.store.reader import read_store
from workers.store.tables import Tables

if TYPE_CHECKING:
    from service.config import Config
    from workers.bus.requests import Reply, Request
    from workers.identification.teacher import Teacher
    from workers.store.writer import Writer

REPLY_TIMEOUT_S = 120.0

Ask = Callable[["Request"], Any]  # gives the reply, and raises a refusal as an InputError


@contextmanager
def reader(store_path: Path) -> Iterator[Tables]:
    """A running service is told of any damage that turns up."""
    try:
        with read_store(store_path) as tables:
            yield tables
    except DamagedStore:
        from workers.bus.requests import CheckStore

        if runtime_dir := running_service(store_path):
            with suppress(InputError):
                _ask_service(runtime_dir, CheckStore(), timeout_s=2.0)
        raise


@contextmanager
def writer(
    config: "Config", needs_service: bool = False, timeout_s: float = REPLY_TIMEOUT_S
) -> Iterator[Ask]:
    store_path, deadline_s = config.store_path, time.monotonic() + timeout_s
    while (lock := try_lock(store_path)) is None:
        if runtime_dir := running_service(store_path):
            yield lambda request: _tidied(_ask_service(runtime_dir, request, timeout_s), config)
            return
        if time.monotonic() > deadline_s:
            raise InputError(f"{store_path}: another gaitid command is writing to this store")
        time.sleep(0.05)
    with lock:
        if needs_service:
            raise InputError(f"no service is running on {store_path}; start it with `gaitid run`")
        with _own_writer(config) as ask:
            yield ask


@contextmanager
def _own_writer(config: "Config") -> Iterator[Ask]:
    from service.runtime.restoring import tidy_if_restored
    from workers.bus.requests import ReviewRequest, StoreChange, Teach
    from workers.store.writer import Writer, create_if_new

    def ask(request: "Request") -> "Reply":
        if isinstance(request, ReviewRequest):
            return _own_teacher(config, store).answer(request)
        if isinstance(request, Teach):
            request = _own_teacher(config, store).lessons_of(request)
        if not isinstance(request, StoreChange):
            raise InputError("that needs the running service; start it with `gaitid run`")
        return _tidied(store.change(request).changed, config)

    create_if_new(config.store_path)
    tidy_if_restored(config)
    with closing(Writer(config.store_path)) as store:
        _tidied(store.reconcile().changed, config)
        store.wipe()
        yield ask


def _own_teacher(config: "Config", store: "Writer") -> "Teacher":
    from workers.identification.review import Review
    from workers.identification.stored_gallery import gallery_in
    from workers.identification.teacher import Teacher
    from workers.matching.templater import Templater

    templater = Templater(config.matching)
    with store.transaction() as tables:
        gallery = gallery_in(tables, templater)
    review = Review(config.store_path, config.review, templater.model, gallery.site)
    review.load(may_erase=False)
    return Teacher(store, templater, review, lambda: gallery)


def _tidied(reply: "Reply", config: "Config") -> "Reply":
    """The supervisor sees to the log files too, but perhaps only after the command has returned."""
    from service.runtime.log_names import change_name_in_logs
    from workers.bus.requests import Changed

    for person in reply.people if isinstance(reply, Changed) else []:
        if person.former_name:
            change_name_in_logs(config.log.file, person.former_name, person.name)
    return reply


def _ask_service(runtime_dir: Path, request: "Request", timeout_s: float = REPLY_TIMEOUT_S) -> "Reply":
    import zmq

    from service.runtime.layout import private_link
    from workers.bus.codec import Decoder, encode
    from workers.bus.endpoints import open_socket
    from workers.bus.requests import Refused, Reply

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
    if isinstance(reply, Refused):
        raise reply.error
    return reply
