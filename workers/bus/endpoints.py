"""Opening a socket with our limits, and asking one question over it."""

from typing import Any

import zmq

from gaitid.workers.bus import socket_files
from gaitid.workers.bus.security import Link, is_file, secure
from gaitid.workers.common.errors import InputError

MAX_PART_BYTES = 64 << 20
_LINGER_MS, _CONNECT_TIMEOUT_MS = 1500, 4000


def open_socket(
    kind: int, link: Link, bind: bool, queue_length: int = 1000, max_part_bytes: int = MAX_PART_BYTES
) -> zmq.Socket:
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.hwm = _LINGER_MS, queue_length
    # TCP's own probes find a dead peer; ZMTP heartbeats can abort libzmq when a queue is full.
    socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 4
    socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 2, 3
    # The kernel would try a dead address for two minutes. Each new attempt looks the name up again.
    socket.connect_timeout = _CONNECT_TIMEOUT_MS
    named = link.bind if bind and link.bind else link.endpoint
    socket.ipv6 = "[" in named
    if kind in (zmq.PUSH, zmq.DEALER):
        socket.sndbuf = 1 << 19  # the kernel doubles it, and then takes a stereo pair in one write
        socket.tcp_maxrt = 10_000  # probes stop while data is unacknowledged
    secure(socket, link, bind)
    try:
        endpoint = socket_files.reachable(named)
        if bind:
            # Only here: a connecting socket would never reconnect after one.
            socket.maxmsgsize = max_part_bytes
            if is_file(endpoint):
                socket.use_fd = socket_files.listen_on(endpoint)
            socket.bind(endpoint)
        else:
            socket.connect(endpoint)
    except (zmq.ZMQError, OSError) as error:
        socket.close(0)
        action = "listen on" if bind else "connect to"
        raise InputError(f"cannot {action} {named}: {error.strerror}") from error
    return socket


def exchange(link: Link, parts: list[Any], timeout_s: float) -> list[bytes] | None:
    """The reply to one request, or None if none came in time."""
    with open_socket(zmq.REQ, link, False) as socket:
        socket.linger = 0
        socket.send_multipart(parts)
        return socket.recv_multipart() if socket.poll(int(1000 * timeout_s)) else None
