"""Verified connections to cameras, and why one cannot be made."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from gaitid.workers.common.errors import CameraLost
from gaitid.workers.common.tls import client_context

CONNECT_S = 4.0
KEY_FRAME_S = 12.0  # a stream may send nothing at all before its next key frame

Address = tuple[str, int]


class CameraTrust:
    """Trusts the authorities in `certificate`, or else the system's.

    A camera's own certificate seldom names its address. If it is the very one in the file, any name will do.
    """

    def __init__(self, certificate: str | None) -> None:
        self._certificate = certificate

    def connect(self, address: Address) -> ssl.SSLSocket:
        if self._certificate:
            connection = self._handshake(address, check_hostname=False)
            if self.is_cameras_own(connection):
                return connection
            connection.close()
        return self._handshake(address, check_hostname=True)

    def is_cameras_own(self, connection: ssl.SSLSocket) -> bool:
        if not self._certificate:
            return False
        shown = ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"").encode()
        return b"".join(shown.split()) in b"".join(Path(self._certificate).read_bytes().split())

    @cached_property
    def _context(self) -> ssl.SSLContext:
        try:
            return client_context(self._certificate)
        except FileNotFoundError as error:
            raise CameraLost(f"cannot be verified, as {self._certificate} is missing") from error

    def _handshake(self, address: Address, check_hostname: bool) -> ssl.SSLSocket:
        self._context.check_hostname = check_hostname
        with socket.create_connection(address, CONNECT_S) as connection:
            return self._context.wrap_socket(connection, server_hostname=address[0])


@contextmanager
def naming_failures() -> Iterator[None]:
    """Turns a failure to connect into a CameraLost that says what to mend."""
    try:
        yield
    except socket.gaierror as error:
        raise CameraLost("has a host name that cannot be found") from error
    except ConnectionRefusedError as error:
        raise CameraLost("refuses the connection; check the port") from error
    except ssl.SSLCertVerificationError as error:
        advice = "to trust the camera's own, save it as PEM and set `certificate`"
        raise CameraLost(
            f"has a certificate that is not trusted ({error.verify_message}); {advice}"
        ) from error
    except ssl.SSLError as error:
        raise CameraLost(f"cannot be reached over TLS: {error.reason}") from error
    except OSError as error:
        raise CameraLost(f"does not answer: {error.strerror or 'timed out'}") from error
