"""The one picture of a frame in which figures are sought."""

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.kernels import kernel

_RIG_PICTURE_HEIGHT_PX = 160


def shrink_of(frame: Frame) -> int:
    """A rig needs outlines only to know where to look for heads, so a small picture of its left camera will do."""
    return max(1, frame.pixels.shape[1] // _RIG_PICTURE_HEIGHT_PX) if frame.is_pair else 1


def scale_of(frame: Frame) -> np.ndarray:
    """How many of the camera's own pixels one of the picture's spans, across and down."""
    return shrink_of(frame) * np.divide(frame.size_px, frame.pixels.shape[:-3:-1])


def picture_of(frame: Frame) -> np.ndarray:
    return _thinned(frame.pixels[0], shrink_of(frame)) if frame.is_pair else frame.pixels


@kernel()
def _thinned(image: np.ndarray, step: int) -> np.ndarray:
    out = np.empty((image.shape[0] // step, image.shape[1] // step), image.dtype)
    for y in range(len(out)):
        source, row = image[y * step + step // 2, step // 2 :], out[y]
        for x in range(len(row)):
            row[x] = source[np.uint64(x * step)]
    return out
