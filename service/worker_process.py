"""The program that each worker process runs. Its job comes on stdin, where `ps` cannot show a password.

Each role imports only its own code: a capture process stays small by never loading numba.
"""

import gc
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from gaitid.service.runtime.layout import Job, identification_settings, named_event_links, private_event_links
from gaitid.workers.bus import loop
from gaitid.workers.bus.security import close_context
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.files import beside


class Running(NamedTuple):
    worker: loop.Worker
    adopt: Callable[[Job], None] = lambda _: None  # takes over a job that has the same fixed part


def identification(job: Job) -> Running:
    from gaitid.workers.identification.worker import IdentificationWorker, Links

    private, named = private_event_links(job.config), named_event_links(job.config)
    links = Links(
        features=job.features(),
        requests=job.private("requests"),
        questions=job.private("questions"),
        events=list({private.events, named.events}),
        catch_up=list({private.catch_up, named.catch_up}),
    )
    worker = IdentificationWorker(identification_settings(job.config), links)
    if job.config.metrics_port:
        from gaitid.workers.identification.health.metrics import serve_metrics

        serve_metrics(worker.core.health, job.config.metrics_port)
    return Running(worker, lambda job: worker.adopt(identification_settings(job.config)))


def vision(job: Job) -> Running:
    from gaitid.workers.vision.worker import Links, VisionWorker

    links = Links(job.frames(job.share), job.features(), job.private(f"views-{job.share}"))
    worker = VisionWorker(links, beside(job.config.store_path, "cameras"))
    return Running(worker, lambda job: worker.adopt(job.camera_settings, job.config.review.snapshots))


def live(job: Job) -> Running:
    from gaitid.workers.capture.worker import LiveWorker

    (name,) = job.cameras
    return Running(LiveWorker(name, job.config.cameras[name], job.frames_of_cameras()[name]))


def replay(job: Job) -> Running:
    from gaitid.workers.capture.worker import ReplayWorker

    worker = ReplayWorker()
    return Running(worker, lambda job: worker.adopt(job.camera_settings, job.frames_of_cameras()))


def console(job: Job) -> Running:
    try:
        from gaitid.service.console.worker import ConsoleWorker
    except ModuleNotFoundError as error:
        raise InputError(
            "the console needs Flask; in gaitid's folder, run: pip install '.[console]'"
        ) from error
    worker = ConsoleWorker(job)
    return Running(worker, worker.adopt)


def outputs(job: Job) -> Running:
    from gaitid.workers.outputs.worker import OutputsWorker, destinations_of

    config = job.config
    destinations = destinations_of(config.store_path, config.mqtt, config.webhooks)
    events = private_event_links(config).events
    return Running(OutputsWorker(config.store_path, destinations, events, job.private("requests")))


def backups(job: Job) -> Running:
    from gaitid.service.runtime.backups import BackupWorker

    assert job.config.backups
    return Running(BackupWorker(job.config.store_path, job.config.backups, job.private("requests")))


def check(job: Job) -> Running:
    from gaitid.service.runtime.preflight import Preflight

    return Running(Preflight(job))


ROLES = {
    role.__name__: role for role in (identification, vision, live, replay, console, outputs, backups, check)
}


def load_kernels(job: Job) -> None:
    if job.role == "vision":
        from gaitid.workers.vision.warm_up import warm_up

        warm_up({camera.kind for camera in job.camera_settings.values()})


def main() -> None:
    os.umask(0o077)
    orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    job = msgspec.json.decode(orders.readline(), type=Job)

    def prepare(line: bytes) -> Callable[[], None]:
        changed = msgspec.json.decode(line, type=Job)
        load_kernels(changed)

        def carry_out() -> None:
            running.adopt(changed)
            loop.report("adopted")

        return carry_out

    loop.follow_supervisor(orders, prepare)
    try:
        with loop.beating():
            load_kernels(job)
            running = ROLES[job.role](job)
            running.adopt(job)
        gc.freeze()  # or each full collection would walk all of numba, for tens of milliseconds
        loop.run(running.worker)
    except InputError as error:
        loop.report("cannot start", "error", worker=job.name, cause=str(error))
        sys.exit(2)
    close_context()


if __name__ == "__main__":
    main()
