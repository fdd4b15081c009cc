"""Training the encoder, on batches of a few cycles of many people."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from gaitid.service.lab.training.augmentation import INPUT_SCALE, Chances, augmented
from gaitid.service.lab.training.examples import Examples
from gaitid.service.lab.training.loop import Run, Schedule, batches_from, descend
from gaitid.service.lab.training.losses import TraitLoss, identity_loss
from gaitid.service.lab.training.network import Encoder
from gaitid.service.lab.training.reshaping import reshape_people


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
        batches = batches_from(_batch_maker(examples, recipe), range(first, recipe.schedule.steps), run)
        for step, (batch, people) in enumerate(batches, first):
            inputs = batch.float().div_(INPUT_SCALE).permute(0, 3, 1, 2)
            reshape_people(inputs, recipe.cycles, recipe.reshaped_share, np.random.default_rng([1, step]))
            with run.autocast():
                embeddings = encoder(inputs)
            loss = identity_loss(embeddings, recipe.cycles)
            yield loss + sum(each(embeddings, people, recipe.cycles) for each in trait_losses)

    identity = f"{recipe} on {len(examples.counts)} cycles, {examples.counts.sum()} frames"
    descend(nn.ModuleList([encoder, *trait_losses]), losses_from, recipe.schedule, run, identity)


def _batch_maker(examples: Examples, recipe: Recipe) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
    """For a step: its inputs, and everybody in an order that begins with their people."""
    order = np.argsort(examples.people, kind="stable")
    by_person = np.split(order, np.flatnonzero(np.diff(examples.people[order])) + 1)

    def batch(step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(step)
        people = rng.permutation(len(by_person))
        owns = [by_person[n] for n in people[: recipe.people]]
        chosen = np.concatenate(
            [rng.choice(own, recipe.cycles, replace=len(own) < recipe.cycles) for own in owns]
        )
        return augmented(examples, chosen, step, recipe.chances)[0], people

    batch(0)  # compiles its kernels once, before the processes that make batches are forked
    return batch
