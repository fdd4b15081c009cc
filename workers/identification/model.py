"""The view model's file, and the encoder in it, run by OpenCV and numpy."""

import hashlib
import io
import threading
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from workers.bus.messages import Cycle
from workers.common.errors import InputError
from workers.identification.vtm import Vtm
from workers.silhouette.channels import channels_of
from workers.silhouette.spectrum import paper_amplitudes, spectrum_of
from workers.silhouette.view import estimate_view, view_inputs

DEFAULT_MODEL = Path(__file__).with_name("default_model.npz")
MODEL_FORMAT = 2
MAX_MODEL_BYTES = 64 << 20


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
            if self.arrays["format"] != MODEL_FORMAT:
                raise InputError(f"{path}: the model is from another version of gaitid; train it again")
            self._trunk = cv2.dnn.readNetFromONNX(self.arrays["trunk_onnx"])
            self._weights = {name: self.arrays[name].astype(np.float32) for name in _HEAD}
            self.crowd = self.arrays["crowd"].astype(np.float32)  # the main ways in which embeddings vary
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, cv2.error) as error:
            raise InputError(f"{path}: not a model from `gaitid train`") from error
        self.digest = hashlib.sha256(data).hexdigest()[:16]
        self.embedding_size = len(self.arrays["neck.running_mean"])
        self._lock = threading.Lock()  # a gallery is fitted in another thread, and a Net holds its input

    @cached_property
    def vtm(self) -> Vtm:
        return Vtm(
            *(self.arrays[f"vtm.{name}"].astype(np.float32) for name in ("views_deg", "means", "bases"))
        )

    def describe(self, cycle: Cycle) -> Description:
        spectrum = spectrum_of(cycle)
        channels, weights = channels_of(spectrum), self._weights
        hidden = np.maximum(weights["view.0.weight"] @ view_inputs(channels) + weights["view.0.bias"], 0)
        view_logits = weights["view.2.weight"] @ hidden + weights["view.2.bias"]
        view_deg = estimate_view(view_logits, cycle.travel)
        return Description(self.encode(channels), facing_left(spectrum, view_deg), view_deg, cycle.period_s)

    def encode(self, channels: np.ndarray) -> np.ndarray:
        """After the trunk this follows the training package's `Encoder`."""
        with self._lock:
            self._trunk.setInput(channels[None])
            columns = np.ascontiguousarray(self._trunk.forward()[0].T)
        weights = self._weights
        strips = ((columns.mean(axis=0) + columns.max(axis=0))[:, None] @ weights["strips"])[:, 0]
        strips = (
            (strips.ravel() - weights["neck.running_mean"]) / np.sqrt(weights["neck.running_var"] + 1e-5)
        ).reshape(strips.shape)
        strips /= np.linalg.norm(strips, axis=1, keepdims=True) * len(strips) ** 0.5
        return strips.ravel()


_HEAD = ["strips", "neck.running_mean", "neck.running_var"]
_HEAD += [f"view.{layer}.{part}" for layer in (0, 2) for part in ("weight", "bias")]


def facing_left(spectrum: np.ndarray, view_deg: float) -> np.ndarray:
    amplitudes = paper_amplitudes(spectrum)
    return (amplitudes[..., ::-1] if view_deg > 180 else amplitudes).ravel()
