"""The frames of a numpy file, one at a time: np.load would unpack them all."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np

from gaitid.workers.common.errors import InputError

_MAX_BYTES_AT_ONCE = 1 << 28


def array_frames(path: Path) -> Iterator[np.ndarray]:
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as stream:
                yield from _stream_array(stream, path)
            return
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if len(names) != 1 and "frames.npy" not in names:
                raise InputError(f"{path}: holds {len(names)} arrays; expected one, or one named 'frames'")
            with archive.open(names[0] if len(names) == 1 else "frames.npy") as member:
                yield from _stream_array(cast(BufferedIOBase, member), path)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a numpy file, or truncated") from error


def _stream_array(stream: BufferedIOBase, path: Path) -> Iterator[np.ndarray]:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    _require_frames(shape, dtype, path)
    per_read = max(shape[0], 1) if fortran_order else 1
    if per_read * math.prod(shape[1:]) * dtype.itemsize > _MAX_BYTES_AT_ONCE:
        advice = " in column order; save np.ascontiguousarray(frames)" if fortran_order else ""
        raise InputError(f"{path}: too large to read{advice}")
    for _ in range(shape[0] // per_read):
        block = np.empty(per_read * math.prod(shape[1:]), dtype)
        if stream.readinto(block.view(np.uint8).data) < block.nbytes:
            raise EOFError
        yield from frames_in(block.reshape((per_read, *shape[1:]), order="F" if fortran_order else "C"), path)


def frames_in(array: np.ndarray, name: Path) -> Iterator[np.ndarray]:
    _require_frames(array.shape, array.dtype, name)
    for pixels in array:
        yield np.ascontiguousarray(
            pixels[..., 0] if array.shape[3:] == (1,) else pixels, array.dtype.newbyteorder("=")
        )


def _require_frames(shape: tuple[int, ...], dtype: np.dtype, name: Path) -> None:
    if len(shape) < 3 or shape[3:] not in ((), (1,), (3,)):
        raise InputError(f"{name}: the array's shape is {shape}; expected (frames, height, width)")
    if dtype.kind not in "buif":
        raise InputError(f"{name}: pixels must be numbers, not {dtype}")
