"""The small network that tells the view. It is its own, as the encoder is taught to ignore which way people face."""

import numpy as np
import torch
from torch import nn

from service.training.augmentation import INPUT_SCALE, augmented
from service.training.examples import Examples
from service.training.trainer import Recipe
from workers.silhouette.view import VIEW_BINS, view_inputs

_HIDDEN, _BATCH, _EPOCHS = 48, 256, 24
_MAX_CYCLES = 12_000  # cycles; more add little to so small a network
_MAX_DRAWS = 40_000


def fit_view_network(examples: Examples, recipe: Recipe) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    count = min(len(examples.counts), _MAX_CYCLES)
    draws = np.resize(np.arange(count), min(4 * count, _MAX_DRAWS))
    batches = []
    for seed, chosen in enumerate(
        np.array_split(np.random.default_rng(0).permutation(draws), 1 + len(draws) // _BATCH)
    ):
        inputs, views_deg = augmented(examples, chosen, seed, np.array(recipe.chances))
        pooled = view_inputs(inputs.transpose(0, 3, 1, 2).astype(np.float32, "C")) / INPUT_SCALE
        batches.append((torch.from_numpy(pooled), torch.from_numpy(views_deg).float()))
    network = nn.Sequential(
        nn.Linear(batches[0][0].shape[1], _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, VIEW_BINS)
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, total_steps=_EPOCHS * len(batches), pct_start=0.1
    )
    for pooled_inputs, labels_deg in batches * _EPOCHS:
        optimiser.zero_grad()
        _view_loss(network(pooled_inputs), labels_deg).backward()
        optimiser.step()
        schedule.step()
    return {f"view.{name}": value.numpy().astype(np.float16) for name, value in network.state_dict().items()}


def _view_loss(logits: torch.Tensor, views_deg: torch.Tensor) -> torch.Tensor:
    bins_deg = torch.arange(VIEW_BINS) * (360 / VIEW_BINS)
    return nn.functional.cross_entropy(
        logits, (40 * torch.deg2rad(views_deg[:, None] - bins_deg).cos()).softmax(1)
    )
