"""The console's process."""

import copy
import json
import logging
import re
import threading
from typing import Any
from urllib.parse import urlsplit

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask

from gaitid.service.console.api import ROUTES
from gaitid.service.console.app import LOCAL_HOSTS, create_app
from gaitid.service.console.routes import MAX_BODY_BYTES, MAX_FILE_MB, PREFIX
from gaitid.service.console.site import Site
from gaitid.service.console.tokens import Tokens
from gaitid.service.runtime.layout import Job
from gaitid.workers.bus import loop
from gaitid.workers.common.errors import InputError

_THREADS = 32  # each event stream holds one, and so does each sighting until its walker has left


class _JsonErrorTask(ErrorTask):
    """For the requests that waitress refuses before the application sees them, such as one that is too large."""

    def execute(self) -> None:
        error = self.request.error
        body = json.dumps({"error": f"{error.reason}: {error.body}"}).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.write(body)


def _channel_class(tokens: Tokens) -> type:
    """waitress reads a whole body before the application sees it, so who may send a large one is settled here."""
    upload_paths = [PREFIX + re.sub("{.*?}", "[^/]+", each.path) for each in ROUTES if each.takes_file]

    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if any(re.fullmatch(each, self.path) for each in upload_paths):
                token = tokens.find(self.headers.get("AUTHORIZATION", "").partition(" ")[2])
                if token and token.can_write:
                    self.adj: Any = copy.copy(self.adj)
                    self.adj.max_request_body_size = MAX_FILE_MB << 20

    class Channel(HTTPChannel):
        error_task_class, parser_class = _JsonErrorTask, Parser

    return Channel


class ConsoleWorker(loop.Worker):
    def __init__(self, job: Job) -> None:
        self._site, port = Site(job), job.config.console_port
        self._app = create_app(self._site)
        logging.getLogger("waitress").setLevel(logging.ERROR)
        try:
            server = create_server(
                self._app,
                host="127.0.0.1",
                port=port,
                threads=_THREADS,
                max_request_body_size=MAX_BODY_BYTES,
            )
        except OSError as error:
            raise InputError(f"cannot serve the console on port {port}: {error.strerror}") from error
        server.channel_class = _channel_class(self._site.tokens)
        threading.Thread(target=server.run, daemon=True).start()
        loop.report("console open", port=port, address="see gaitid console")

    def adopt(self, job: Job) -> None:
        self._site.job = job
        own_host = urlsplit(job.config.console_url or "").hostname
        self._app.config["TRUSTED_HOSTS"] = [*LOCAL_HOSTS, *filter(None, [own_host])]
        self._site.views.connect({job.private(f"views-{share}") for share in job.shares.values()})

    def step(self) -> None:
        self._site.views.receive(loop.TICK_S)

    def tick(self) -> None:
        self._site.views.follow_demand()
        self._site.enrolments.forget_lapsed()
