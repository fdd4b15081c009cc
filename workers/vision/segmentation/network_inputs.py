"""What the outline network is shown: a crop of the frame and of the background, and hints of who is where."""

import numpy as np

from gaitid.workers.common.kernels import kernel

CROP_WIDTH, CROP_HEIGHT = 64, 96
FIGURE_HEIGHT = 76  # of the person meant, in the crop's pixels
HINT_CELL = 4  # hints are coarse, so that they say where somebody is and cannot be copied as their outline
HINT_SHAPE = (CROP_HEIGHT // HINT_CELL, CROP_WIDTH // HINT_CELL)
INPUTS = 6
# The network's maps: the person meant, hidden parts too; what shows of them; and what shows of anybody else.
WHOLE, VISIBLE, OTHERS = range(3)

_DIFFERENCE_GAIN = 4.0  # a difference of a quarter of the figure's contrast is half of the input's range
_DARK_SHARE = 0.1  # of the mean level; keeps the ratio quiet where both pictures are nearly black


def network_inputs(
    frame: np.ndarray, background: np.ndarray, hints: np.ndarray, *, least_contrast: float
) -> np.ndarray:
    """(6, 96, 64) float32, the same whatever the camera's gain and bit depth.

    `frame` and `background` are (96, 64) float32 in the camera's counts. `hints` is (2, 24, 16) float32: how
    much of each cell the person meant is expected to cover, then everybody else. The channels are the two
    pictures less their common level, their difference, their ratio (which shows shadows), and the hints.
    """
    if not frame.shape == background.shape == (CROP_HEIGHT, CROP_WIDTH) or hints.shape != (2, *HINT_SHAPE):
        raise ValueError("expected two crops and two hints")
    inputs = np.empty((INPUTS, CROP_HEIGHT, CROP_WIDTH), np.float32)
    fill_inputs(inputs, frame, background, hints, least_contrast)
    return inputs


@kernel(fastmath=True, error_model="numpy")
def fill_inputs(
    inputs: np.ndarray, frame: np.ndarray, background: np.ndarray, hints: np.ndarray, least_contrast: float
) -> None:
    seen, empty = frame.ravel(), background.ravel()
    level = np.float32(0)
    for i in range(len(empty)):
        level += empty[i]
    level /= np.float32(len(empty))
    texture = change = squared_change = np.float32(1e-6)
    for i in range(len(empty)):
        texture += (empty[i] - level) ** 2
        change += abs(seen[i] - empty[i])
        squared_change += (seen[i] - empty[i]) ** 2
    # A mean weighted by itself ignores the many pixels that have not changed.
    contrast = max(squared_change / change, np.float32(least_contrast))
    per_count = np.float32(1 / np.sqrt(contrast**2 + texture / len(empty)))
    steepness, dark = np.float32(_DIFFERENCE_GAIN / contrast), np.float32(_DARK_SHARE * abs(level) + 1e-3)

    flat = inputs.reshape(INPUTS, -1)
    for i in range(len(empty)):
        difference = seen[i] - empty[i]
        flat[0, i] = (seen[i] - level) * per_count
        flat[1, i] = (empty[i] - level) * per_count
        flat[2, i] = steepness * difference / (np.float32(1) + abs(steepness * difference))
        flat[3, i] = np.float32(2) * difference / (abs(seen[i]) + abs(empty[i]) + dark)
    for hint in range(2):
        for y in range(CROP_HEIGHT):
            for x in range(CROP_WIDTH):
                inputs[4 + hint, y, x] = hints[hint, y // HINT_CELL, x // HINT_CELL]
