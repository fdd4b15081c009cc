"""Running a neural network, by ONNX Runtime."""

import os
from collections.abc import Mapping

import numpy as np

# Its Privacy.md: official builds report to Microsoft unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_ERRORS_ONLY = 3


class Network:
    """It may be run from several threads at once, and uses only the one that calls it."""

    def __init__(self, graph: bytes, weights: Mapping[str, np.ndarray] | None = None) -> None:
        """`weights` are for a graph that was exported without its own. Raises ValueError if it is no graph."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _ERRORS_ONLY
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower class
            raise ValueError(str(error)) from error
        self._input, *others = (each.name for each in self._session.get_inputs())
        # None where an axis may have any length.
        self.input_shape = tuple(
            each if isinstance(each, int) else None for each in self._session.get_inputs()[0].shape
        )
        if missing := set(others) - (weights or {}).keys():
            raise ValueError(f"it takes further inputs: {', '.join(sorted(missing))}")
        self._weights = {name: (weights or {})[name].astype(np.float32) for name in others}

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, {self._input: batch, **self._weights})
        return outputs
