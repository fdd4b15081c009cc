"""Frame in to embedding out, beside a learned pipeline: `python -m benchmarks.learned pose_landmark_lite.tflite`.

The other pipeline is MediaPipe's lite pose network on one crop a frame, which gives a mask, and then layers of
GaitBase's shape (Fan et al., 2023). It is spared its detector. It needs `pip install ai-edge-litert`, the train
extra, and that file, which is in the npm package @mediapipe/pose.
"""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from benchmarks.common import a_stage
from benchmarks.speed import LEAD_IN_S, cost_us, share_looked_at, thermal_frames, with_shadows
from gaitid.service.lab.training.export import onnx_graph
from gaitid.workers.bus.messages import Cycle, Frame
from gaitid.workers.common.networks import Network
from gaitid.workers.matching.model import Model

FPS = 30
_GAITBASE = ((64, 1), (128, 2), (256, 2), (512, 1))  # channels and stride of each block of two convolutions


def gaitbase_layers() -> Network:
    layers, inputs = [nn.Conv2d(1, 64, 3, 1, 1), nn.ReLU()], 64
    for width, stride in _GAITBASE:
        layers += [
            nn.Conv2d(inputs, width, 3, stride, 1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.ReLU(),
        ]
        inputs = width
    return Network(onnx_graph(nn.Sequential(*layers), (1, 64, 44)))


def ours() -> Callable[[int, np.ndarray], Any]:
    stage, model = a_stage(), Model()

    def process(index: int, pixels: np.ndarray) -> Any:
        messages = stage.process(Frame("a", index / FPS, index, pixels))
        return model.describe(each for each in messages if isinstance(each, Cycle))

    return process


def theirs() -> Callable[[int, np.ndarray], Any]:
    pose, layers = Interpreter(sys.argv[1], num_threads=1), gaitbase_layers()
    pose.allocate_tensors()
    (crop,) = pose.get_input_details()
    mask = next(each for each in pose.get_output_details() if tuple(each["shape"]) == (1, 256, 256, 1))

    def process(_: int, pixels: np.ndarray) -> Any:
        picture = cv2.cvtColor(cv2.resize(pixels[60:190, 95:225], (256, 256)), cv2.COLOR_GRAY2RGB)
        pose.set_tensor(crop["index"], picture[None] / np.float32(255))
        pose.invoke()
        return layers.run(cv2.resize(pose.get_tensor(mask["index"])[0], (44, 64))[None, None])

    return process


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for name, frames in (("ordinary video", with_shadows()), ("thermal", thermal_frames((320, 240), 1, 8))):
        own, other = (
            min(cost_us(frames, ours, FPS * LEAD_IN_S) for _ in range(2)),
            cost_us(frames[:90], theirs, 10),
        )
        share = share_looked_at(a_stage(), frames, FPS)
        print(
            f"{name}: {own:.0f} µs against {other:.0f}: {other / own:.0f},",
            f"or {share * other / own:.0f} on the same frames",
        )
