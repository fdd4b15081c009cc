"""Somebody else's network in the encoder's place. It takes aligned silhouettes, as OpenGait's models do."""

import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.common.matrices import unit
from gaitid.workers.common.networks import Network
from gaitid.workers.matching.likeness import STRIPS
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH, unpack

_USUAL_FRAMES = 30  # OpenGait trains on so many
_MAX_FRAMES = 256
_STRIP_SIZE = 64


class ForeignEncoder:
    def __init__(self, graph: bytes) -> None:
        """Raises ValueError if its shapes are not these.

        in:  (batch, frames, 64, 44) float32 of 0 and 1. The width may be 64, with an axis of 1 beside the frames.
        out: (batch, channels, parts), with the parts from head to foot; or (batch, channels).
        """
        self._network = Network(graph)
        _, *middle, height, width = self._network.input_shape
        fixed = [each for each in middle if each not in (None, 1)]
        if (
            height not in (None, HEIGHT)
            or width not in (None, WIDTH, HEIGHT)
            or len(middle) not in (1, 2)
            or len(fixed) > 1
        ):
            raise ValueError(f"its input is {self._network.input_shape}, and not (batch, frames, 64, 44)")
        self._frame_count, self._margin = (
            min(fixed[0] or 0, _MAX_FRAMES) if fixed else _USUAL_FRAMES,
            ((width or WIDTH) - WIDTH) // 2,
        )
        self._shape = (1, *(1 if each == 1 else self._frame_count for each in middle), HEIGHT, width or WIDTH)
        strips = self._strips_of(np.ones((self._frame_count, HEIGHT, WIDTH), np.uint8))
        # A random projection keeps cosines nearly as they are, and needs no people to fit it on.
        draws = np.random.RandomState(0).normal(
            size=(STRIPS, strips.shape[1], min(strips.shape[1], _STRIP_SIZE))
        )
        self._projections = np.linalg.qr(draws)[0].astype(np.float32)

    def embedding_of(self, cycle: Cycle) -> np.ndarray:
        """Of unit length, with a part for each strip, as the encoder's is."""
        moments_s = cycle.period_s * (np.arange(1, self._frame_count + 1) / self._frame_count - 1)
        nearest = np.abs(cycle.offsets_s - moments_s[:, None]).argmin(axis=1)
        strips = self._strips_of(unpack(cycle.silhouettes[nearest]))
        return unit(unit(np.einsum("sc,scd->sd", strips, self._projections)).ravel())

    def _strips_of(self, silhouettes: np.ndarray) -> np.ndarray:
        """(STRIPS, numbers): the parts that lie in each strip, side by side."""
        frames = np.pad(silhouettes, ((0, 0), (0, 0), (self._margin, self._margin))).astype(np.float32)
        try:
            (output,) = self._network.run(frames.reshape(self._shape))[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise ValueError(f"it does not run on silhouettes of {self._shape}: {error}") from error
        if output.ndim not in (1, 2) or not np.isfinite(output).all():
            raise ValueError(
                "its first output is not (batch, channels, parts) or (batch, channels), all finite"
            )
        parts = output.reshape(len(output), -1).T.astype(np.float32)
        count = STRIPS * -(-len(parts) // STRIPS)
        return parts[np.arange(count) * len(parts) // count].reshape(STRIPS, -1)
