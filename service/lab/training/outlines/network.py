"""The outline network in PyTorch: a small U-Net (Ronneberger, Fischer and Brox, 2015) that adds its skips."""

import torch
from torch import nn
from torch.nn import functional

from gaitid.workers.vision.segmentation.network_inputs import INPUTS, OTHERS, VISIBLE, WHOLE

_WIDTHS = (16, 32, 48, 80)  # channels at a half, a quarter, an eighth and a sixteenth of the crop's size
_MAPS = 3
_MAP_WEIGHTS = {WHOLE: 1.0, VISIBLE: 0.5, OTHERS: 0.4}
_ENTROPY_WEIGHT = 5.0  # against the Dice loss


class OutlineNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = _WIDTHS
        self.down = nn.ModuleList(
            [
                _block(INPUTS, half, stride=2),
                nn.Sequential(_block(half, quarter, stride=2), _block(quarter, quarter)),
                nn.Sequential(_block(quarter, eighth, stride=2), _block(eighth, eighth)),
            ]
        )
        self.bottom = nn.Sequential(
            _block(eighth, sixteenth, stride=2), _block(sixteenth, sixteenth), _block(sixteenth, eighth)
        )
        self.up = nn.ModuleList([_block(eighth, quarter), _block(quarter, half), _block(half, half)])
        self.maps = nn.Sequential(nn.Conv2d(half, 4 * _MAPS, 1), nn.PixelShuffle(2))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(B, 3, 96, 64) logits."""
        skips = []
        for layer in self.down:
            inputs = layer(inputs)
            skips.append(inputs)
        features = self.bottom(inputs)
        for layer, skip in zip(self.up, reversed(skips), strict=True):
            features = layer(skip + functional.interpolate(features, scale_factor=2.0))
        return self.maps(features)


def outline_loss(logits: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    """Mostly cross-entropy, which keeps the probabilities honest enough to say how sure the network is."""
    over_pixels = (0, 2, 3)
    entropy = functional.binary_cross_entropy_with_logits(logits, maps, reduction="none").mean(over_pixels)
    chances = logits.sigmoid()
    dice = 1 - 2 * (chances * maps).sum(over_pixels) / ((chances + maps).sum(over_pixels) + 1)
    return (_ENTROPY_WEIGHT * entropy + dice) @ logits.new_tensor(list(_MAP_WEIGHTS.values()))


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
