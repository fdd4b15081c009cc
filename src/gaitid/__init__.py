"""Recognises enrolled people by their walk. docs/library.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaitid.service.library.events import Alert, Correction, GalleryNotice, IdentityEvent, subscribe
    from gaitid.service.library.recordings import (
        Comparison,
        Walk,
        compare,
        identify,
        read_reference,
        read_walks,
    )
    from gaitid.workers.common.errors import InputError

__version__ = "0.3.0"
__all__ = [
    "Alert",
    "Comparison",
    "Correction",
    "GalleryNotice",
    "IdentityEvent",
    "InputError",
    "Walk",
    "compare",
    "identify",
    "read_reference",
    "read_walks",
    "subscribe",
]

_LIGHT = ("Alert", "Correction", "GalleryNotice", "IdentityEvent", "InputError", "subscribe")


def __getattr__(name: str) -> Any:
    """Each is loaded at its first use, so that a subscriber never pays for numba."""
    if name not in __all__:
        raise AttributeError(f"module 'gaitid' has no attribute {name!r}")
    return getattr(
        import_module(f"gaitid.service.library.{'events' if name in _LIGHT else 'recordings'}"), name
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
