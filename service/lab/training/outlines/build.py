"""The outline network's file, from nothing but the simulator."""

import multiprocessing
import os
from collections.abc import Iterator
from functools import partial

import torch
from torch.utils.data import DataLoader

from service.lab.progress import Progress
from service.lab.training.export import onnx_graph
from service.lab.training.loop import Run, Schedule, descend
from service.lab.training.outlines.figures import Figures, draw_figures
from service.lab.training.outlines.network import OutlineNetwork, outline_loss
from service.lab.training.outlines.pictures import Composer
from workers.common.files import atomic_write
from workers.vision.segmentation.network_inputs import CROP_HEIGHT, CROP_WIDTH, INPUTS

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
    network, cores = OutlineNetwork(), len(os.sched_getaffinity(0))
    # On a processor, composing the pictures takes about as long as learning from them.
    composers = max(1, cores // 2 if run.device == "cpu" else cores - 1)
    torch.set_num_threads(max(1, cores - composers))

    def losses_from(first: int) -> Iterator[torch.Tensor]:
        compose = partial(Composer(figures).batch, size=_BATCH)
        batches = DataLoader(
            range(first, schedule.steps),  # each step's number is its batch's seed
            batch_size=None,
            collate_fn=lambda step: tuple(map(torch.from_numpy, compose(step))),
            num_workers=composers,
            multiprocessing_context="fork",  # so that the figures are shared
            pin_memory=run.device != "cpu",
        )
        for batch in batches:
            inputs, maps = (
                each.to(run.device, non_blocking=True, memory_format=torch.channels_last) for each in batch
            )
            with run.autocast():
                logits = network(inputs)
            yield outline_loss(logits.float(), maps)

    descend(network, losses_from, schedule, run, identity=f"outlines, {schedule}")
    with atomic_write(run.output) as file:
        file.write(onnx_graph(network, (INPUTS, CROP_HEIGHT, CROP_WIDTH)))
    run.checkpoint.unlink(missing_ok=True)
