"""A PyTorch network as the ONNX graph that the service runs."""

import io
import warnings

import torch
from torch import nn


def onnx_graph(network: nn.Module, input_shape: tuple[int, ...]) -> bytes:
    """It takes a batch of any size."""
    graph, example = io.BytesIO(), torch.zeros(1, *input_shape)
    network = network.cpu().eval().to(memory_format=torch.contiguous_format)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The newer exporter needs another package, and writes the paths of source files into the graph.
        torch.onnx.export(
            network,
            (example,),
            graph,
            dynamo=False,
            input_names=["inputs"],
            dynamic_axes={"inputs": {0: "batch"}},
        )
    return graph.getvalue()
