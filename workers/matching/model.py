"""The model's file, and describing cycles and walks with the encoder in it."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.matrices import unit
from gaitid.workers.common.networks import Network
from gaitid.workers.matching.calibration import Calibration
from gaitid.workers.matching.foreign import ForeignEncoder
from gaitid.workers.matching.likeness import PRIOR_VIEWS_DEG, Prior
from gaitid.workers.matching.vtm import Vtm
from gaitid.workers.vision.silhouette.channels import channels_of
from gaitid.workers.vision.silhouette.spectrum import paper_amplitudes, spectrum_of, step_swing
from gaitid.workers.vision.silhouette.view import estimate_view, off_axis

DEFAULT_MODEL = Path(__file__).with_name("default_model.npz")
MODEL_FORMAT = 3
FOREIGN_FORMAT = 4  # the same, with somebody else's network in `foreign_onnx`
MAX_MODEL_BYTES = 256 << 20
# Format 2 holds every weight by name, but no whole graph. This is its encoder's, exported without weights.
_FORMAT_2_GRAPH = Path(__file__).with_name("format_2_encoder.onnx")
_AGREEMENT = 0.15  # in cosine: a cycle so much less like the rest of its walk weighs 1/e as much


class Description(NamedTuple):
    """Of one cycle, with a field for each silhouette matcher."""

    embedding: np.ndarray  # the encoder's, of unit length
    amplitudes: np.ndarray  # the VTM's 1,800, mirrored if need be to face left
    view_deg: float
    period_s: float
    quality: float = 1.0
    scene: str = ""
    source: Cycle | None = None  # without its spectrum
    swing: np.ndarray | None = None  # how it moves with each step, coarsely, and so the phase of its steps


class Summary(NamedTuple):
    """Of some cycles of one walk."""

    embedding: np.ndarray
    view_deg: float
    period_s: float
    scene: str = ""
    cycle_count: int = 1


class Encoder:
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        graph = arrays.get("encoder_onnx")
        self._network = (
            Network(_FORMAT_2_GRAPH.read_bytes(), arrays) if graph is None else Network(graph.tobytes())
        )
        self._foreign = ForeignEncoder(arrays["foreign_onnx"].tobytes()) if "foreign_onnx" in arrays else None

    def describe(self, cycles: Iterable[Cycle]) -> list[Description]:
        """One by one: on a CPU a batch is no faster, and its size would change the last digits."""
        return list(map(self._description_of, cycles))

    def _description_of(self, cycle: Cycle) -> Description:
        spectrum = spectrum_of(cycle)
        (embedding,), (view_logits,) = self._network.run(channels_of(spectrum)[None])
        view_deg = estimate_view(view_logits, cycle.travel)
        amplitudes = facing_left(spectrum, view_deg)
        source = msgspec.structs.replace(cycle, spectrum=None)
        return Description(
            self._foreign.embedding_of(cycle) if self._foreign else embedding,
            amplitudes,
            view_deg,
            cycle.period_s,
            cycle.quality,
            cycle.scene,
            source,
            step_swing(spectrum),
        )


class Model(Encoder):
    """From a file, or from the arrays of one that is being made."""

    def __init__(self, path: Path | None = None, arrays: dict[str, np.ndarray] | None = None) -> None:
        path = path or DEFAULT_MODEL
        self.is_custom = path != DEFAULT_MODEL
        if path.suffix.lower() == ".onnx":
            cure = f"gaitid calibrate decision --model {path} -o MODEL.npz"
            raise InputError(
                f"{path}: a bare network would name strangers; use the model that `{cure}` makes"
            )
        try:
            self.arrays, self.digest = (arrays, "") if arrays else _read(path)
            super().__init__(self.arrays)
            self.is_calibrated = "calibration" in self.arrays
            own = self.arrays if "prior.whitener" in self.arrays else _prior_of_format_2(self.arrays["crowd"])
            self.prior = Prior(*(own[f"prior.{name}"].astype(np.float32) for name in Prior._fields))
            calibration = (self.arrays if self.is_calibrated else np.load(DEFAULT_MODEL))["calibration"]
            self.calibration = msgspec.json.decode(calibration.tobytes(), type=Calibration)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{path}: not a model from `gaitid train`") from error

    @cached_property
    def vtm(self) -> Vtm:
        return Vtm(
            *(self.arrays[f"vtm.{name}"].astype(np.float32) for name in ("views_deg", "means", "bases"))
        )

    @cached_property
    def half_unwhitener(self) -> np.ndarray:
        """W^(-1/2), which undoes half of the prior's whitening. Across views, all of it lifts too much noise."""
        strengths, directions = np.linalg.eigh(self.prior.whitener)
        return directions / np.sqrt(strengths) @ directions.T

    def point_of(self, walk: Summary) -> np.ndarray:
        return self.prior.points_of(walk.embedding, walk.view_deg)


