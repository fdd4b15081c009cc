"""Pictures for people to look at."""

import numpy as np


def displayable(pixels: np.ndarray) -> np.ndarray:
    """A picture, or a pair's left one, as 8-bit grey. Raw counts fill little of their range, so are stretched."""
    pixels = pixels[0] if pixels.ndim == 3 else pixels
    if pixels.dtype == np.uint8:
        return pixels
    low, high = np.percentile(pixels[::2, ::2], [0.1, 99.9])
    return np.clip((pixels - low) * (255 / max(high - low, 50)), 0, 255).astype(np.uint8)
