"""The direction from which a walker is seen: 0 toward the camera, 90 to the left, 180 away, 270 to the right."""

import numpy as np
from numpy.typing import ArrayLike

VIEW_BINS = 24
SAME_VIEW_DEG = 20.0  # walks that are seen from within this angle can be compared directly
# Left and right are one direction here, as the matcher mirrors.
DIRECTIONS_DEG = {"toward": 0, "slanting toward": 45, "across": 90, "slanting away": 135, "away": 180}
_BINS_DEG = np.arange(VIEW_BINS) * 360 / VIEW_BINS
_BINS = np.exp(1j * np.radians(_BINS_DEG))
_MAX_MOTION_LOGITS = 8.0


def estimate_view(shape_logits: np.ndarray, travel: tuple[float, float]) -> float:
    """The silhouettes give the angle well, but front and back look alike. The track's motion settles that."""
    rightward, growth = travel
    leftness, nearing = np.tanh(-rightward / 0.4), np.tanh(growth / 0.1)
    logits = shape_logits + _MAX_MOTION_LOGITS / 2 * (
        leftness * np.tanh(2 * _BINS.imag) + nearing * np.tanh(2 * _BINS.real)
    )
    weights = np.exp(logits - logits.max()) * (np.abs(np.angle(_BINS / _BINS[logits.argmax()])) < 0.6)
    return float(np.angle(weights @ _BINS, deg=True) % 360)


def folded(view_deg: ArrayLike) -> np.ndarray:
    """From 0 to 180: a walker who faces right is the mirror image of one who faces left."""
    return np.abs((np.asarray(view_deg) + 180) % 360 - 180)


def off_axis(view_deg: ArrayLike) -> np.ndarray:
    """From 0, head-on or from behind, to 90, side-on."""
    return 90 - np.abs(90 - folded(view_deg))


def directions_of(views_deg: ArrayLike) -> list[str]:
    return [
        name
        for name, own_deg in DIRECTIONS_DEG.items()
        if (np.abs(folded(views_deg) - own_deg) <= 22.5).any()
    ]
