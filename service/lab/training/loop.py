"""The one training loop: its schedule, and checkpoints from which it resumes exactly."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from gaitid.service.lab.training.optimiser import Optimiser
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.files import atomic_write

CHECKPOINT_S = 60.0
_WARM_UP_SHARE, _FIRST_RATE_SHARE = 0.03, 0.01
_REPORT_STEPS = 20


class Schedule(NamedTuple):
    steps: int
    learning_rate: float
    weight_decay: float

    def rate_at(self, step: int) -> float:
        """It rises in a line, then falls as a cosine."""
        share = step / self.steps
        return self.learning_rate * min(
            share / _WARM_UP_SHARE + _FIRST_RATE_SHARE, (1 + math.cos(math.pi * share)) / 2
        )


class Run(NamedTuple):
    """Where one training runs, and what it writes."""

    output: Path
    device: str
    on_step: Callable[[int, float], None]  # given the step and its loss

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(f"{self.output.name}.checkpoint")

    def autocast(self) -> torch.autocast:
        """bfloat16 is twice as quick where the processor has it, and ten times slower where it must be emulated."""
        has_bfloat16 = self.device != "cpu" or torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device, torch.bfloat16, enabled=has_bfloat16)


def batches_from(
    make: Callable[[int], tuple[np.ndarray, ...]], steps: range, run: Run
) -> Iterator[list[torch.Tensor]]:
    """Each step's batch, made from its number by other processes, and moved to the device."""
    cores = len(os.sched_getaffinity(0))
    makers = max(1, cores // 2 if run.device == "cpu" else cores - 2)
    torch.set_num_threads(max(1, cores - makers))
    batches = DataLoader(
        steps,
        batch_size=None,
        collate_fn=lambda step: tuple(map(torch.from_numpy, make(step))),
        num_workers=makers,
        multiprocessing_context="fork",  # so that the examples are shared
        pin_memory=run.device != "cpu",
        generator=torch.Generator(),  # or it would draw from the one that training uses
    )
    for batch in batches:
        yield [each.to(run.device, non_blocking=True) for each in batch]


def descend(
    learner: nn.Module,
    losses_from: Callable[[int], Iterable[torch.Tensor]],
    schedule: Schedule,
    run: Run,
    identity: str,
) -> None:
    """`losses_from` gives each step's loss from a given step on. A checkpoint is used only if its identity is this."""
    learner.to(run.device, memory_format=torch.channels_last).train()
    optimiser, first = Optimiser(learner, schedule.weight_decay), 0
    if run.checkpoint.exists():
        saved = torch.load(run.checkpoint, map_location=run.device, weights_only=True)
        if saved["identity"] != identity:
            raise InputError(f"{run.checkpoint}: is from another training run; remove it to start afresh")
        learner.load_state_dict(saved["learner"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    saved_s = time.monotonic()
    for step, loss in enumerate(losses_from(first), first):
        optimiser.descend(loss, schedule.rate_at(step))
        if step % _REPORT_STEPS == 0:
            run.on_step(step, loss.item())
        if time.monotonic() - saved_s > CHECKPOINT_S:
            state = {"learner": learner.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic_write(run.checkpoint) as file:
                torch.save(state | {"identity": identity, "step": step + 1}, file)
            saved_s = time.monotonic()
