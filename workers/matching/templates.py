"""A walk as the matchers take it: a probe to identify, or an enrolled walk's templates.

Templates are a cache: the store keeps the source.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from gaitid.workers.matching.model import Description, Summary


class EncoderTemplate(Struct, tag="encoder"):
    """A row for the walk, or for each half of a walk that turns."""

    embeddings: np.ndarray
    views_deg: np.ndarray
    periods_s: np.ndarray
    scene: str = ""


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


class Probe(NamedTuple):
    """What one camera has seen of a walker who is to be identified."""

    cycles: Sequence[Description] = ()
    head: HeadTemplate | None = None
    camera: str = ""  # whose impostor scores apply
    passes: int = 1  # that its cycles are the mean of

    @staticmethod
    def of(walk: Summary, camera: str, passes: int = 1) -> Probe:
        """For the encoder alone."""
        return Probe(
            [Description(walk.embedding, np.empty(0), walk.view_deg, walk.period_s, scene=walk.scene)],
            None,
            camera,
            passes,
        )


Template = EncoderTemplate | VtmTemplate | HeadTemplate
Templates = dict[str, Any]  # one walk's, by the name of each matcher that can use it


def _array_from(_: type, parts: Any) -> np.ndarray:
    dtype, shape, data = parts
    return np.frombuffer(data, dtype).reshape(shape)


encoded = msgspec.msgpack.Encoder(
    enc_hook=lambda array: (array.dtype.str, array.shape, array.tobytes())
).encode
decoded = msgspec.msgpack.Decoder(dict[str, Template], dec_hook=_array_from).decode
