"""A web server on loopback that stands for a camera: it serves the current folder, and notes what it is asked."""

import base64
import hashlib
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

USER, PASSWORD = "admin", "s3cret#/?"
_CHALLENGES = {
    "basic": ['Basic realm="camera"'],
    "digest": [
        f'Digest realm="camera", nonce="abc", qop="auth, auth-int", algorithm={each}'
        for each in ("SHA-256", "MD5")
    ],
}


def make_certificate(name, host="camera", authority=None):
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -out {name}"
    request += f" -keyout {name}.key -addext subjectAltName={'IP' if host[0].isdigit() else 'DNS'}:{host}"
    request += f" -CA {authority} -CAkey {authority}.key" if authority else ""
    subprocess.run(["openssl", *request.split()], check=True, capture_output=True)
    return name


class WebCamera(ThreadingHTTPServer):
    def __init__(self, certificate=None, login=None):
        """`login` is "basic" or "digest", if it wants one."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.login, self.connections = login, 0
        self.requests = []  # the path and the Authorization header of each
        self.redirects = {}
        self.pages = {}  # by path: an iterator over what each request for it gets
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, f"{certificate}.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.url_with_login = self.url.replace("://", f"://{USER}:{PASSWORD}@")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, file = self.server, Path(self.path.lstrip("/"))
        camera.requests.append((self.path, self.headers["Authorization"]))
        if self.path in camera.redirects:
            self._answer(302, [("Location", camera.redirects[self.path])])
        elif camera.login and not self._is_logged_in():
            self._answer(401, [("WWW-Authenticate", each) for each in _CHALLENGES[camera.login]])
        elif self.path in camera.pages:
            self._answer(200, body=next(camera.pages[self.path]))
        elif not file.is_file():
            self._answer(404)
        elif span := self.headers.get("Range", "").removeprefix("bytes=").removesuffix("0-"):
            first, last = map(int, span.split("-"))
            self._answer(206, body=file.read_bytes()[first : last + 1])
        else:
            self._answer(200, body=file.read_bytes())

    def _is_logged_in(self):
        scheme, _, answer = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != self.server.login:
            return False
        if scheme == "Basic":
            return base64.b64decode(answer).decode() == f"{USER}:{PASSWORD}"
        given = parse_keqv_list(parse_http_list(answer))
        secret, request = _md5(USER, "camera", PASSWORD), _md5("GET", self.path)
        return given["response"] == _md5(secret, "abc", given["nc"], given["cnonce"], "auth", request)

    def _answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()
