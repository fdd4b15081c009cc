"""The console's process."""

import logging
import threading

from waitress import create_server

from service.console.app import create_app
from service.console.site import Site
from service.runtime.layout import Job
from workers.bus import loop
from workers.common.errors import InputError

MAX_BODY_BYTES = 16 << 10
_THREADS = 32  # each event stream holds one, and so does each sighting until its walker has left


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
        threading.Thread(target=server.run, daemon=True).start()
        loop.report("console open", port=port, address="see gaitid console")

    def adopt(self, job: Job) -> None:
        self._site.job = job
        self._site.views.connect({job.private(f"views-{share}") for share in job.shares.values()})

    def step(self) -> None:
        self._site.views.receive(loop.TICK_S)

    def tick(self) -> None:
        self._site.views.follow_demand()
