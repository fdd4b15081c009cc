"""A supervisor's own socket, in its owner-only folder: one word in, one JSON answer out."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gaitid.workers.bus.socket_files import reachable
from gaitid.workers.common.errors import InputError

_MAX_WORD_BYTES = 64


class Control:
    def __init__(self, runtime_dir: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(_path_in(runtime_dir))
        self._socket.listen()
        self._socket.setblocking(False)

    def serve(self, answer: Callable[[str], Any]) -> None:
        """Whoever is waiting, if anybody is."""
        with suppress(BlockingIOError, ConnectionError, TimeoutError), self._socket.accept()[0] as client:
            client.settimeout(1.0)
            client.sendall(json.dumps(answer(client.recv(_MAX_WORD_BYTES).decode())).encode())


def ask_supervisor(runtime_dir: Path, word: str, timeout_s: float) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(timeout_s)
            client.connect(_path_in(runtime_dir))
            client.sendall(word.encode())
            with client.makefile() as answer:
                return json.load(answer)
    except (OSError, ValueError) as error:
        raise InputError("the service did not answer; it may be starting, or have been killed") from error


def _path_in(runtime_dir: Path) -> str:
    return reachable(f"ipc://{runtime_dir}/control").removeprefix("ipc://")
