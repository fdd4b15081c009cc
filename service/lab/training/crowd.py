"""How people at large are spread through the embedding, so that the matcher can tell a common walk from a rare one."""

import numpy as np
import torch
from torch.nn import functional

from service.lab.training.augmentation import INPUT_SCALE, augmented
from service.lab.training.examples import Examples
from service.lab.training.network import Encoder
from service.lab.training.trainer import Recipe

_CYCLES, _BATCH = 3000, 100
_DIRECTIONS = 48


@torch.no_grad()
def crowd_of(encoder: Encoder, examples: Examples, recipe: Recipe) -> np.ndarray:
    """The embeddings' main directions as rows, each as long as their RMS along it. No row is any one person's."""
    drawn = np.random.default_rng(0).permutation(len(examples.counts))[:_CYCLES]
    rows = []
    for seed, chosen in enumerate(np.array_split(drawn, 1 + len(drawn) // _BATCH)):
        inputs = torch.from_numpy(augmented(examples, chosen, seed, recipe.chances)[0]) / INPUT_SCALE
        strips = functional.normalize(encoder.cpu().eval()(inputs.permute(0, 3, 1, 2)), dim=2)
        rows.append(functional.normalize(strips.flatten(1)).numpy())
    _, strengths, directions = np.linalg.svd(np.concatenate(rows) / len(drawn) ** 0.5, full_matrices=False)
    return (strengths[:, None] * directions)[:_DIRECTIONS].astype(np.float16)
