"""An RTSP or HTTP stream, and why one cannot be opened."""

import re
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import SplitResult, quote, urlsplit

import av

from workers.capture.clock import CaptureClock
from workers.capture.decoder import Decoder
from workers.capture.pairs import Stamped
from workers.capture.recordings import DEFAULT_FPS
from workers.capture.settings import CameraSettings
from workers.common.errors import CameraLost, InputError
from workers.common.tls import client_context

CONNECT_S, KEY_FRAME_S = 4.0, 12.0  # a stream may send nothing at all before its next key frame
_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
_CAUSES: dict[type, str] = {
    av.error.HTTPUnauthorizedError: "refuses the user name or password",
    av.error.HTTPForbiddenError: "does not allow this user to watch",
    av.error.HTTPNotFoundError: "has no stream at that path",
    av.error.HTTPServerError: "has an error of its own, or too many viewers",
    av.error.InvalidDataError: "answers with something that is not video; check the path",
    av.error.ExitError: "accepts the connection, but sends no video",
}


class Stream:
    def __init__(self, source: str, settings: CameraSettings) -> None:
        url = with_quoted_login(source)
        options = {"rtsp_flags": "prefer_tcp", "fpsprobesize": "0", "analyzeduration": "1"}
        try:
            options |= _reach(urlsplit(url), settings.certificate)
            container = av.open(
                url, container_options=options, timeout=KEY_FRAME_S, metadata_errors="replace"
            )
            self._decoder = Decoder(container)
        except av.FFmpegError as error:
            raise CameraLost(_CAUSES.get(type(error)) or f"cannot be opened: {error.strerror}") from error
        except InputError as error:
            raise CameraLost(str(error)) from error
        except ValueError as error:
            raise CameraLost("is not a valid address") from error
        self.fps = settings.fps or self._decoder.stated_fps or DEFAULT_FPS

    @property
    def pixel_aspect(self) -> float:
        return self._decoder.pixel_aspect

    def frames(self) -> Iterator[Stamped]:
        clock = CaptureClock()
        try:
            for stamp_s, pixels in self._decoder.pictures():
                yield clock.time_of(stamp_s), pixels
        except av.FFmpegError as error:
            raise CameraLost("stopped sending frames") from error
        raise CameraLost("hung up")

    def close(self) -> None:
        self._decoder.container.close()


def with_quoted_login(source: str) -> str:
    """People type a password as it is, though # / and ? would end the host there, and send the rest elsewhere."""
    scheme, _, rest = source.partition("://")
    login, at, address = rest.rpartition("@")
    if not at or re.match(r"([^/?#@]*@)?[^:/?#@]*(:\d+)?/|\[", login):  # then the @ is in the path
        return f"{scheme.lower()}://{rest}"
    return f"{scheme.lower()}://{quote(re.sub(r'%(?![0-9A-Fa-f]{2})', '%25', login), safe=':%')}@{address}"


def _reach(url: SplitResult, certificate: str | None) -> dict[str, str]:
    """Connects once, as FFmpeg gives most failures one name. Returns the options with which it verifies TLS."""
    try:
        with socket.create_connection(
            (url.hostname, url.port or _PORTS[url.scheme]), CONNECT_S
        ) as connection:
            options = {
                "tls_verify": "1",
                "ca_file": certificate or ssl.get_default_verify_paths().cafile or "",
            }
            if url.scheme.endswith("s") and (
                name := _verified_name(connection, url.hostname or "", certificate)
            ):
                options["verifyhost"] = name
            return {key: value for key, value in options.items() if value}
    except socket.gaierror as error:
        raise CameraLost("has a host name that cannot be found") from error
    except ConnectionRefusedError as error:
        raise CameraLost("refuses the connection; check the port") from error
    except ssl.SSLCertVerificationError as error:
        advice = "to trust the camera's own, save it as PEM and set `certificate`"
        raise CameraLost(
            f"has a certificate that is not trusted ({error.verify_message}); {advice}"
        ) from error
    except FileNotFoundError as error:
        raise CameraLost(f"cannot be verified, as {certificate} is missing") from error
    except ssl.SSLError as error:
        raise CameraLost(f"cannot be reached over TLS: {error.reason}") from error
    except OSError as error:
        raise CameraLost(f"does not answer: {error.strerror or 'timed out'}") from error


def _verified_name(connection: socket.socket, host: str, certificate: str | None) -> str | None:
    """A camera's own certificate seldom names its address. If it is the very one that is trusted, any name will do."""
    context = client_context(certificate)
    context.check_hostname = not certificate
    with context.wrap_socket(connection, server_hostname=host) as secured:
        shown, fields = (
            ssl.DER_cert_to_PEM_cert(secured.getpeercert(True) or b""),
            dict(secured.getpeercert() or {}),
        )
    if not certificate or "".join(shown.split()) not in "".join(Path(certificate).read_text().split()):
        return None
    subject: list = [pair for part in fields["subject"] for pair in part]
    names = [*fields.get("subjectAltName", ()), *(pair for pair in subject if pair[0] == "commonName")]
    return str(names[0][1]) if names else None
