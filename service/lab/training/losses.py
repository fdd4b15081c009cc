"""What the encoder is taught: to tell people apart, and to recognise a simulated person from their traits."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

_TEMPERATURE = 0.05  # at twice this, the embedding keeps too few directions to tell new people apart
_TRAIT_TEMPERATURE, _TRAIT_WEIGHT = 0.035, 2.0
_RIVALS, _HIDDEN = 1024, 256


def identity_loss(embeddings: torch.Tensor, cycles: int) -> torch.Tensor:
    """Each cycle must be nearer every other of its person than anybody else's: strip by strip, and whole."""
    owners = torch.arange(len(embeddings), device=embeddings.device) // cycles
    same = owners[:, None] == owners
    others = same & ~torch.eye(len(owners), dtype=torch.bool, device=embeddings.device)
    strips = functional.normalize(embeddings, dim=2).transpose(0, 1)
    likeness = strips @ strips.transpose(1, 2)

    def contrast(logits: torch.Tensor) -> torch.Tensor:
        rivals = logits.masked_fill(same, -1e4).logsumexp(-1, keepdim=True)
        return (functional.softplus(rivals - logits) * others).sum(-1).mean() / (cycles - 1)

    return (contrast(likeness / _TEMPERATURE) + contrast(2 * likeness.mean(0) / _TEMPERATURE)) / 2


class TraitLoss(nn.Module):
    """A small network embeds people from their true traits, and each cycle must pick its own person from those.

    So a cycle meets a thousand rivals for less than a batch's few dozen cost, and the close ones teach fine detail.
    """

    def __init__(self, traits: np.ndarray, embedding_size: int) -> None:
        super().__init__()
        self.register_buffer("traits", torch.from_numpy(traits).float(), persistent=False)
        self.network = nn.Sequential(
            nn.Linear(traits.shape[1], _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, embedding_size)
        )

    def forward(self, embeddings: torch.Tensor, people: torch.Tensor, cycles: int) -> torch.Tensor:
        """`people` are everybody in a random order, the batch's own first."""
        made = self.network(self.traits[people[:_RIVALS]]).view(-1, *embeddings.shape[1:])
        seen, made = (functional.normalize(each, dim=2).flatten(1) for each in (embeddings, made))
        owners = torch.arange(len(seen), device=seen.device) // cycles
        cosines = seen @ made.T / embeddings.shape[1]
        return _TRAIT_WEIGHT * functional.cross_entropy(cosines / _TRAIT_TEMPERATURE, owners)
