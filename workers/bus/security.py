"""CURVE for every link that no file permissions guard, and the key folder that says who may use which."""

import functools
import ipaddress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:  # the config needs this module, and most commands never open a socket
    import zmq
    from zmq.auth.thread import ThreadAuthenticator

Role = Literal["capture", "vision", "identification"]
ROLES: tuple[Role, ...] = ("capture", "vision", "identification")
SUBSCRIBERS = "subscribers"


def is_file(endpoint: str) -> bool:
    """Whether it is a socket in the file system, which its permissions guard. `ipc://@name` has none."""
    return endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@")


def is_loopback(endpoint: str) -> bool:
    """Whether only this machine can reach it, though any of its users."""
    try:
        host = endpoint.removeprefix("tcp://").rpartition(":")[0]
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Link(NamedTuple):
    """An endpoint, and if it needs keys, the two ends' names in the key folder."""

    endpoint: str
    keys: str | None = None
    server: str = ""
    client: str = ""  # a role, a subscriber's file, or for a server, SUBSCRIBERS
    bind: str | None = None  # where its server listens, if that is not the endpoint that its clients know


class EventLinks(NamedTuple):
    events: Link
    catch_up: Link


def read_key(path: Path) -> tuple[bytes, bytes | None]:
    import zmq.auth

    try:
        return zmq.auth.load_certificate(path)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: missing or not a key; `gaitid keys init` makes the service's") from error


def secure(socket: zmq.Socket, link: Link, is_server: bool) -> None:
    """Before it binds or connects."""
    if link.keys is None:
        return
    folder = Path(link.keys)
    public, secret = read_key(folder / f"{link.server if is_server else link.client}.key_secret")
    socket.curve_publickey, socket.curve_secretkey = public, secret or b""
    if is_server:
        # With no authenticator running, CURVE would admit anyone who knows the public key.
        domain = f"{link.server}-{link.client}"
        _authenticator().configure_curve_callback(domain, _Listed(folder, link.client))
        socket.zap_domain, socket.curve_server = domain.encode(), True
    else:
        socket.curve_serverkey = read_key(folder / f"{link.server}.key")[0]


def close_context() -> None:
    """Waits, within each socket's linger, for the last messages to leave."""
    import zmq

    if _authenticator.cache_info().currsize:
        _authenticator().stop()
    zmq.Context.instance().destroy()


@functools.cache
def _authenticator() -> ThreadAuthenticator:
    from zmq.auth.thread import ThreadAuthenticator

    authenticator = ThreadAuthenticator()
    authenticator.start()
    return authenticator


class _Listed:
    """Reads the folder at each handshake, so that a key can be added or revoked while the service runs."""

    def __init__(self, folder: Path, client: str) -> None:
        self._folder = folder
        self._pattern = f"{SUBSCRIBERS}/*.key" if client == SUBSCRIBERS else f"{client}.key"

    def callback(self, domain: str, key: bytes) -> bool:
        for path in self._folder.glob(self._pattern):
            try:
                if read_key(path)[0] == key:
                    return True
            except InputError:
                continue  # one damaged file must not lock out the others
        return False