def summary_of(cycles: Sequence[Description]) -> Summary:
    """The middle view and period, and a mean in which doubtful and badly outlined cycles count for little."""
    embeddings = np.array([cycle.embedding for cycle in cycles])
    qualities = np.array([cycle.quality for cycle in cycles], np.float32)
    weights = qualities**2 * np.exp(embeddings @ unit(qualities @ embeddings) / _AGREEMENT)
    views_deg = [cycle.view_deg for cycle in cycles]
    # The first had the least to go on.
    periods_s = sorted(cycle.period_s for cycle in list(cycles)[len(cycles) // 3 :])
    middle_deg = views_deg[np.argsort(off_axis(views_deg))[len(cycles) // 2]]
    period_s = periods_s[len(periods_s) // 2]
    return Summary(unit(weights @ embeddings), middle_deg, period_s, cycles[-1].scene, len(cycles))


def facing_left(spectrum: np.ndarray, view_deg: float) -> np.ndarray:
    amplitudes = paper_amplitudes(spectrum)
    return (amplitudes[..., ::-1] if view_deg > 180 else amplitudes).ravel()


def arrays_round(network: Path) -> dict[str, np.ndarray]:
    """Of a model that embeds with this ONNX file, and is yet to be calibrated. Views and the VTM stay the default's."""
    if network.stat().st_size > MAX_MODEL_BYTES // 2:
        raise InputError(f"{network}: a network may be {MAX_MODEL_BYTES >> 21} MB at most")
    try:
        ForeignEncoder(graph := network.read_bytes())
    except ValueError as error:
        raise InputError(f"{network}: not a network that embeds silhouettes: {str(error)[:300]}") from error
    kept = {
        name: each
        for name, each in _read(DEFAULT_MODEL)[0].items()
        if name.startswith(("vtm.", "encoder_onnx"))
    }
    return kept | {"foreign_onnx": np.frombuffer(graph, np.uint8), "format": np.array(FOREIGN_FORMAT)}


def _read(path: Path) -> tuple[dict[str, np.ndarray], str]:
    """Its arrays, and its digest."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(f"{path}: too large for a model")
    data = path.read_bytes()
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    if arrays["format"] not in (2, MODEL_FORMAT, FOREIGN_FORMAT):
        raise InputError(f"{path}: the model is from another version of gaitid; train it again")
    return arrays, hashlib.sha256(data).hexdigest()[:16]


def _prior_of_format_2(crowd: np.ndarray) -> dict[str, np.ndarray]:
    """That format holds only the main directions of its embeddings."""
    strengths = np.linalg.norm(crowd.astype(np.float32), axis=1)
    directions, shrinks = crowd / strengths[:, None], 1 - np.minimum(np.median(strengths) / strengths, 1)
    return {
        "prior.view_means": np.zeros((len(PRIOR_VIEWS_DEG), crowd.shape[1])),
        "prior.whitener": np.eye(crowd.shape[1]) - directions.T * shrinks @ directions,
    }
