"""The program that each worker process runs. Its job comes on stdin, where `ps` cannot show a password."""

import sys

import msgspec
import zmq

from service.layout import Job
from workers.bus import loop
from workers.errors import InputError


def build(job: Job) -> loop.Worker:
    # Each role imports only its own code: a capture process stays small by never loading numba.
    config, first = job.config, job.cameras[0]
    cameras = {name: config.cameras[name] for name in job.cameras}
    if job.role == "identification":
        from workers.identification.worker import IdentificationWorker

        return IdentificationWorker(
            config.store_path,
            config.cameras,
            config.matching,
            config.events,
            job.features_endpoint,
            job.requests_endpoint,
        )
    if job.role == "vision":
        from workers.vision import VisionWorker

        return VisionWorker(cameras, job.frames_endpoints[first], job.features_endpoint)
    from workers.capture.worker import LiveWorker, ReplayWorker

    if job.role == "live":
        return LiveWorker(first, cameras[first], job.frames_endpoints[first])
    return ReplayWorker(cameras, job.frames_endpoints)


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    loop.stop_with_supervisor()
    try:
        worker = build(job)
    except InputError as error:
        loop.report("cannot start", "error", cause=str(error))
        sys.exit(2)
    loop.run(worker)
    zmq.Context.instance().destroy()  # waits, within each socket's linger, for the last messages to leave


if __name__ == "__main__":
    main()
