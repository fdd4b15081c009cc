"""An enrolled walk reduced to the numbers that one matcher needs. Templates are a cache: the store keeps the source."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct


class EncoderTemplate(Struct, tag="encoder"):
    """A row for the walk, or for each half of a walk that turns."""

    embeddings: np.ndarray
    views_deg: np.ndarray
    periods_s: np.ndarray


class VtmTemplate(Struct, tag="vtm"):
    """A row for each cycle."""

    views_deg: np.ndarray
    references: np.ndarray  # (cycles, 2): the model's nearest view, and the one that mirrors it
    projections: np.ndarray  # (cycles, 2, rank): its feature in each of the two


class HeadTemplate(Struct, tag="head"):
    features: np.ndarray
    strides: float
    turn_deg: float

    @property
    def height_mm(self) -> float:
        return float(self.features[0])


Template = EncoderTemplate | VtmTemplate | HeadTemplate


def encoded(template: Template | None) -> bytes:
    """None stands for a walk that gives no template."""
    return _ENCODER.encode(template)


def decoded(data: bytes) -> Template | None:
    template: Template | None = _DECODER.decode(data)
    return template


def _array_from(_: type, parts: Any) -> np.ndarray:
    dtype, shape, data = parts
    return np.frombuffer(data, dtype).reshape(shape)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda array: (array.dtype.str, array.shape, array.tobytes()))
_DECODER = msgspec.msgpack.Decoder(Template | None, dec_hook=_array_from)
