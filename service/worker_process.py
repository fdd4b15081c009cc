"""The program that each worker process runs. Its job comes on stdin, where `ps` cannot show a password."""

import gc
import os
import sys

import msgspec

from service.runtime.layout import Job, named_event_links, private_event_links
from workers.bus import loop
from workers.bus.security import close_context
from workers.common.durations import seconds_of
from workers.common.errors import InputError
from workers.store.files import beside


def build(job: Job) -> loop.Worker:
    # Each role imports only its own code: a capture process stays small by never loading numba.
    config, first = job.config, job.cameras[0]
    cameras = {name: config.cameras[name] for name in job.cameras}
    if job.role == "identification":
        from workers.identification.worker import IdentificationWorker, Links, Settings

        private, named = private_event_links(config), named_event_links(config)
        links = Links(
            features=job.features(),
            requests=job.private("requests"),
            questions=job.private("questions"),
            events=list({private.events, named.events}),
            catch_up=list({private.catch_up, named.catch_up}),
        )
        grace_s = seconds_of(config.erasure_grace)
        worker = IdentificationWorker(
            Settings(config.store_path, cameras, config.matching, config.events, grace_s), links
        )
        if config.metrics_port:
            from workers.identification.metrics import serve_metrics

            serve_metrics(worker.health, config.metrics_port)
        return worker
    if job.role == "vision":
        from workers.vision.worker import VisionWorker

        views = job.private(f"views-{job.shares[first]}") if config.console_port else None
        return VisionWorker(
            cameras, job.frames(first), job.features(), beside(config.store_path, "cameras"), views
        )
    if job.role == "console":
        try:
            from service.console.worker import ConsoleWorker
        except ModuleNotFoundError as error:
            raise InputError(
                "the console needs Flask; in gaitid's folder, run: pip install '.[console]'"
            ) from error
        return ConsoleWorker(job)
    from workers.capture.worker import LiveWorker, ReplayWorker

    if job.role == "live":
        return LiveWorker(first, cameras[first], job.frames(first))
    return ReplayWorker(cameras, {name: job.frames(name) for name in cameras})


def main() -> None:
    os.umask(0o077)
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    loop.stop_with_supervisor()
    try:
        with loop.beating():
            worker = build(job)
    except InputError as error:
        loop.report("cannot start", "error", worker=job.name, cause=str(error))
        sys.exit(2)
    gc.freeze()  # or each full collection would walk all of numba, for tens of milliseconds
    loop.run(worker)
    close_context()


if __name__ == "__main__":
    main()
