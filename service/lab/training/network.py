"""The encoder and the view network in PyTorch."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gaitid.service.lab.training.export import onnx_graph
from gaitid.workers.matching.likeness import STRIPS
from gaitid.workers.vision.silhouette.channels import CHANNELS
from gaitid.workers.vision.silhouette.view import VIEW_BINS
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

POOL = None
# Each convolution's channels, and its strides down and across.
LAYERS = ((32, (2, 2)), (48, (1, 1)), POOL, (96, (1, 1)), (128, (1, 2)), (192, (1, 1)))
_VIEW_CELL_PX, _VIEW_HIDDEN = (4, 2), 48


class Encoder(nn.Module):
    """Convolutions, then each horizontal strip pooled and projected on its own."""

    def __init__(self, strip_size: int) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        width = CHANNELS
        for layer in LAYERS:
            if layer is POOL:
                blocks.append(nn.MaxPool2d(2))
            else:
                convolution = nn.Conv2d(width, layer[0], 3, layer[1], 1, bias=False)
                blocks += [convolution, nn.BatchNorm2d(width := layer[0]), nn.ReLU(inplace=True)]
        self.trunk = nn.Sequential(*blocks)
        self.strips = nn.Parameter(torch.randn(STRIPS, width, strip_size) / width**0.5)
        self.neck = nn.BatchNorm1d(STRIPS * strip_size, affine=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(B, 16, strip size) embeddings."""
        maps = self.trunk(inputs).permute(0, 2, 3, 1)
        embeddings = torch.einsum("bsc,scd->bsd", maps.mean(2) + maps.max(2).values, self.strips).float()
        return self.neck(embeddings.flatten(1)).unflatten(1, (STRIPS, -1))


class ViewNetwork(nn.Sequential):
    """It tells the view. It is a network of its own, as the encoder is taught to ignore which way people face."""

    def __init__(self) -> None:
        inputs = CHANNELS * (HEIGHT // _VIEW_CELL_PX[0]) * (WIDTH // _VIEW_CELL_PX[1])
        super().__init__(nn.Linear(inputs, _VIEW_HIDDEN), nn.ReLU(), nn.Linear(_VIEW_HIDDEN, VIEW_BINS))

    @staticmethod
    def inputs_from(channels: torch.Tensor) -> torch.Tensor:
        return functional.avg_pool2d(channels, _VIEW_CELL_PX).flatten(1)


class Describer(nn.Module):
    """Both networks as the service runs them: a cycle's channels in, its unit embedding and view logits out."""

    def __init__(self, encoder: Encoder, view: ViewNetwork) -> None:
        super().__init__()
        self.trunk, self.strips, self.neck, self.view = encoder.trunk, encoder.strips, encoder.neck, view

    def forward(self, channels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        strips = functional.normalize(Encoder.forward(self, channels), dim=2)
        return strips.flatten(1) / STRIPS**0.5, self.view(ViewNetwork.inputs_from(channels))

    def arrays(self) -> dict[str, np.ndarray]:
        """For the model's file: the graph, and the weights by name, from which another training can start."""
        graph = onnx_graph(self, (CHANNELS, HEIGHT, WIDTH))
        weights = {
            name: value.numpy().astype(np.float16) for name, value in self.state_dict().items() if value.ndim
        }
        return weights | {"encoder_onnx": np.frombuffer(graph, np.uint8)}


def load_trunk(encoder: Encoder, arrays: dict[str, np.ndarray]) -> None:
    """The strips start afresh: a trained set has dropped whatever did not tell its own people apart."""
    state = encoder.trunk.state_dict()
    encoder.trunk.load_state_dict(
        {
            name: torch.from_numpy(arrays[f"trunk.{name}"]) if value.ndim else value
            for name, value in state.items()
        }
    )
