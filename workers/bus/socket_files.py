"""`ipc://` sockets in the file system. ZeroMQ's own bind would delete whatever is at the path, live or not."""

import errno
import functools
import os
import socket
import stat
from pathlib import Path

from gaitid.workers.bus.security import is_file

_MAX_PATH_BYTES = 107
_OWNER_AND_GROUP = 0o660


def reachable(endpoint: str) -> str:
    """The same endpoint, by way of a descriptor of its folder if its path is too long for a socket's."""
    path = _path_of(endpoint)
    if not is_file(endpoint) or len(os.fsencode(path)) <= _MAX_PATH_BYTES:
        return endpoint
    return f"ipc:///proc/self/fd/{_descriptor_of(path.parent)}/{path.name}"


def listen_on(endpoint: str) -> int:
    """A listening descriptor that only this user and group can connect to. It replaces only a dead socket."""
    path = _path_of(endpoint)
    if os.path.lexists(path):
        if path.is_symlink() or not path.is_socket():
            raise OSError(errno.EEXIST, "a file that is not a socket is there")
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            answer = probe.connect_ex(str(path))
        if answer in (0, errno.EAGAIN):
            raise OSError(errno.EADDRINUSE, "another program is listening there")
        if answer != errno.ECONNREFUSED:
            raise OSError(answer, os.strerror(answer))
        path.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(_OWNER_AND_GROUP)  # nobody can connect before it listens
        folder = path.parent.stat()
        # Or the folder's owner could not replace it.
        if os.geteuid() == 0 and not folder.st_mode & stat.S_ISVTX:
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
        listener.listen(socket.SOMAXCONN)
        listener.setblocking(False)
        return listener.detach()


def _path_of(endpoint: str) -> Path:
    return Path(endpoint.removeprefix("ipc://"))


@functools.cache
def _descriptor_of(folder: Path) -> int:
    return os.open(folder, os.O_PATH)
