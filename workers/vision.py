"""The vision worker: runs the stages of its share of the cameras."""

import time
from collections import Counter

import cv2

from workers.bus import loop
from workers.bus.messages import Frame, HeadPoint, Input, SourceEnd
from workers.bus.sockets import Inbox, Outbox
from workers.capture.settings import CameraSettings
from workers.scene.stage import MAX_FRAME_GAP_S
from workers.stages import stage_for
from workers.warm_up import warm_up

QUEUE_FRAMES = 8
_DROP_REPORT_S = 10.0


class VisionWorker(loop.Worker):
    def __init__(
        self, cameras: dict[str, CameraSettings], frames_endpoint: str, features_endpoint: str
    ) -> None:
        cv2.setNumThreads(1)
        warm_up({settings.kind for settings in cameras.values()})
        self._cameras = cameras
        self._stages = {name: stage_for(name, settings) for name, settings in cameras.items()}
        self._inbox = Inbox(frames_endpoint, Input, QUEUE_FRAMES)
        self._outbox = Outbox(features_endpoint, 1000)
        self._latest: dict[
            str, tuple[Frame | HeadPoint, float]
        ] = {}  # each running camera's frame, and when it came
        self._dropped: Counter[str] = Counter()
        self._reported_s = time.monotonic()

    def step(self) -> None:
        if self._inbox.socket.poll(int(1000 * loop.TICK_S)):
            for message in self._inbox.waiting():
                self._take(message)

    def tick(self) -> None:
        now_s = time.monotonic()
        for name, (frame, came_s) in list(self._latest.items()):
            # A lossless replay is only ever waiting for us.
            if now_s - came_s > MAX_FRAME_GAP_S and not self._cameras[name].is_lossless:
                self._take(SourceEnd(name, frame.time_s, final=False))
        if now_s - self._reported_s > _DROP_REPORT_S:
            self._report_drops()

    def close(self) -> None:
        for name, (frame, _) in list(self._latest.items()):
            self._take(SourceEnd(name, frame.time_s, final=False))
        self._report_drops()

    def _take(self, message: Input) -> None:
        name = message.camera
        if name not in self._stages:
            return
        previous = self._latest.pop(name, None)
        if not isinstance(message, SourceEnd):
            self._latest[name] = message, time.monotonic()
            if previous and message.seq > previous[0].seq + 1:
                self._dropped[name] += message.seq - previous[0].seq - 1
        for result in self._stages[name].process(message):
            self._outbox.send(result)

    def _report_drops(self) -> None:
        for name, count in self._dropped.items():
            loop.report("frames dropped", "warning", camera=name, count=count)
        self._dropped.clear()
        self._reported_s = time.monotonic()
