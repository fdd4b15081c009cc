"""The gait silhouette volume: outlines scaled to one height, centred, and packed a column to a word."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import SILHOUETTE_HEIGHT, SILHOUETTE_WIDTH

HEIGHT, WIDTH = SILHOUETTE_HEIGHT, SILHOUETTE_WIDTH


def align(mask: np.ndarray) -> np.ndarray:
    """A tightly cropped 0/1 mask (H, W) as (44,) uint64 columns, centred on the trunk."""
    if mask.ndim != 2 or mask.dtype != np.uint8 or mask.size == 0:
        raise ValueError("expected a two-dimensional uint8 mask")
    return _align(mask)


def unpack(columns: np.ndarray) -> np.ndarray:
    """(..., 44) uint64 as (..., 64, 44) uint8 images of 0 and 1."""
    as_bytes = np.ascontiguousarray(columns, "<u8").view(np.uint8).reshape(*columns.shape, 8)
    return np.unpackbits(as_bytes, axis=-1, bitorder="little").swapaxes(-1, -2)


def pack(images: np.ndarray) -> np.ndarray:
    """The inverse of `unpack`."""
    as_bytes = np.packbits(images.swapaxes(-1, -2), axis=-1, bitorder="little")
    return np.ascontiguousarray(as_bytes).view("<u8")[..., 0]


@kernel(fastmath=True)
def _align(mask: np.ndarray) -> np.ndarray:
    height, width = mask.shape
    # Arms and legs swing, so the centre comes from the rows above the knees.
    counts = np.zeros(width, np.int32)
    for y in range(max(1, (2 * height) // 3)):
        row = mask[y]
        for x in range(width):
            counts[x] += row[x]
    moment = total = 0.0
    for x in range(width):
        moment += counts[x] * (x + 0.5)
        total += counts[x]
    centre = moment / total if total else width / 2

    # Each output pixel is the majority of the area under it, read off running sums.
    scale = height / HEIGHT
    edges = np.minimum(np.maximum(centre + (np.arange(WIDTH + 1) - WIDTH / 2) * scale, 0.0), width)
    whole = np.minimum(edges, width - 1).astype(np.uint32)
    part = (edges - whole).astype(np.float32)
    columns = np.zeros(WIDTH, np.uint64)
    band = np.empty(width, np.float32)
    running = np.zeros(width + 1, np.float32)
    for out_y in range(HEIGHT):
        upper, lower = out_y * scale, (out_y + 1) * scale
        band[:] = 0
        for y in range(int(upper), min(int(lower) + 1, height)):
            weight, row = np.float32(min(lower, y + 1) - max(upper, y)), mask[y]
            for x in range(width):
                band[x] += weight * np.float32(row[x])
        for x in range(width):
            running[x + 1] = running[x] + band[x]
        before = running[whole[0]] + part[0] * band[whole[0]]
        for out_x in range(WIDTH):
            after = running[whole[out_x + 1]] + part[out_x + 1] * band[whole[out_x + 1]]
            columns[out_x] |= np.uint64(after - before > 0.5 * scale * scale) << np.uint64(out_y)
            before = after
    return columns
