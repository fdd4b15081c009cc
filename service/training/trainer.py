"""The training loop: batches of a few cycles of many people, a contrastive loss, and checkpoints."""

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
from torch.nn import functional

from service.training.augmentation import INPUT_SCALE, augmented
from service.training.examples import Examples
from service.training.network import Encoder
from service.training.reshaping import reshape_people
from workers.errors import InputError

_CHECKPOINT_S = 60.0
_TEMPERATURE = 0.05  # at twice this, the embedding keeps too few directions to tell new people apart


@dataclass(frozen=True)
class Recipe:
    steps: int
    people: int  # in a batch
    cycles: int  # of each
    learning_rate: float
    weight_decay: float
    chances: tuple[float, ...]  # of each kind of augmentation
    reshaped_share: float  # of the people
    strip_size: int


def train(
    encoder: Encoder,
    examples: Examples,
    recipe: Recipe,
    device: str,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> None:
    """Goes on from the checkpoint, if there is one."""
    encoder.to(device, memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(encoder.parameters(), weight_decay=recipe.weight_decay, fused=True)
    identity, first = f"{recipe} on {len(examples.counts)} cycles, {examples.counts.sum()} frames", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        if saved["identity"] != identity:
            raise InputError(f"{checkpoint}: is from another training run; remove it to start afresh")
        encoder.load_state_dict(saved["encoder"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    # bfloat16 is twice as quick where the processor has it, and ten times slower where it must be emulated.
    halved = device != "cpu" or torch.cpu._is_avx512_bf16_supported()
    saved_s = time.monotonic()
    for step, batch in enumerate(_batches(examples, recipe, first, device), first):
        share = step / recipe.steps
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(
            share / 0.03 + 0.01, (1 + math.cos(math.pi * share)) / 2
        )
        inputs = batch.to(device, non_blocking=True).to(torch.bfloat16 if halved else torch.float32)
        inputs = inputs.div_(INPUT_SCALE).permute(0, 3, 1, 2)
        reshape_people(inputs, recipe.cycles, recipe.reshaped_share, np.random.default_rng([1, step]))
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=halved):
            embeddings = encoder(inputs)
        loss = _identity_loss(embeddings, recipe)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 20 == 0:
            on_step(step, loss.item())
        if time.monotonic() - saved_s > _CHECKPOINT_S:
            state = {"encoder": encoder.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(
                state | {"identity": identity, "step": step + 1}, draft := checkpoint.with_suffix(".part")
            )
            draft.replace(checkpoint)
            saved_s = time.monotonic()


def _batches(examples: Examples, recipe: Recipe, first: int, device: str) -> Iterator[torch.Tensor]:
    order = np.argsort(examples.people, kind="stable")
    by_person = np.split(order, np.flatnonzero(np.diff(examples.people[order])) + 1)

    def batch(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        people = [
            by_person[n]
            for n in rng.choice(len(by_person), min(recipe.people, len(by_person)), replace=False)
        ]
        chosen = np.concatenate(
            [rng.choice(own, recipe.cycles, replace=len(own) < recipe.cycles) for own in people]
        )
        inputs = torch.from_numpy(augmented(examples, chosen, step, np.array(recipe.chances))[0])
        return inputs if device == "cpu" else inputs.pin_memory()

    threads = 1 if device == "cpu" else len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[torch.Tensor]] = deque()
        for step in range(first, recipe.steps + threads):
            if step < recipe.steps:
                ahead.append(pool.submit(batch, step))
            if step >= first + threads:
                yield ahead.popleft().result()


def _identity_loss(embeddings: torch.Tensor, recipe: Recipe) -> torch.Tensor:
    """Each cycle must be nearer every other of its person than anybody else's: strip by strip, and whole."""
    owners = torch.arange(len(embeddings), device=embeddings.device) // recipe.cycles
    same = owners[:, None] == owners
    others = same & ~torch.eye(len(owners), dtype=torch.bool, device=embeddings.device)
    strips = functional.normalize(embeddings, dim=2).transpose(0, 1)
    likeness = strips @ strips.transpose(1, 2)

    def contrast(logits: torch.Tensor) -> torch.Tensor:
        rivals = logits.masked_fill(same, -1e4).logsumexp(-1, keepdim=True)
        return (functional.softplus(rivals - logits) * others).sum(-1).mean() / (recipe.cycles - 1)

    return (contrast(likeness / _TEMPERATURE) + contrast(2 * likeness.mean(0) / _TEMPERATURE)) / 2
