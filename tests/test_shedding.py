import itertools
import time

import numpy as np

from workers.bus.messages import CameraHealth, Frame, Observation
from workers.bus.security import Link
from workers.bus.sockets import Inbox, Outbox
from workers.capture.settings import CameraSettings
from workers.vision.worker import VisionWorker


def test_a_busy_worker_that_loses_frames_sets_its_last_cameras_aside(tmp_path):
    frames, features = Link(f"ipc://{tmp_path}/frames"), Link(f"ipc://{tmp_path}/features")
    cameras = {name: CameraSettings(source="/dev/video0") for name in "abcd"}
    heard, worker = Inbox(features, Observation), VisionWorker(cameras, frames, features, tmp_path, None)
    capture, rng, seq = Outbox(frames, 8), np.random.default_rng(0), itertools.count()

    def states_after_a_second(kept_one_in):
        time.sleep(0.9)  # outside a step, so the worker counts as busy
        for number in itertools.islice(seq, 0, 12, kept_one_in):
            for name in cameras:
                capture.send(Frame(name, number / 30, number, rng.integers(90, 110, (60, 80), np.uint8)))
                worker.step()
        worker.tick()
        states = {}
        while len(states) < len(cameras):
            if isinstance(message := heard.take(), CameraHealth):
                states[message.camera] = message.state
        return list(states.values())

    assert states_after_a_second(1) == ["ok"] * 4
    for _ in range(2):
        assert states_after_a_second(2) == ["overloaded"] * 4
    assert states_after_a_second(1) == ["ok", "overloaded", "overloaded", "overloaded"]
