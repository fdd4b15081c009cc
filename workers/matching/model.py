"""The model's file, and describing a cycle with the encoder in it."""

import hashlib
import io
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workers.bus.messages import Cycle
from workers.common.errors import InputError
from workers.common.networks import Network
from workers.matching.vtm import Vtm
from workers.vision.silhouette.channels import channels_of
from workers.vision.silhouette.spectrum import paper_amplitudes, spectrum_of
from workers.vision.silhouette.view import estimate_view

DEFAULT_MODEL = Path(__file__).with_name("default_model.npz")
MODEL_FORMAT = 3
MAX_MODEL_BYTES = 64 << 20
# Format 2 holds every weight by name, but no whole graph. This is its encoder's, exported without weights.
_FORMAT_2_GRAPH = Path(__file__).with_name("format_2_encoder.onnx")


class Description(NamedTuple):
    embedding: np.ndarray  # of unit length
    amplitudes: np.ndarray  # the paper's 1,800, mirrored if need be to face left
    view_deg: float
    period_s: float


class Model:
    def __init__(self, path: Path | None = None) -> None:
        path = path or DEFAULT_MODEL
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError(f"{path}: too large for a model")
            data = path.read_bytes()
            self.arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
            self._encoder = _encoder_in(self.arrays, path)
            self.crowd = self.arrays["crowd"].astype(np.float32)  # the main ways in which embeddings vary
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise InputError(f"{path}: not a model from `gaitid train`") from error
        self.digest = hashlib.sha256(data).hexdigest()[:16]
        self.embedding_size = len(self.arrays["neck.running_mean"])

    @cached_property
    def vtm(self) -> Vtm:
        return Vtm(
            *(self.arrays[f"vtm.{name}"].astype(np.float32) for name in ("views_deg", "means", "bases"))
        )

    def describe(self, cycle: Cycle) -> Description:
        spectrum = spectrum_of(cycle)
        (embedding,), (view_logits,) = self._encoder.run(channels_of(spectrum)[None])
        view_deg = estimate_view(view_logits, cycle.travel)
        return Description(embedding, facing_left(spectrum, view_deg), view_deg, cycle.period_s)


def _encoder_in(arrays: dict[str, np.ndarray], path: Path) -> Network:
    if arrays["format"] == 2:
        return Network(_FORMAT_2_GRAPH.read_bytes(), arrays)
    if arrays["format"] != MODEL_FORMAT:
        raise InputError(f"{path}: the model is from another version of gaitid; train it again")
    return Network(arrays["encoder_onnx"].tobytes())


def facing_left(spectrum: np.ndarray, view_deg: float) -> np.ndarray:
    amplitudes = paper_amplitudes(spectrum)
    return (amplitudes[..., ::-1] if view_deg > 180 else amplitudes).ravel()
