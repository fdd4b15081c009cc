"""What an output is."""

import json
import math
import ssl
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from gaitid.workers.common.errors import InputError
from gaitid.workers.common.files import atomic_write
from gaitid.workers.common.tls import client_context
from gaitid.workers.store.errors import file_errors
from gaitid.workers.store.files import beside

TIMEOUT_S = 5.0
TOO_SLOW = "it did not answer in time"

Message = tuple[str, dict[str, Any]]  # a topic of the journal, and a body
_FIRST_WAIT_S, _MAX_WAIT_S = 0.25, 15.0


class Saved:
    def __init__(self, store_path: Path, name: str) -> None:
        self._path = beside(store_path, "outputs") / f"{name}.json"

    def read(self) -> Any:
        with file_errors(self._path):
            return json.loads(self._path.read_text()) if self._path.exists() else None

    def write(self, value: Any) -> None:
        with file_errors(self._path):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with atomic_write(self._path) as file:
                file.write(json.dumps(value).encode())


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._next_wait_s, self._due_s = _FIRST_WAIT_S, -math.inf

    def postpone(self) -> float:
        """Notes a failure, and returns the seconds until the next try."""
        wait_s = self._next_wait_s
        self._next_wait_s, self._due_s = min(2 * wait_s, _MAX_WAIT_S), time.monotonic() + wait_s
        return wait_s

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_s


class Undelivered(Exception):
    """The message names the cause, and holds no address or secret."""


class Refused(Undelivered):
    """The destination turned a message down, but the connection to it is sound and is kept."""


class Destination(Protocol):
    name: str  # in health
    key: str  # under which its place is saved

    def deliver(self, messages: Sequence[Message]) -> Iterator[int]:
        """In order. Yields the `seq` up to which all have surely arrived, and may stop early."""

    def refresh(self, health: dict[str, Any] | None) -> str | None:
        """Keeps the destination's state current, and returns the problem if it refuses a part of that.

        Called between deliveries, and about once a second. No health means that the service is silent.
        """

    def close(self) -> None: ...


def tls_context(certificate: str | None) -> ssl.SSLContext:
    """It trusts this authority, or else the system's."""
    try:
        return client_context(certificate)
    except OSError as error:
        raise InputError(f"{certificate}: missing, or not a certificate") from error


def cause_of(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); see the certificate key"
    if isinstance(error, TimeoutError):
        return TOO_SLOW
    return error.strerror or type(error).__name__
