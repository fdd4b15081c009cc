"""Trains a small network of OpenGait's shape on CASIA-B's people 1 to 50, and measures it in the encoder's place."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.common import records, require_data
from gaitid.service.lab.evaluation.dataset import read_samples
from gaitid.service.lab.training.export import onnx_graph
from gaitid.workers.vision.silhouette.volume import unpack

PARTS, CHANNELS, FRAMES = 16, 32, 8
PEOPLE, WALKS = 8, 3  # in a batch
MARGIN = 0.2


class SetNetwork(nn.Module):
    """(batch, frames, 64, 44) to (batch, channels, parts): each frame alone, then the most of each over time."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = nn.Sequential(nn.Conv2d(1, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU())
        self.whole = nn.Sequential(nn.Conv2d(32, CHANNELS, 3, 1, 1), nn.BatchNorm2d(CHANNELS), nn.ReLU())
        self.parts = nn.Parameter(torch.randn(PARTS, 2 * CHANNELS, CHANNELS) / CHANNELS)

    def forward(self, silhouettes: torch.Tensor) -> torch.Tensor:
        each = self.frames(silhouettes.flatten(0, 1)[:, None])
        each = each.reshape(-1, silhouettes.shape[1], *each.shape[1:])
        maps = self.whole(torch.cat([each.amax(1), each.mean(1)], 1))
        return torch.einsum("ncp,pcd->ndp", torch.cat([maps.amax(3), maps.mean(3)], 1), self.parts)


def train(people: list[list[np.ndarray]], steps: int) -> SetNetwork:
    """On each person's walks of (frames, 64, 44), by the triplet loss of each part."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, rng = SetNetwork(), np.random.default_rng(0)
    optimiser, owners = torch.optim.Adam(network.parameters(), 3e-3), torch.arange(PEOPLE * WALKS) // WALKS
    is_same = owners[:, None] == owners
    for _ in range(steps):
        chosen = [people[each] for each in rng.choice(len(people), PEOPLE, replace=False)]
        walks = [own[each] for own in chosen for each in rng.choice(len(own), WALKS, replace=False)]
        batch = torch.tensor(np.array([rng.choice(walk, FRAMES) for walk in walks])).float()
        parts = nn.functional.normalize(network(batch), dim=1)
        cosines = torch.einsum("acp,bcp->abp", parts, parts)
        losses = (MARGIN + cosines[:, None] - cosines[:, :, None])[
            is_same[:, :, None] & ~is_same[:, None]
        ].relu()
        optimiser.zero_grad()
        (losses.sum() / (1 + (losses > 0).sum())).backward()
        optimiser.step()
    return network


def exported(network: nn.Module, shape: tuple[int, ...] = (30, 64, 44)) -> bytes:
    return onnx_graph(network, shape)


def main(casia: Path, folder: Path) -> None:
    people = defaultdict(list)
    for sample in read_samples(casia, "1-50", {}, lambda items, _: iter(items), views_deg=[90]):
        people[sample.person] += [unpack(cycle.silhouettes) for cycle in sample.cycles]
    (folder / "network.onnx").write_bytes(exported(train(list(people.values()), steps=1000)))
    records("calibrate", "decision", "--model", folder / "network.onnx", "-o", folder / "model.npz")
    options = "--people", "51-74", "--views", 90, "--sizes", "1,3,12", "--model", folder / "model.npz"
    (result,) = records("evaluate", "open-set", casia, *options)
    for name in ("strangers_named", "normal_named", "changed_named"):
        print(name, {size: each["percent"] for size, each in result[name].items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(require_data() / "casia-b", Path(scratch))
