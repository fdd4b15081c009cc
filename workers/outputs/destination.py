"""What an output is."""

import ssl
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from workers.common.errors import InputError
from workers.common.tls import client_context

TIMEOUT_S = 5.0
TOO_SLOW = "it did not answer in time"

Message = tuple[str, dict[str, Any]]  # a topic of the journal, and a body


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
