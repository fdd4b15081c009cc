"""Training the encoder, on batches of a few cycles of many people."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from service.lab.training.augmentation import INPUT_SCALE, Chances, augmented
from service.lab.training.examples import Examples
from service.lab.training.loop import Run, Schedule, descend
from service.lab.training.losses import TraitLoss, identity_loss
from service.lab.training.network import Encoder
from service.lab.training.reshaping import reshape_people


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    people: int  # in a batch
    cycles: int  # of each
    chances: Chances
    reshaped_share: float  # of the people
    strip_size: int


def train(encoder: Encoder, examples: Examples, traits: np.ndarray | None, recipe: Recipe, run: Run) -> None:
    """`traits` has a row for each person, in order."""
    trait_losses = [] if traits is None else [TraitLoss(traits, encoder.neck.num_features)]

    def losses_from(first: int) -> Iterator[torch.Tensor]:
        for step, (batch, people) in enumerate(_batches(examples, recipe, first, run.device), first):
            inputs = batch.to(run.device, non_blocking=True).float().div_(INPUT_SCALE).permute(0, 3, 1, 2)
            reshape_people(inputs, recipe.cycles, recipe.reshaped_share, np.random.default_rng([1, step]))
            with run.autocast():
                embeddings = encoder(inputs)
            loss = identity_loss(embeddings, recipe.cycles)
            yield loss + sum(each(embeddings, people, recipe.cycles) for each in trait_losses)

    identity = f"{recipe} on {len(examples.counts)} cycles, {examples.counts.sum()} frames"
    descend(nn.ModuleList([encoder, *trait_losses]), losses_from, recipe.schedule, run, identity)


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
        for step in range(first, recipe.schedule.steps + threads):
            if step < recipe.schedule.steps:
                ahead.append(pool.submit(batch, step))
            if step >= first + threads:
                yield ahead.popleft().result()
