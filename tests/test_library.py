"""`import gaitid`, as docs/library.md has it."""

import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gaitid
from benchmarks.common import frames_of, records
from tests.events import id_of
from tests.walks import SILHOUETTE_CAMERA, enrol, record


def walk_of(site, person, number):
    return site / f"enroll/person-0{person}/walk-{number}/thermal.mp4"


def test_an_array_gives_the_same_walk_as_its_file(site, store):
    (from_file,) = gaitid.read_walks(walk_of(site, 1, 1))
    (walk,) = gaitid.read_walks(np.array(frames_of(walk_of(site, 1, 1))), fps=30)
    assert np.array_equal(walk.silhouettes, from_file.silhouettes) and walk.silhouettes.shape[1:] == (64, 44)
    assert len(walk.times_s) == len(walk.silhouettes) and np.diff(walk.times_s).min() > 0.01
    assert walk.spectrum.shape[1:] == (5, 64, 44) and np.linalg.norm(walk.embedding) == pytest.approx(1)
    (inspected,) = records("inspect", walk_of(site, 1, 1))
    assert (inspected["track"], inspected["strides"]) == (walk.track, walk.strides)
    assert [each.person for source in (walk, walk_of(site, 2, 1)) for each in gaitid.identify(source)] == [
        "person-01",
        "person-02",
    ]


def test_bad_input_is_explained():
    with pytest.raises(gaitid.InputError, match="shape"):
        gaitid.read_walks(np.zeros((40, 40)))
    with pytest.raises(gaitid.InputError, match="kind takes"):
        gaitid.read_walks("a.mp4", kind="video")
    with pytest.raises(TypeError, match="fsp"):
        gaitid.read_walks("a.mp4", fsp=25)
    with pytest.warns(UserWarning, match="nothing moved"):
        assert (
            gaitid.read_walks(np.random.default_rng(0).integers(99, 103, (60, 48, 64), np.uint8), fps=30)
            == []
        )


def test_subscribing_loads_no_heavy_library():
    code = "import gaitid, sys; gaitid.subscribe(since=0); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "zmq" in loaded and not {"numba", "cv2", "scipy", "onnxruntime"} & set(loaded)


@pytest.mark.long
def test_a_subscriber_misses_nothing_that_happens_while_it_is_away(start_service):
    enrol({"Ada": 0, "Bob": 1})
    camera = {"source": record("door.npy", [(0, 0), (1, 0)]), "replay": "fast", **SILHOUETTE_CAMERA}
    events, everything = gaitid.subscribe(), gaitid.subscribe(topics=["identity", "gallery"])
    start_service({"door": camera}).finished()
    records("people", "rename", "Bob", "Rob")
    start_service({"door": camera, "dead": {"source": "/dev/video99"}})
    ends = itertools.islice((each for each in events if each.phase == "end"), 4)
    assert [each.person_id for each in ends] == [id_of("Ada"), id_of("Rob")] * 2
    assert next(gaitid.subscribe(since=0)).seq == 1
    heard = list(itertools.islice(everything, len(records("events")) + 1))
    assert [each.seq for each in heard] == list(range(1, len(heard) + 1))
    assert [each.person for each in heard if isinstance(each, gaitid.GalleryNotice)] == ["Rob"]


@pytest.mark.long
def test_the_manuals_example(site, store):
    for name, number in (("monday", 1), ("friday", 2)):
        shutil.copy(walk_of(site, 1, number), f"{name}.mp4")
    page = (Path(__file__).parents[1] / "docs/library.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["result"].likelihood_ratio > 1 and names["event"].person == "person-01"
