"""The training loop: batches of a few cycles of many people, and checkpoints."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from service.lab.training.augmentation import INPUT_SCALE, Chances, augmented
from service.lab.training.examples import Examples
from service.lab.training.losses import TraitLoss, identity_loss
from service.lab.training.network import Encoder
from service.lab.training.optimiser import Optimiser
from service.lab.training.reshaping import reshape_people
from workers.common.errors import InputError
from workers.common.files import atomic_write

_CHECKPOINT_S = 60.0


@dataclass(frozen=True)
class Recipe:
    steps: int
    people: int  # in a batch
    cycles: int  # of each
    learning_rate: float
    weight_decay: float
    chances: Chances
    reshaped_share: float  # of the people
    strip_size: int


def train(
    encoder: Encoder,
    examples: Examples,
    traits: np.ndarray | None,
    recipe: Recipe,
    device: str,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> None:
    """Goes on from the checkpoint, if there is one. `traits` has a row for each person, in order."""
    trait_losses = [] if traits is None else [TraitLoss(traits, encoder.neck.num_features)]
    learner = nn.ModuleList([encoder, *trait_losses]).to(device, memory_format=torch.channels_last).train()
    optimiser = Optimiser(learner, recipe.weight_decay)
    identity, first = f"{recipe} on {len(examples.counts)} cycles, {examples.counts.sum()} frames", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        if saved["identity"] != identity:
            raise InputError(f"{checkpoint}: is from another training run; remove it to start afresh")
        learner.load_state_dict(saved["learner"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    # bfloat16 is twice as quick where the processor has it, and ten times slower where it must be emulated.
    halved = device != "cpu" or torch.cpu._is_avx512_bf16_supported()
    saved_s = time.monotonic()
    for step, (batch, people) in enumerate(_batches(examples, recipe, first, device), first):
        inputs = batch.to(device, non_blocking=True).to(torch.bfloat16 if halved else torch.float32)
        inputs = inputs.div_(INPUT_SCALE).permute(0, 3, 1, 2)
        reshape_people(inputs, recipe.cycles, recipe.reshaped_share, np.random.default_rng([1, step]))
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=halved):
            embeddings = encoder(inputs)
        loss = identity_loss(embeddings, recipe.cycles)
        loss += sum(each(embeddings, people, recipe.cycles) for each in trait_losses)
        share = step / recipe.steps
        optimiser.descend(
            loss, recipe.learning_rate * min(share / 0.03 + 0.01, (1 + math.cos(math.pi * share)) / 2)
        )
        if step % 20 == 0:
            on_step(step, loss.item())
        if time.monotonic() - saved_s > _CHECKPOINT_S:
            state = {"learner": learner.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic_write(checkpoint) as file:
                torch.save(state | {"identity": identity, "step": step + 1}, file)
            saved_s = time.monotonic()


_Batch = tuple[torch.Tensor, np.ndarray]  # inputs, and everybody in an order that begins with their people


def _batches(examples: Examples, recipe: Recipe, first: int, device: str) -> Iterator[_Batch]:
    order = np.argsort(examples.people, kind="stable")
    by_person = np.split(order, np.flatnonzero(np.diff(examples.people[order])) + 1)

    def batch(step: int) -> _Batch:
        rng = np.random.default_rng(step)
        people = rng.permutation(len(by_person))
        owns = [by_person[n] for n in people[: recipe.people]]
        chosen = np.concatenate(
            [rng.choice(own, recipe.cycles, replace=len(own) < recipe.cycles) for own in owns]
        )
        inputs = torch.from_numpy(augmented(examples, chosen, step, recipe.chances)[0])
        return inputs if device == "cpu" else inputs.pin_memory(), people

    threads = 1 if device == "cpu" else len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[_Batch]] = deque()
        for step in range(first, recipe.steps + threads):
            if step < recipe.steps:
                ahead.append(pool.submit(batch, step))
            if step >= first + threads:
                yield ahead.popleft().result()
