"""A connection with one time limit on its whole life. A socket's own timeout starts again with each read."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def timed_socket(host: str, port: int, tls: ssl.SSLContext | None, limit_s: float) -> Iterator[socket.socket]:
    """Raises TimeoutError unless the look-up, the handshakes and the caller's block all end within the limit."""
    deadline_s = time.monotonic() + limit_s
    with _connect(_look_up(host, port, limit_s), deadline_s) as plain, _cut_off_at(deadline_s, plain):
        plain.settimeout(limit_s)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with tls.wrap_socket(plain, server_hostname=host) if tls else plain as connection:
            yield connection


def _look_up(host: str, port: int, limit_s: float) -> Sequence[Any]:
    """The resolver takes no timeout, so it runs in a thread that can be left behind."""
    addresses: Future[Sequence[Any]] = Future()

    def resolve() -> None:
        try:
            addresses.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except OSError as error:
            addresses.set_exception(error)

    threading.Thread(target=resolve, daemon=True).start()
    return addresses.result(limit_s)


def _connect(addresses: Sequence[Any], deadline_s: float) -> socket.socket:
    """Each address gets a share of the time, so that a silent one leaves some for the next."""
    failure: OSError = TimeoutError()
    for place, (family, kind, protocol, _name, address) in enumerate(addresses):
        share_s = (deadline_s - time.monotonic()) / (len(addresses) - place)
        if share_s <= 0:
            raise TimeoutError
        try:
            with socket.socket(family, kind, protocol) as attempt:
                attempt.settimeout(share_s)
                attempt.connect(address)
                return attempt.dup()
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def _cut_off_at(deadline_s: float, connection: socket.socket) -> Iterator[None]:
    """Shuts the connection down at the deadline, which ends any read or write that is waiting on it."""
    was_cut = threading.Event()
    with connection.dup() as duplicate:  # TLS takes the original's descriptor away

        def cut() -> None:
            was_cut.set()
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline_s - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if was_cut.is_set():  # to the reader, the cut may have looked like the end of the answer
                raise TimeoutError
