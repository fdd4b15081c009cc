"""The encoder in PyTorch, and its export to what the service runs."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from workers.silhouette.channels import CHANNELS
from workers.silhouette.volume import HEIGHT, WIDTH

POOL = None
# Each convolution's channels, and its strides down and across.
LAYERS = ((32, (2, 2)), (48, (1, 1)), POOL, (96, (1, 1)), (128, (1, 2)), (192, (1, 1)))
STRIPS = 16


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
        return self.neck(embeddings.flatten(1)).view(embeddings.shape)


def exported(encoder: Encoder) -> dict[str, np.ndarray]:
    """The model file's arrays: every weight by name, and the trunk again as ONNX for OpenCV."""
    encoder = encoder.cpu().eval()
    nodes, weights, last = [], [], "inputs"
    for index, block in enumerate(encoder.trunk):
        name = f"layer{index}"
        if isinstance(block, nn.Conv2d):
            fused = fuse_conv_bn_eval(block, encoder.trunk[index + 1])
            weights += [
                numpy_helper.from_array(p.detach().contiguous().numpy(), f"{name}.{key}")
                for key, p in fused.named_parameters()
            ]
            shape: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": list(block.stride)}
            nodes.append(helper.make_node("Conv", [last, f"{name}.weight", f"{name}.bias"], [name], **shape))
        elif isinstance(block, nn.MaxPool2d):
            nodes.append(helper.make_node("MaxPool", [last], [name], kernel_shape=[2, 2], strides=[2, 2]))
        elif isinstance(block, nn.ReLU):
            nodes.append(helper.make_node("Relu", [last], [name]))
        last = nodes[-1].output[0]
    blank = torch.zeros(1, CHANNELS, HEIGHT, WIDTH)
    shapes = {"inputs": blank.shape, last: encoder.trunk(blank).shape}
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in shapes.items()
    )
    graph = helper.make_graph(nodes, "trunk", inputs, outputs, weights)
    trunk = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()
    arrays = {
        name: value.numpy().astype(np.float16) for name, value in encoder.state_dict().items() if value.ndim
    }
    return arrays | {"trunk_onnx": np.frombuffer(trunk, np.uint8)}


def load_trunk(encoder: Encoder, arrays: dict[str, np.ndarray]) -> None:
    """The strips start afresh: a trained set has dropped whatever did not tell its own people apart."""
    state = encoder.trunk.state_dict()
    encoder.trunk.load_state_dict(
        {
            name: torch.from_numpy(arrays[f"trunk.{name}"]) if value.ndim else value
            for name, value in state.items()
        }
    )
