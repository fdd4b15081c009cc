"""One camera's HTTP requests: verified, with its login, never through a proxy and never from https down to http.

FFmpeg's own client promises none of this beyond the first request.
"""

import base64
import re
import socket
import string
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from http.cookiejar import CookieJar
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit
from urllib.request import HTTPDigestAuthHandler, HTTPPasswordMgr, Request

from gaitid.workers.capture import causes
from gaitid.workers.capture.connections import CONNECT_S, KEY_FRAME_S, CameraTrust, naming_failures
from gaitid.workers.common.errors import CameraLost

_MAX_REDIRECTS = 8
_PORTS = {"http": 80, "https": 443}


class NotFound(CameraLost):
    """The server has nothing at that address."""


class HttpClient:
    def __init__(self, source: str, certificate: str | None) -> None:
        self._source = urlsplit(source)
        self._trust = CameraTrust(certificate)
        self._cookies = CookieJar()
        self._passwords = HTTPPasswordMgr()
        self._digest = HTTPDigestAuthHandler(self._passwords)

    def get(self, url: str, headers: dict[str, str] | None = None) -> HTTPResponse:
        """The answer's `url` is where any redirects led. It holds no login."""
        for _ in range(_MAX_REDIRECTS):
            request = Request(_as_sent(url), headers={"User-Agent": "gaitid", **(headers or {})})
            response = self._send(request)
            if response.status == HTTPStatus.UNAUTHORIZED and self._log_in(request, response):
                response.close()
                response = self._send(request)
            if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                response.url = request.full_url
                return response
            response.close()
            if response.status == HTTPStatus.NOT_FOUND:
                raise NotFound(causes.NO_SUCH_PATH)
            if "Location" not in response.headers or response.status >= HTTPStatus.BAD_REQUEST:
                raise CameraLost(causes.of_http_status(response.status))
            url = resolved(response.headers["Location"], request.full_url)
        raise CameraLost("redirects without end")

    def _send(self, request: Request) -> HTTPResponse:
        self._cookies.add_cookie_header(request)
        connection = self._connect(urlsplit(request.full_url))
        try:
            connection.request("GET", request.selector or "/", headers=dict(request.header_items()))
            response = connection.getresponse()
        except OSError as error:
            raise CameraLost(causes.SILENT) from error
        except HTTPException as error:
            raise CameraLost(causes.NOT_VIDEO) from error
        finally:
            if connection.sock:  # it stays open until the response is closed too
                connection.sock.close()
        self._cookies.extract_cookies(response, request)
        return response

    def _connect(self, url: SplitResult) -> HTTPConnection:
        address = _address_of(url)
        connection = HTTPConnection(*address)
        connection.default_port = _PORTS[url.scheme]  # which the Host header leaves out
        with naming_failures():
            if url.scheme == "https":
                connection.sock = self._trust.connect(address)
            else:
                connection.sock = socket.create_connection(address, CONNECT_S)
        connection.sock.settimeout(KEY_FRAME_S)
        return connection

    def _log_in(self, request: Request, refusal: HTTPResponse) -> bool:
        """Adds the login to the request, if it is for the camera and can be given in a way that is asked for."""
        if self._source.username is None or not self._is_the_camera(urlsplit(request.full_url)):
            return False
        user, password = unquote(self._source.username), unquote(self._source.password or "")
        challenges = refusal.headers.get_all("WWW-Authenticate", [])
        if digest := next(filter(None, map(_md5_challenge, challenges)), None):
            self._passwords.add_password(digest["realm"], request.full_url, user, password)
            answer = f"Digest {self._digest.get_authorization(request, digest)}"
        elif any(each.lower().startswith("basic") for each in challenges):
            answer = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        else:
            return False
        request.add_header("Authorization", answer)
        return True

    def _is_the_camera(self, url: SplitResult) -> bool:
        """Its own address, or the https one to which it sends those who ask by http."""
        if (self._source.scheme, url.scheme) == ("http", "https"):
            return url.hostname == self._source.hostname
        return (url.scheme, _address_of(url)) == (self._source.scheme, _address_of(self._source))


def resolved(reference: str, base_url: str) -> str:
    """The address that a redirect or a playlist at `base_url` means. It may not be less safe than that one."""
    url = urljoin(base_url, reference)
    scheme = urlsplit(url).scheme
    if scheme not in _PORTS:
        raise CameraLost("points to something that is not an http or https address")
    if (urlsplit(base_url).scheme, scheme) == ("https", "http"):
        raise CameraLost("points from https to http, which cannot be verified")
    return url


def _as_sent(url: str) -> str:
    parts = urlsplit(url)
    without_login = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    return quote(without_login.geturl(), safe=string.punctuation)


def _address_of(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or _PORTS[url.scheme]


def _md5_challenge(header: str) -> dict[str, str] | None:
    """The fields of a Digest challenge, if urllib can answer it. Cameras that offer SHA-256 offer MD5 too."""
    scheme, _, rest = header.partition(" ")
    pairs = re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]*))', rest)
    fields = {name.lower(): quoted or bare for name, quoted, bare in pairs}
    is_md5 = fields.pop("algorithm", "MD5").upper() == "MD5"
    if scheme.lower() != "digest" or not is_md5 or not {"realm", "nonce"} <= fields.keys():
        return None
    return fields | {"qop": "auth"} if "qop" in fields else fields
