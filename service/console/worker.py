"""The console's process."""

import json
import logging
import threading

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from gaitid.service.console.app import create_app
from gaitid.service.console.site import Site
from gaitid.service.runtime.layout import Job
from gaitid.workers.bus import loop
from gaitid.workers.common.errors import InputError

MAX_BODY_BYTES = 16 << 10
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


class _JsonErrorChannel(HTTPChannel):
    error_task_class = _JsonErrorTask


class ConsoleWorker(loop.Worker):
    def __init__(self, job: Job) -> None:
        self._site, port = Site(job), job.config.console_port
        logging.getLogger("waitress").setLevel(logging.ERROR)
        try:
            server = create_server(
                create_app(self._site),
                host="127.0.0.1",
                port=port,
                threads=_THREADS,
                max_request_body_size=MAX_BODY_BYTES,
            )
        except OSError as error:
            raise InputError(f"cannot serve the console on port {port}: {error.strerror}") from error
        server.channel_class = _JsonErrorChannel
        threading.Thread(target=server.run, daemon=True).start()
        loop.report("console open", port=port, address="see gaitid console")

    def adopt(self, job: Job) -> None:
        self._site.job = job
        self._site.views.connect({job.private(f"views-{share}") for share in job.shares.values()})

    def step(self) -> None:
        self._site.views.receive(loop.TICK_S)

    def tick(self) -> None:
        self._site.views.follow_demand()
