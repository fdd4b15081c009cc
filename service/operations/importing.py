"""Enrolling somebody from the file that `gaitid people export` wrote, perhaps at another site."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from gaitid.workers.bus.messages import Cycle, Stride
from gaitid.workers.bus.requests import Origin, Taken, Walk
from gaitid.workers.bus.validation import MAX_TIME_S, validate
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.walks import MAX_WALKS_PER_PERSON

MAX_FILE_MB = 200  # the most walks that a person can have take a quarter of it
_MAX_FEATURES = 100  # of one walk

Text = Annotated[str, Meta(max_length=1000)]
Time = Annotated[float, Meta(ge=0, lt=MAX_TIME_S)]


class _Cycle(Struct):
    time: float
    period_s: float
    travel: tuple[float, float]
    offsets_s: list[float]
    silhouettes: list[str]
    quality: float = 1.0
    scene: Text = ""


class _Stride(Struct):
    time: float
    samples: list[tuple[float, float, float, float]]


class _Walk(Struct):
    camera: Text
    added: Time
    by: Text
    basis: Text | None
    cycles: Annotated[list[_Cycle], Meta(max_length=_MAX_FEATURES)]
    strides: Annotated[list[_Stride], Meta(max_length=_MAX_FEATURES)]


class ExportedPerson(Struct):
    """What moves with them. Their events, lessons, alerts and audit trail are the other site's."""

    person: str
    expires: Time | None
    walks: Annotated[list[_Walk], Meta(min_length=1, max_length=MAX_WALKS_PER_PERSON)]
    groups: list[str] = []
    external_id: str | None = None

    @property
    def origins(self) -> list[Origin]:
        return [Origin(each.by, each.basis, each.added) for each in self.walks]


def read_export(path: Path) -> tuple[ExportedPerson, list[Walk]]:
    with path.open("rb") as file:
        data = file.read((MAX_FILE_MB << 20) + 1)
    if len(data) > MAX_FILE_MB << 20:
        raise InputError(f"{path}: larger than {MAX_FILE_MB} MB")
    try:
        exported = msgspec.convert(json.loads(data), ExportedPerson)
        walks = list(map(_walk_from, exported.walks))
        validate(Taken(walks))
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: not a file from `gaitid people export`: {str(error)[:200]}") from error
    return exported, walks


def _walk_from(exported: _Walk) -> Walk:
    if bool(exported.cycles) == bool(exported.strides):
        raise ValueError("a walk needs either cycles or strides")
    camera = exported.camera
    cycles = [
        Cycle(
            camera,
            each.time,
            track=0,
            period_s=each.period_s,
            silhouettes=np.array([np.frombuffer(bytes.fromhex(frame), "<u8") for frame in each.silhouettes]),
            offsets_s=np.array(each.offsets_s),
            travel=each.travel,
            quality=each.quality,
            scene=each.scene,
        )
        for each in exported.cycles
    ]
    return Walk(
        camera, cycles, [Stride(camera, each.time, 0, np.array(each.samples)) for each in exported.strides]
    )
