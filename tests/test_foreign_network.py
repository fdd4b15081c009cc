"""A network of OpenGait's shape, trained here, in the encoder's place."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import gaitid, records
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.model import Encoder, arrays_round
from gaitid.workers.vision.silhouette.volume import unpack
from tests.harness import assert_refused
from tests.walks import cycle, record

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.long

from benchmarks.foreign_network import SetNetwork, exported, train  # noqa: E402

READY_MADE = ("--kind", "silhouettes", "--fps", 18, "--model", "model.npz")


def test_it_names_people_once_it_is_calibrated_and_not_before():
    walks = [[unpack(cycle(person, number).silhouettes) for number in range(3)] for person in range(100, 124)]
    Path("network.onnx").write_bytes(exported(train(walks, steps=60)))
    assert_refused(
        gaitid("enroll", "a", record("a.npy", [(0, 0)]), "--model", "network.onnx"), "calibrate decision"
    )
    records("calibrate", "decision", "--model", "network.onnx", "-o", "model.npz")
    for person in range(4):
        records(
            "enroll", f"p{person}", record("a.npy", [(person, 1), (person, 2)]), "--same-person", *READY_MADE
        )
    ends = records("identify", record("all.npy", [(person, 0) for person in range(16)]), *READY_MADE)
    assert [each["candidates"][0]["person"] for each in ends[:4]] == ["p0", "p1", "p2", "p3"]
    assert any(each["person"] for each in ends[:4]) and not any(each["named"] for each in ends[4:])


@pytest.mark.parametrize(
    ("shape", "is_flat"), [((30, 64, 44), True), ((1, 20, 64, 64), False), ((20, 1, 64, 44), False)]
)
def test_other_layouts_give_embeddings_of_unit_length(shape, is_flat):
    class Adapted(SetNetwork):
        def forward(self, silhouettes):
            parts = super().forward(silhouettes.flatten(1, -3))
            return parts.flatten(1) if is_flat else parts

    Path("network.onnx").write_bytes(exported(Adapted(), shape))
    (description,) = Encoder(arrays_round(Path("network.onnx"))).describe([cycle(0, 0)])
    assert np.linalg.norm(description.embedding) == pytest.approx(1) and len(description.embedding) % 16 == 0


def test_a_network_for_something_else_is_refused():
    Path("network.onnx").write_bytes(exported(torch.nn.Conv2d(3, 4, 3), (3, 224, 224)))
    with pytest.raises(InputError, match="224"):
        arrays_round(Path("network.onnx"))
