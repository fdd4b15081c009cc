"""A client of the HTTP API, a real browser, and a connection that can be cut."""

import json
import os
import shutil
import socket
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from selenium import webdriver

from gaitid.service.lab.demo import free_port
from tests.harness import wait_for

needs_browser = pytest.mark.skipif(not shutil.which("chromedriver"), reason="chromedriver is not installed")

needs_nginx = pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} {tls};
        location / {{ proxy_pass http://127.0.0.1:{target_port}; proxy_set_header Host {host}; }}
    }}
}}
"""


class Client:
    def __init__(self, port, token, tls=None):
        self.port, self.token, self._tls = port, token, tls
        self.base = f"{'https' if tls else 'http'}://127.0.0.1:{port}/api/v1/"

    def open(self, method, path, body=None, **headers):
        headers |= {"Authorization": f"Bearer {self.token}"} if self.token else {}
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        try:
            return urllib.request.urlopen(
                urllib.request.Request(self.base + path, data, headers, method=method), context=self._tls
            )
        except urllib.error.HTTPError as error:
            return error

    def status(self, *request, **headers):
        with self.open(*request, **headers) as response:
            return response.status

    def __call__(self, *request):
        with self.open(*request) as response:
            answer = json.load(response)
            assert response.status == 200, answer
            return answer


def chromium():
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync window-size=1360,1000"
    for flag in [*flags.split(), *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.accept_insecure_certs = True  # the tests' own
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@contextmanager
def nginx(target_port, has_tls=False, host="localhost"):
    """A reverse proxy with its default buffering. Gives its port. TLS needs `make_certificates`."""
    port, tls = (
        free_port(),
        "ssl; ssl_certificate server.pem; ssl_certificate_key server.key" if has_tls else "",
    )
    Path("nginx.conf").write_text(NGINX_CONFIG.format(port=port, target_port=target_port, tls=tls, host=host))
    with subprocess.Popen(["nginx", "-p", Path.cwd(), "-c", "nginx.conf"]) as process:
        try:
            wait_for(Path("nginx.pid").exists, 10)
            yield port
        finally:
            process.terminate()


class Tunnel:
    """To a port of this machine. While it is cut, it takes connections and passes nothing on."""

    def __init__(self, target_port):
        self.is_cut, self._listener = False, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(target_port,), daemon=True).start()

    def _accept(self, target_port):
        while True:
            near = self._listener.accept()[0]
            with suppress(OSError):
                far = socket.create_connection(("127.0.0.1", target_port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_cut:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
