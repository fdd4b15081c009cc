"""The console's process. It subscribes to a camera only while a browser keeps asking for it."""

import threading
import time

import zmq
from waitress import create_server

from service.console.app import create_app
from service.console.token import console_token
from service.runtime.layout import Job
from service.runtime.subscriber import ask
from workers.bus import loop
from workers.bus.endpoints import open_socket
from workers.bus.messages import view_topic
from workers.common.errors import InputError

_WATCHED_S = 3.0


class ConsoleWorker(loop.Worker):
    def __init__(self, job: Job) -> None:
        first, *others = (job.private(f"views-{share}") for share in set(job.shares.values()))
        self._socket = open_socket(zmq.SUB, first, False, 4)
        self._socket.linger = 0
        for link in others:
            self._socket.connect(link.endpoint)
        self._asked_s: dict[bytes, float] = {}
        self._views: dict[bytes, tuple[bytes, float]] = {}  # of the cameras subscribed to, and when each came
        config, questions = job.config, job.private("questions")
        app = create_app(
            config, console_token(config), lambda subject: ask(questions, {"console": subject}), self._latest
        )
        try:
            server = create_server(
                app, host="127.0.0.1", port=config.console_port, max_request_body_size=1024
            )
        except OSError as error:
            raise InputError(
                f"cannot serve the console on port {config.console_port}: {error.strerror}"
            ) from error
        threading.Thread(target=server.run, daemon=True).start()
        loop.report("console open", port=config.console_port, address="see gaitid console")

    def step(self) -> None:
        if self._socket.poll(int(1000 * loop.TICK_S)):
            topic, body = self._socket.recv_multipart()
            if topic in self._views:
                self._views[topic] = body, time.monotonic()

    def tick(self) -> None:
        for topic, asked_s in list(self._asked_s.items()):
            is_watched = time.monotonic() - asked_s < _WATCHED_S
            if is_watched and topic not in self._views:
                self._socket.subscribe(topic)
                self._views[topic] = b"", 0.0
            elif not is_watched and topic in self._views:
                del self._views[topic]
                self._socket.unsubscribe(topic)

    def close(self) -> None:
        pass

    def _latest(self, camera: str) -> bytes | None:
        self._asked_s[view_topic(camera)] = time.monotonic()
        body, came_s = self._views.get(view_topic(camera), (b"", 0.0))
        return body if time.monotonic() - came_s < _WATCHED_S else None
