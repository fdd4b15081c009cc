"""Messages as ZeroMQ parts: a msgpack header, then the raw bytes of each array in it."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from gaitid.workers.bus.messages import Message
from gaitid.workers.bus.validation import validate

_DTYPES = {"|u1", "<u2", "<u8", "<f4", "<f8", "<c8"}


class MalformedMessage(Exception):
    pass


def encode(message: Message) -> list[Any]:
    buffers = []

    def describe(array: np.ndarray) -> tuple[str, tuple[int, ...]]:
        buffers.append(np.ascontiguousarray(array))
        return array.dtype.str, array.shape

    return [msgspec.msgpack.encode(message, enc_hook=describe), *buffers]


class Decoder:
    """Accepts only the given message types, with every field checked."""

    def __init__(self, expected: Any) -> None:
        self._headers = msgspec.msgpack.Decoder(expected, dec_hook=self._array)
        self._buffers: list[Any] = []

    def decode(self, parts: Sequence[Any]) -> Any:
        self._buffers = list(reversed(parts[1:]))
        try:
            message = self._headers.decode(parts[0])
            validate(message)
        except (
            msgspec.DecodeError,
            ValueError,
            TypeError,
            IndexError,
            OverflowError,
            RecursionError,
        ) as error:
            raise MalformedMessage(str(error)[:200]) from error
        if self._buffers:
            raise MalformedMessage("more parts than arrays")
        return message

    def _array(self, _: type, description: Any) -> np.ndarray:
        dtype, shape = description
        if dtype not in _DTYPES:
            raise ValueError("unknown array type")
        # Aligned and writable, or numba would compile every kernel again for it. Frames mostly are already.
        array = np.frombuffer(self._buffers.pop(), dtype).reshape(shape)
        return (
            array if array.flags.writeable and array.flags.aligned and array.nbytes > 8192 else array.copy()
        )
