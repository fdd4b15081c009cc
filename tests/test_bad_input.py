import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest
import zmq

from benchmarks.common import gaitid
from gaitid.workers.bus.endpoints import MAX_PART_BYTES, open_socket
from gaitid.workers.bus.security import Link
from gaitid.workers.store.files import running_service
from tests.fuzzer import malformed
from tests.harness import assert_refused, wait_for


@pytest.mark.long
def test_malformed_messages_crash_nothing(site, store, start_service):
    walk = site / "enroll/person-01/walk-1/thermal.mp4"
    service = start_service({"a": {"source": walk}, "b": {"source": walk, "loop": True}}).ready()
    folder = running_service(store)
    for seed, (name, count) in enumerate(
        {"frames-0": 8000, "features": 8000, "requests": 1500, "questions": 1500}.items()
    ):
        asks = name in ("requests", "questions")
        with open_socket(
            zmq.REQ if asks else zmq.DEALER if name == "frames-0" else zmq.PUSH,
            Link(f"ipc://{folder}/{name}"),
            False,
        ) as socket:
            socket.rcvtimeo = socket.sndtimeo = socket.linger = 20_000
            for parts in malformed(count, seed):
                socket.send_multipart([parts[0][:1000]] if name == "questions" else parts)
                assert not asks or socket.recv_multipart()
            socket.send(bytes(MAX_PART_BYTES + 1))
            socket.linger = 500
    seen = len(service.events(person="person-01"))
    wait_for(lambda: len(service.events(person="person-01")) > seen)
    assert service.log("malformed message") and not service.log("worker died"), service.log_path.read_text()[
        -3000:
    ]


def test_bombs_are_refused_under_a_memory_cap():
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    levels = "".join(f"  c{n}: &c{n} {{<<: [{', '.join([f'*c{n - 1}'] * 9)}]}}\n" for n in range(1, 12))
    Path("bomb.yaml").write_text("cameras:\n  c0: &c0 {source: a}\n" + levels)
    assert_refused(gaitid("check", "-c", "bomb.yaml", preexec_fn=capped), "aliases")
    with zipfile.ZipFile("bomb.npz", "w") as archive, archive.open("frames.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "|u1", "fortran_order": False, "shape": (9, 10**5, 10**5)}
        )
    assert_refused(gaitid("inspect", "bomb.npz", preexec_fn=capped), "too large")
