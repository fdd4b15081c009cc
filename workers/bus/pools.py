"""Pooled statistics as they travel and are stored."""

from typing import NamedTuple


class StoredPool(NamedTuple):
    model: str  # its digest: under another model the numbers mean nothing
    scene: str
    view_deg: int
    walkers: float
    different: int
    mean: bytes
    spread: bytes
