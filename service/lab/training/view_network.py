"""Training the small network that tells the view."""

import numpy as np
import torch
from torch import nn

from gaitid.service.lab.training.augmentation import INPUT_SCALE, augmented
from gaitid.service.lab.training.examples import Examples
from gaitid.service.lab.training.network import ViewNetwork
from gaitid.service.lab.training.trainer import Recipe
from gaitid.workers.vision.silhouette.view import VIEW_BINS

_BATCH, _EPOCHS = 256, 24
_MAX_CYCLES = 12_000  # cycles; more add little to so small a network
_MAX_DRAWS = 40_000


def fit_view_network(examples: Examples, recipe: Recipe) -> ViewNetwork:
    torch.manual_seed(0)
    count = min(len(examples.counts), _MAX_CYCLES)
    draws = np.resize(np.arange(count), min(4 * count, _MAX_DRAWS))
    batches = []
    for seed, chosen in enumerate(
        np.array_split(np.random.default_rng(0).permutation(draws), 1 + len(draws) // _BATCH)
    ):
        inputs, views_deg = augmented(examples, chosen, seed, recipe.chances)
        pooled = ViewNetwork.inputs_from(torch.from_numpy(inputs).permute(0, 3, 1, 2) / INPUT_SCALE)
        batches.append((pooled, torch.from_numpy(views_deg).float()))
    network = ViewNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, total_steps=_EPOCHS * len(batches), pct_start=0.1
    )
    for pooled_inputs, labels_deg in batches * _EPOCHS:
        optimiser.zero_grad()
        _view_loss(network(pooled_inputs), labels_deg).backward()
        optimiser.step()
        schedule.step()
    return network


def _view_loss(logits: torch.Tensor, views_deg: torch.Tensor) -> torch.Tensor:
    bins_deg = torch.arange(VIEW_BINS) * (360 / VIEW_BINS)
    return nn.functional.cross_entropy(
        logits, (40 * torch.deg2rad(views_deg[:, None] - bins_deg).cos()).softmax(1)
    )
