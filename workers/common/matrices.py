"""Vectors and matrices: their types in calibration files, and unit length."""

from typing import Annotated

import numpy as np
from msgspec import Meta

Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Triple = Annotated[list[Number], Meta(min_length=3, max_length=3)]
Matrix = Annotated[list[Triple], Meta(min_length=3, max_length=3)]
Format = Annotated[int, Meta(ge=1, le=1, description="1; this file is from a newer gaitid")]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to a length of one, along the last axis."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
