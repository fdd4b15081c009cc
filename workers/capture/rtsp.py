"""An RTSP stream, which FFmpeg fetches itself."""

import os
import socket
import ssl
from urllib.parse import urlsplit

from gaitid.workers.capture.connections import CONNECT_S, CameraTrust, naming_failures

_PORTS = {"rtsp": 554, "rtsps": 322}


def prepare_rtsp(url: str, certificate: str | None) -> dict[str, str]:
    """Connects once, as FFmpeg gives most failures one name. Returns the options with which to open it."""
    # FFmpeg would tunnel TLS through this proxy, and its RTSP client has no option against that.
    os.environ.pop("http_proxy", None)
    parts, trust = urlsplit(url), CameraTrust(certificate)
    address = parts.hostname or "", parts.port or _PORTS[parts.scheme]
    options: dict[str, str | None] = {
        "rtsp_flags": "prefer_tcp",
        "tls_verify": "1",
        "ca_file": certificate or ssl.get_default_verify_paths().cafile,
    }
    with naming_failures():
        if parts.scheme == "rtsps":
            with trust.connect(address) as connection:
                options["verifyhost"] = _name_shown(connection) if trust.is_cameras_own(connection) else None
        else:
            socket.create_connection(address, CONNECT_S).close()
    return {key: value for key, value in options.items() if value}


def _name_shown(connection: ssl.SSLSocket) -> str | None:
    fields: dict = connection.getpeercert() or {}
    common_names = [pair for part in fields["subject"] for pair in part if pair[0] == "commonName"]
    names = [*fields.get("subjectAltName", ()), *common_names]
    return str(names[0][1]) if names else None
