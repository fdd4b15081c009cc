"""The outline network's file, from nothing but the simulator."""

import multiprocessing
import os
from collections.abc import Iterator
from functools import partial

import torch

from gaitid.service.lab.progress import Progress
from gaitid.service.lab.training.export import onnx_graph
from gaitid.service.lab.training.loop import Run, Schedule, batches_from, descend
from gaitid.service.lab.training.outlines.figures import Figures, draw_figures
from gaitid.service.lab.training.outlines.network import OutlineNetwork, outline_loss
from gaitid.service.lab.training.outlines.pictures import Composer
from gaitid.workers.common.files import atomic_write
from gaitid.workers.vision.segmentation.network_inputs import CROP_HEIGHT, CROP_WIDTH, INPUTS

SCHEDULE = Schedule(steps=15_000, learning_rate=8e-3, weight_decay=0.03)
_BATCH = 128
_PICTURES_PER_PERSON, _MIN_PEOPLE = 200, 40
_PEOPLE_PER_TASK = 100


def drawn_figures(steps: int, progress: Progress) -> Figures:
    people = max(steps * _BATCH // _PICTURES_PER_PERSON, _MIN_PEOPLE)
    tasks = [
        range(first, min(first + _PEOPLE_PER_TASK, people)) for first in range(0, people, _PEOPLE_PER_TASK)
    ]
    with multiprocessing.get_context("fork").Pool(min(len(tasks), len(os.sched_getaffinity(0)))) as pool:
        parts = pool.imap(draw_figures, tasks)
        return Figures.joined([next(parts) for _ in progress(tasks, "Drawing people")])


def build_outline_network(figures: Figures, schedule: Schedule, run: Run) -> None:
    network, compose = OutlineNetwork(), partial(Composer(figures).batch, size=_BATCH)

    def losses_from(first: int) -> Iterator[torch.Tensor]:
        for batch in batches_from(compose, range(first, schedule.steps), run):
            inputs, maps = (each.contiguous(memory_format=torch.channels_last) for each in batch)
            with run.autocast():
                logits = network(inputs)
            yield outline_loss(logits.float(), maps)

    descend(network, losses_from, schedule, run, identity=f"outlines, {schedule}")
    with atomic_write(run.output) as file:
        file.write(onnx_graph(network, (INPUTS, CROP_HEIGHT, CROP_WIDTH)))
    run.checkpoint.unlink(missing_ok=True)
