"""Opens the files that changed jobs name, in a process of its own, before any running worker is touched."""

from gaitid.service.runtime.layout import Job
from gaitid.workers.bus import loop


class Preflight(loop.Worker):
    """Making one is the whole check."""

    def __init__(self, job: Job) -> None:
        config = job.config
        if "replay" in job.tries:
            from gaitid.workers.capture.replay import check_readable

            check_readable(job.camera_settings)
        if "vision" in job.tries:
            from gaitid.workers.vision.stages import stage_for

            for name, settings in job.camera_settings.items():
                stage_for(name, settings)
        if "identification" in job.tries:
            from gaitid.workers.matching.model import Model

            Model(config.matching.model_path)
        if "outputs" in job.tries:
            from gaitid.workers.outputs.worker import destinations_of

            destinations_of(config.store_path, config.mqtt, config.webhooks)

    def step(self) -> None:
        loop.stopping.wait(loop.TICK_S)
