"""Muon for the convolutions, which learn sooner with it, and AdamW for the rest."""

from typing import Any

import torch
from torch import nn


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        """The network's channels must come last in memory."""
        self._network = network
        kernels = [each for each in network.parameters() if each.ndim == 4]
        # Muon takes no other shape.
        self._matrices = {kernel: _as_matrix(kernel.detach()) for kernel in kernels}
        self._parts = (
            torch.optim.Muon(
                list(self._matrices.values()),
                weight_decay=weight_decay,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(
                [each for each in network.parameters() if each.ndim != 4],
                weight_decay=weight_decay,
                fused=True,
            ),
        )

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        for kernel, matrix in self._matrices.items():
            matrix.grad = _as_matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    """It shares the kernel's memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
