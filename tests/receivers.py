"""Where outputs go: a real broker, and a web server that keeps what it is sent."""

import json
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import paho.mqtt.client as paho
import pytest

from service.lab.demo import free_port
from tests.harness import wait_for

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")


class Mosquitto:
    """It keeps its sessions and retained messages over a kill."""

    def __init__(self, settings="allow_anonymous true", folder=Path()):
        self.port, self.process, self.listeners = free_port(), None, []
        saving = f"persistence true\npersistence_location {folder.absolute()}/\n"
        saving += "autosave_on_changes true\nautosave_interval 1"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"user root\n{saving}\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for each in self.listeners:
            each.disconnect()
        self.kill()

    def start(self):
        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        self.process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(is_up, 10)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def listen(self):
        """A list that fills with each message's topic and text."""
        heard, subscribed = [], threading.Event()
        client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, f"test-{len(self.listeners)}", clean_session=False
        )
        client.on_message = lambda _, __, message: heard.append((message.topic, message.payload.decode()))
        client.on_connect, client.on_subscribe = (
            lambda *_: client.subscribe("#", 1),
            lambda *_: subscribed.set(),
        )
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self.listeners.append(client)
        assert subscribed.wait(10)
        return heard

    def retained(self):
        heard = self.listen()
        self.listeners[-1].publish("test/end", "", 1)
        wait_for(lambda: ("test/end", "") in heard)
        return {topic: text for topic, text in heard if text}


class Hooks(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.statuses = f"http://127.0.0.1:{self.server_port}", {}
        self.requests = []  # path, headers, body and the status given
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def taken(self, path):
        return [json.loads(body) for own, _, body, status in self.requests if own == path and status == 200]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = (
            self.rfile.read(int(self.headers["Content-Length"])),
            self.server.statuses.get(self.path, 200),
        )
        self.server.requests.append((self.path, self.headers, body, status))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
