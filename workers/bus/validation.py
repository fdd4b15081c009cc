"""What a decoded message must satisfy before any kernel sees it. Kernels do not check their indexes."""

import numpy as np

from gaitid.workers.bus.messages import (
    CameraMessage,
    Cycle,
    Frame,
    HeadPoint,
    Interruption,
    Message,
    Stride,
    TimeMark,
)
from gaitid.workers.bus.requests import AddLessons, Enroll, KeptWalker, Taken, Walk

MAX_TIME_S = 1e11
MIN_SIDE_PX, MAX_SIDE_PX = 16, 4096
_MAX_SAMPLES = 1024
_MAX_PLACE_M = 1e7


def validate(message: Message) -> None:
    """Raises ValueError. Comparisons are written so that NaN fails them."""
    if isinstance(message, CameraMessage):
        _require(abs(message.time_s) < MAX_TIME_S, "time")
    if isinstance(message, Frame | HeadPoint):
        _require(0 <= message.seq < 2**40, "sequence number")
    match message:
        case Frame(pixels=pixels):
            _require(pixels.dtype in (np.uint8, np.uint16) and abs(message.skew_s) < 1, "frame")
            _require(pixels.ndim == 2 or (pixels.ndim == 3 and len(pixels) == 2), "frame")
            _require(min(pixels.shape[-2:]) >= MIN_SIDE_PX and max(pixels.shape) <= MAX_SIDE_PX, "frame size")
            _require(all(0 < side < 2**16 for side in message.size_px), "frame size")
        case HeadPoint():
            _require(all(abs(value) < _MAX_PLACE_M for value in message.position_m), "position")
        case TimeMark():
            _require(
                all(abs(value) < _MAX_PLACE_M for each in message.positions for value in each.floor_m or ()),
                "position",
            )
        case Cycle(silhouettes=silhouettes, offsets_s=offsets_s, spectrum=spectrum):
            _times(offsets_s)
            _require(
                silhouettes.dtype == np.uint64 and silhouettes.shape == (len(offsets_s), 44), "silhouettes"
            )
            _require(
                0.3 < message.period_s < 4 and all(abs(value) < 1e3 for value in message.travel), "period"
            )
            _require(0 < message.quality <= 1, "quality")
            if spectrum is not None:
                _require(spectrum.dtype == np.complex64 and spectrum.shape == (5, 64, 44), "spectrum")
                _require(np.abs(spectrum.view(np.float32)).max() < 10, "spectrum")
        case Stride(samples=samples):
            _require(samples.ndim == 2 and samples.shape[1] == 4, "samples")
            _times(samples[:, 0])
            _require(np.abs(samples).max() < _MAX_PLACE_M, "samples")
        case Enroll(enrolments=holders) | AddLessons(lessons=holders):
            _walks([walk for each in holders for walk in each.walks])
        case Taken(walks=walks) | KeptWalker(walks=walks):
            _walks(walks)
        case Interruption():
            _require(abs(message.since_s) < MAX_TIME_S, "time")


def _walks(walks: list[Walk]) -> None:
    for walk in walks:
        for feature in (*walk.cycles, *walk.strides):
            validate(feature)


def _times(offsets_s: np.ndarray) -> None:
    _require(
        offsets_s.dtype == np.float64 and offsets_s.ndim == 1 and 2 <= len(offsets_s) <= _MAX_SAMPLES, "times"
    )
    _require(offsets_s[0] > -20 and abs(offsets_s[-1]) < 1e-3 and np.diff(offsets_s).min() > 1e-4, "times")


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"impossible {what}")
