"""More people than a data set has: its own, each with other proportions from every side alike."""

import numpy as np
import torch
from torch.nn import functional

from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

_LANDMARK_ROWS = np.array([0, 10, 22, 34, 48, HEIGHT - 1])  # crown, neck, chest, hips, knees, soles
_SHIFTS_PX = np.array([0, 1.1, 1.8, 1.8, 1.8, 0])
_GIRTH_SPREAD = 0.06


def reshape_people(inputs: torch.Tensor, cycles: int, share: float, rng: np.random.Generator) -> None:
    """In place, for a share of the people in a batch that holds so many cycles of each in turn."""
    rows, middle = np.arange(HEIGHT), (WIDTH - 1) / 2
    for first in np.flatnonzero(rng.random(len(inputs) // cycles) < share) * cycles:
        ys = np.interp(rows, _LANDMARK_ROWS, rng.normal(_LANDMARK_ROWS, _SHIFTS_PX))
        girths = rng.normal(rng.normal(0, _GIRTH_SPREAD), _GIRTH_SPREAD, len(_LANDMARK_ROWS))
        xs = middle + np.outer(np.exp(np.interp(rows, _LANDMARK_ROWS, girths)), np.arange(WIDTH) - middle)
        # Each cycle is also nudged, or the blur that interpolation leaves would tell whose it is.
        places = np.stack(np.broadcast_arrays(xs, ys[:, None]), -1) + rng.uniform(
            -0.45, 0.45, (cycles, 1, 1, 2)
        )
        grid = torch.from_numpy(2 * places / (WIDTH - 1, HEIGHT - 1) - 1).to(inputs.device, torch.float32)
        own = inputs[first : first + cycles]
        own[:] = functional.grid_sample(own.float(), grid, padding_mode="border", align_corners=True)
