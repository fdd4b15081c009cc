import itertools
import time

import numpy as np

from gaitid.workers.bus.frames import FrameInbox, FrameOutbox
from gaitid.workers.bus.messages import CameraHealth, Frame, Observation
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import Inbox
from gaitid.workers.capture.sender import Sender
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.worker import Links, VisionWorker
from tests.harness import wait_for

RNG = np.random.default_rng(0)


def noise():
    return RNG.integers(90, 110, (60, 80), np.uint8)


def test_a_busy_worker_that_loses_frames_sets_its_last_cameras_aside(tmp_path):
    links = Links(*(Link(f"ipc://{tmp_path}/{name}") for name in Links._fields))
    heard, worker = Inbox(links.features, Observation), VisionWorker(links, tmp_path)
    worker.adopt({name: CameraSettings(source="/dev/video0") for name in "abcd"}, takes_snapshots=False)
    captures, seq = {name: FrameOutbox(links.frames) for name in "abcd"}, itertools.count()

    def states_after_a_second(kept_one_in):
        time.sleep(0.9)  # outside a step, so the worker counts as busy
        for number in itertools.islice(seq, 0, 12, kept_one_in):
            for name, capture in captures.items():
                capture.send(Frame(name, number / 30, number, noise()))
                worker.step()
        worker.tick()
        states = {}
        while len(states) < len(captures):
            if isinstance(message := heard.take(), CameraHealth):
                states[message.camera] = message.state
        return list(states.values())

    assert states_after_a_second(1) == ["ok"] * 4
    for _ in range(2):
        assert states_after_a_second(2) == ["overloaded"] * 4
    assert states_after_a_second(1) == ["ok", "overloaded", "overloaded", "overloaded"]
    wait_for(
        lambda: (
            [np.isinf(each.wanted_interval_s()) for each in captures.values()] == [False, True, True, True]
        ),
        2,
    )


def test_capture_sends_at_the_pace_that_is_asked_and_counts_what_it_spares(tmp_path):
    link = Link(f"ipc://{tmp_path}/frames")
    inbox, sender = FrameInbox(link), Sender(link, is_lossless=False)
    sender.send(Frame("a", 0.0, 0, noise()))
    wait_for(inbox.take)
    inbox.ask(inbox.sender, float("inf"))
    wait_for(lambda: sender.is_set_aside)
    inbox.ask(inbox.sender, 0.09)
    wait_for(lambda: not sender.is_set_aside)
    for number in range(1, 31):
        sender.send(Frame("a", number / 30, 0, noise()))
    frames = [wait_for(inbox.take) for _ in range(10)]
    assert [(each.seq, round(30 * each.time_s), each.spared) for each in frames] == [
        (n, 3 * n, 2) for n in range(1, 11)
    ]
