"""Where outputs go: a real broker, a relay in front of it, and a web server that keeps what it is sent."""

import json
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

import paho.mqtt.client as paho
import pytest

from gaitid.service.lab.demo import free_port
from tests.harness import wait_for

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")

_POLL_S = 0.05
_TRICKLE_S = 0.25
_PUBLISH, _PUBACK = 3, 4  # MQTT's packet types
_UNSUPPORTED_PROTOCOL = bytes([0x20, 2, 0, 1])  # a CONNACK of MQTT 3.1.1


def make_certificates():
    """As most guides have it: ca.pem, which states no key usage, signs server.pem for 127.0.0.1."""
    Path("openssl.cnf").write_text(
        "[req]\ndistinguished_name = name\n[name]\n"
        "[authority]\nbasicConstraints = critical, CA:true\n"
        "[server]\nsubjectAltName = IP:127.0.0.1\n"
    )
    new_key = "req -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    signing = "x509 -req -CA ca.pem -CAkey ca.key -CAcreateserial -extfile openssl.cnf"
    for command in (
        f"{new_key} -x509 -extensions authority -subj /CN=authority -keyout ca.key -out ca.pem",
        f"{new_key} -subj /CN=server -keyout server.key -out server.csr",
        f"{signing} -extensions server -in server.csr -out server.pem",
    ):
        subprocess.run(["openssl", *command.split()], check=True, capture_output=True)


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


class GuardedMosquitto(Mosquitto):
    """Its ACL refuses some topics to the user `gaitid`, and none to listeners."""

    def __init__(self, *refused_topics):
        super().__init__("allow_anonymous true\nacl_file acl")
        self.url = f"mqtt://gaitid@127.0.0.1:{self.port}"
        self.refuse(*refused_topics)

    def refuse(self, *topics):
        denials = "".join(f"topic deny {topic}\n" for topic in topics)
        Path("acl").write_text(f"topic readwrite #\nuser gaitid\n{denials}topic readwrite #\n")
        if self.process:
            self.process.send_signal(signal.SIGHUP)


class Relay(ThreadingTCPServer):
    """Stands between gaitid and a broker, to watch their packets and to play an older broker or a bad network."""

    daemon_threads = True

    def __init__(self, broker):
        super().__init__(("127.0.0.1", 0), _RelayHandler)
        self.broker, self.url = broker, f"mqtt://gaitid@127.0.0.1:{self.server_address[1]}"
        self.answers_to_mqtt_5 = iter(())  # "unsupported" or "hang up", in place of the broker's
        self.acknowledgement_delay_s = 0
        self.links = []
        threading.Thread(target=self.serve_forever, args=(_POLL_S,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _RelayHandler(BaseRequestHandler):
    """One link from gaitid to the broker."""

    def handle(self):
        packets = _packets_from(self.request)
        header, body = next(packets)
        self.protocol_level = body[len(b"\0\4MQTT")]
        if self.protocol_level == paho.MQTTv5 and (answer := next(self.server.answers_to_mqtt_5, None)):
            self.request.sendall(_UNSUPPORTED_PROTOCOL if answer == "unsupported" else b"")
            return
        self.published = self.acknowledged = self.most_in_flight = 0
        self.is_cut, self.has_broker_left = False, threading.Event()
        self.server.links.append(self)
        with socket.create_connection(("127.0.0.1", self.server.broker.port)) as upstream, suppress(OSError):
            threading.Thread(target=self._pass_answers, args=(upstream,), daemon=True).start()
            upstream.sendall(header + body)
            for header, body in packets:
                self.published += header[0] >> 4 == _PUBLISH
                self.most_in_flight = max(self.most_in_flight, self.published - self.acknowledged)
                upstream.sendall(header + body)
            if self.is_cut:
                self.has_broker_left.wait()
            upstream.shutdown(socket.SHUT_RDWR)

    def cut(self):
        """gaitid loses the connection, and the broker is not told."""
        self.is_cut = True
        self.request.shutdown(socket.SHUT_RDWR)

    def _pass_answers(self, upstream):
        for header, body in _packets_from(upstream):
            if header[0] >> 4 == _PUBACK:
                time.sleep(self.server.acknowledgement_delay_s)
                self.acknowledged += 1
            with suppress(OSError):
                self.request.sendall(header + body)
        self.has_broker_left.set()
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)


def _packets_from(connection):
    """Each MQTT packet's fixed header and body. The length has seven bits to a byte; the eighth means more."""
    with suppress(OSError), connection.makefile("rb") as stream:
        while header := stream.read(2):
            while header[-1] & 0x80:
                header += stream.read(1)
            length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(header[1:]))
            yield header, stream.read(length)


class Hooks(ThreadingHTTPServer):
    def __init__(self, has_tls=False):
        """TLS needs `make_certificates`."""
        super().__init__(("127.0.0.1", 0), _Handler)
        if has_tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("server.pem", "server.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if has_tls else 'http'}://127.0.0.1:{self.server_port}"
        self.statuses = {}  # by path
        self.delay_s = 0  # before each answer
        self.is_trickling = False  # while so, an answer's headers never end
        self.requests = []  # path, headers, body and the status given
        threading.Thread(target=self.serve_forever, args=(_POLL_S,), daemon=True).start()

    def __exit__(self, *_):
        self.is_trickling = False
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
        time.sleep(self.server.delay_s)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        with suppress(OSError):
            while self.server.is_trickling:
                self.send_header("X-Wait", "more")
                self.flush_headers()
                time.sleep(_TRICKLE_S)
            self.end_headers()

    def log_message(self, *_):
        pass
