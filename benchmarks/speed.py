"""Frame in to features out, on one thread, beside the OpenCV baseline and moving the frames."""

import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import zmq

from benchmarks.baseline import StereoBaseline, ThermalBaseline
from benchmarks.common import a_stage, data_dir, frames_of
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import random_person
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor
from gaitid.service.lab.simulation.site import RIG_CAMERA
from gaitid.workers.bus.messages import Frame
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.sockets import Inbox, Outbox
from gaitid.workers.capture.pairs import halves
from gaitid.workers.vision.stage import Stage

LEAD_IN_S = 2  # of empty scene, untimed: walkers who are learnt as background are followed only in pieces


def one_after_another(path: Path, duration_s: float, seed: int) -> list[Pass]:
    """So that somebody is always on the path after the lead-in."""
    rng, passes = np.random.default_rng(seed), list[Pass]()
    while not passes or passes[-1].end_s < duration_s:
        passes.append(
            Pass.along(path, "", random_person(rng), passes[-1].end_s if passes else LEAD_IN_S, rng)
        )
    return passes


def thermal_frames(
    size_px: tuple[int, int], walkers: int, bits: int, duration_s: float = 12
) -> list[np.ndarray]:
    camera = Camera(size_px, 1.2 * size_px[0], (0, -7.5, 2.0), tilt_deg=8)
    paths = (
        [Path((-3.3, 0), 0, 6.6)]
        if walkers == 1
        else [Path((0.8 * n - 2.8, 7), 270, 6) for n in range(walkers)]
    )
    passes = [each for seed, path in enumerate(paths) for each in one_after_another(path, duration_s, seed)]
    return [frame for frame, _ in film(ThermalSensor(camera, bits=bits), passes, 30, duration_s)]


def stereo_frames(walkers: int, duration_s: float = 10) -> list[np.ndarray]:
    paths = (
        [Path((0.3, 7), 270, 4.8)]
        if walkers == 1
        else [Path((0.7 * n - 2.2, 9), 270, 4) for n in range(walkers)]
    )
    passes = [each for seed, path in enumerate(paths) for each in one_after_another(path, duration_s, seed)]
    return [frame for frame, _ in film(StereoSensor(RIG_CAMERA), passes, 60, duration_s)]


def cost_us(
    frames: list[np.ndarray], new: Callable[[], Callable[[int, np.ndarray], Any]], untimed: int = 0
) -> float:
    """CPU time a frame, after the first few."""
    process = new()
    for index, pixels in enumerate(frames):
        if index == untimed:
            started_s = time.process_time()
        process(index, pixels)
    return 1e6 * (time.process_time() - started_s) / (len(frames) - untimed)


def floor_us(frames: list[np.ndarray]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        inbox, outbox = Inbox(link := Link(f"ipc://{folder}/frames"), Frame), Outbox(link, 8)

        def hop(index: int, pixels: np.ndarray) -> None:
            while not outbox.offer(Frame("a", 0.0, index, pixels)):
                outbox.socket.poll(100, zmq.POLLOUT)
            inbox.socket.poll(1000, zmq.POLLIN)
            list(inbox.waiting())

        with inbox.socket, outbox.socket:
            return cost_us(frames, lambda: hop)


def compare(name: str, frames: list[np.ndarray], fps: float) -> None:
    rig = StereoSensor(RIG_CAMERA).rig() if frames[0].ndim == 3 else None

    def ours() -> Callable[[int, np.ndarray], Any]:
        stage = a_stage(rig=rig)
        return lambda index, pixels: stage.process(Frame("a", index / fps, index, pixels))

    def baseline() -> Callable[[int, np.ndarray], Any]:
        pipeline = StereoBaseline(rig) if rig else ThermalBaseline()
        return lambda _, pixels: pipeline.process(pixels)

    # The best of three each, in turns, as the machine's speed drifts.
    untimed = round(LEAD_IN_S * fps)
    own, other = np.min(
        [[cost_us(frames, new, untimed) for new in (ours, baseline)] for _ in range(3)], axis=0
    )
    share = share_looked_at(a_stage(rig=rig), frames, fps)
    ratio = "" if "0 walking" in name else f"{other / own:.1f}"
    print(
        f"| {name} | {own:.0f} | {other:.0f} | {ratio} | {share * other / own:.1f} | {floor_us(frames[:150]):.0f} |",
        flush=True,
    )


def share_looked_at(stage: Stage, frames: list[np.ndarray], fps: float) -> float:
    """Of the timed frames. The baseline could skip the others too."""
    looked_s = [-np.inf]
    for index, pixels in enumerate(frames):
        if index / fps - looked_s[-1] >= stage.wanted_interval_s:
            looked_s.append(index / fps)
            stage.process(Frame("a", index / fps, index, pixels))
    return sum(time_s >= LEAD_IN_S for time_s in looked_s) / (len(frames) - LEAD_IN_S * fps)


def with_shadows(duration_s: float = 12) -> list[np.ndarray]:
    """Ordinary video: one camera of a rig."""
    camera = Camera((320, 240), 384, (0, -7.5, 2.0), tilt_deg=8)
    passes = one_after_another(Path((-3.3, 0), 0, 6.6), duration_s, 0)
    return [halves(frame)[0] for frame, _ in film(StereoSensor(camera), passes, 30, duration_s)]


def cases() -> Iterator[tuple[str, list[np.ndarray], float]]:
    yield "simulated ordinary video with shadows, 320x240, 1 walking", with_shadows(), 30
    yield "simulated thermal, 320x240, 1 walking, 16-bit", thermal_frames((320, 240), 1, 16), 30
    for size_px in ((160, 120), (320, 240), (640, 512)):
        for walkers in (0, 1, 8):
            yield (
                "simulated thermal, {}x{}, {} walking".format(*size_px, walkers),
                thermal_frames(size_px, walkers, 8),
                30,
            )
    for walkers in (0, 1, 8):
        yield f"simulated stereo, {walkers} walking", list(map(halves, stereo_frames(walkers))), 60
    if data := data_dir():
        for clip in ("kth/004/indoors.mp4", "foreground/hallandmonitor/video.mp4", "thermal/two-people.mp4"):
            yield f"real {clip}", frames_of(data / clip), 25


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(
        "| case | gaitid, µs | baseline, µs | ratio | on the same frames | ZeroMQ hop, µs |\n"
        + "| --- " * 6
        + "|"
    )
    for case in cases():
        compare(*case)
