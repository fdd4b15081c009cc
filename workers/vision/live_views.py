"""What the console shows of a camera. Nothing is made or sent unless somebody is subscribed to it."""

import time
from typing import Any

import cv2
import msgspec
import numpy as np
import zmq

from gaitid.workers.bus.endpoints import open_socket
from gaitid.workers.bus.messages import CameraMessage, Cycle, Stride, view_topic
from gaitid.workers.bus.security import Link
from gaitid.workers.common.display import displayable
from gaitid.workers.vision.feed import CameraFeed
from gaitid.workers.vision.segmentation.picture import scale_of
from gaitid.workers.vision.silhouette.spectrum import spectrum_of
from gaitid.workers.vision.tracking.analyser import TrackedFrame

_INTERVAL_S = 0.16
_HEAD_SAMPLES = 150


class ViewPublisher:
    def __init__(self, link: Link) -> None:
        self._socket = open_socket(zmq.XPUB, link, True, 4, 1024)
        self._socket.linger = 0
        self._watched: set[str] = set()

    def follow_subscriptions(self, feeds: dict[str, CameraFeed]) -> None:
        while self._socket.poll(0):
            notice = self._socket.recv()
            (self._watched.add if notice[0] else self._watched.discard)(notice[1:-1].decode(errors="replace"))
        for name, feed in feeds.items():
            if (name in self._watched) != bool(feed.on_results):
                watcher = _Watcher(self._socket, name) if name in self._watched else None
                feed.on_results = watcher.note if watcher else None
                feed.stage.watchers = [watcher.show] if watcher else []


class _Watcher:
    def __init__(self, socket: zmq.Socket, camera: str) -> None:
        self._socket, self._camera = socket, camera
        self._details: dict[int, dict[str, Any]] = {}
        self._shown_s = 0.0

    def note(self, results: list[CameraMessage]) -> None:
        for feature in results:
            if isinstance(feature, Cycle):
                images = np.hstack(
                    list(np.abs(spectrum_of(feature)[:3]) * np.array([255, 800, 800])[:, None, None])
                )
                png = cv2.imencode(".png", cv2.convertScaleAbs(images))[1].tobytes()
                self._details.setdefault(feature.track, {}).update(spectrum=png, period_s=feature.period_s)
            elif isinstance(feature, Stride):
                own = self._details.setdefault(feature.track, {})
                own["head"] = (own.get("head", []) + feature.samples[::2, 1:].round(3).tolist())[
                    -_HEAD_SAMPLES:
                ]

    def show(self, view: TrackedFrame) -> None:
        if time.monotonic() - self._shown_s < _INTERVAL_S:
            return
        self._shown_s, scale = time.monotonic(), scale_of(view.frame)
        picture = displayable(view.frame.pixels)
        self._details = {t.number: self._details[t.number] for t in view.tracks if t.number in self._details}
        tracks = [
            {"track": t.number, "box": (np.tile(scale, 2) * t.box).tolist(), "spoilt": view.walkers[t.number]}
            | self._details.get(t.number, {})
            for t in view.tracks
            if t.number in view.walkers and (t.outline or t.is_merged)
        ]
        body = {
            "picture": cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes(),
            "outlines": [(scale * each.contour()[::2]).round().tolist() for each in view.outlines],
            "tracks": tracks,
            "size": view.frame.size_px,
        }
        self._socket.send_multipart([view_topic(self._camera), msgspec.json.encode(body)])
