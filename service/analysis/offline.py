"""The service's own stages, chained in one process over a recording."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gaitid.service.analysis.turns import TurnTrial
from gaitid.service.config import load_config
from gaitid.service.runtime.client import reader
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import UNNAMED_CAMERA, CameraMessage, Fault, Input, SourceEnd, TrackStart
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.folders import SITE_FILE
from gaitid.workers.capture.replay import replay
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.decision.walker import OnDeparture
from gaitid.workers.identification.settings import ZoneSettings
from gaitid.workers.identification.stored_gallery import fit_gallery
from gaitid.workers.identification.teaching.enrolment import WalkCollector
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.templater import Templater
from gaitid.workers.vision.stage import Stage
from gaitid.workers.vision.stages import stage_for

_READ_AHEAD_FRAMES = 48
_TURN_TRIAL_S, _LEAD_IN_S = 20.0, 3.0  # from just before something first moves


def cameras_of(path: Path, given: dict[str, Any]) -> dict[str, CameraSettings]:
    """A site folder's cameras, or the one camera of any other recording, with the settings given."""
    if (path / SITE_FILE).is_file():
        cameras = load_config(path / SITE_FILE).cameras
        if not cameras or any(camera.is_live for camera in cameras.values()):
            raise InputError(f"{path / SITE_FILE}: must list cameras whose sources are recordings")
        return {name: replace(camera, loop=False) for name, camera in cameras.items()}
    own: dict[str, Any] = {
        "source": str(path.absolute() if path.name.isdecimal() else path),
        "right_source": None,
        "loop": False,
        "scene": given.get("scene") or UNNAMED_CAMERA,
    }
    try:
        return {path.absolute().name.encode(errors="replace").decode(): CameraSettings(**given | own)}
    except ValueError as error:
        raise InputError(str(error)) from error


def stored_gallery(store_path: Path, templater: Templater) -> Gallery:
    with reader(store_path) as tables:
        return fit_gallery(tables, templater).gallery


class Analysis:
    """One recording through its vision stages. It can be run once."""

    def __init__(
        self, path: Path, given: dict[str, Any], on_progress: Callable[[float], None] = lambda _: None
    ) -> None:
        self.path, self._on_progress = path, on_progress
        self._given = given
        self.reasons: list[str] = []  # why walkers gave no features
        self.remarks: list[str] = []  # what was guessed or skipped
        self.frames, self._stirred_s = 0, math.inf

    @cached_property
    def cameras(self) -> dict[str, CameraSettings]:
        return cameras_of(self.path, self._given)

    @property
    def zones(self) -> dict[str, ZoneSettings]:
        return load_config(self.path / SITE_FILE).zones if (self.path / SITE_FILE).is_file() else {}

    @cached_property
    def stages(self) -> dict[str, Stage]:
        return {name: stage_for(name, settings) for name, settings in self.cameras.items()}

    def messages(self, read_ahead: bool = False) -> Iterator[CameraMessage]:
        sources = (replay(name, settings, 0.0, self._remark) for name, settings in self.cameras.items())
        inputs = heapq.merge(*sources, key=lambda message: message.time_s)
        for each in _read_ahead(inputs) if read_ahead else inputs:
            if not isinstance(each, SourceEnd):
                self.frames += 1
            if self.frames % 256 == 0:
                self._on_progress(each.time_s)
            for message in self.stages[each.camera].process(each):
                if isinstance(message, Fault) and message.cause:
                    raise InputError(f"{self.cameras[each.camera].source}: {message.cause}")
                if isinstance(message, TrackStart):
                    self._stirred_s = min(self._stirred_s, message.time_s)
                yield message

    def events(self, gallery: Gallery, on_departure: OnDeparture = lambda _: None) -> Iterator[IdentityEvent]:
        identifier = Identifier(gallery, self.cameras, on_departure, self.zones)
        for message in embedded(gallery.model, self.messages(read_ahead=True)):
            for event in identifier.process(message):
                if event.phase == "end" and event.reason:
                    self.reasons.append(event.reason)
                yield event

    def walks(self) -> list[Walk]:
        collector = WalkCollector()
        walks = [walk for message in self.messages() for walk in collector.process(message)]
        self.reasons = collector.reasons
        for walk in walks:
            for cycle in walk.cycles:
                cycle.spectrum = None  # ten times the size of its source, and thousands of walks may wait
        return walks

    def why_nothing(self) -> str:
        moved = {self.cameras[n].sensor for n, s in self.stages.items() if s.condition().passed_over}
        if self.reasons:
            cause = ", ".join(dict.fromkeys(self.reasons))
        elif moved == {"head"}:
            cause = "something moved, but no head was followed in both cameras; check the rig's calibration"
        else:
            cause = "something moved, but not an upright person in full view" if moved else "nothing moved"
        if moved or self.reasons:
            self.try_turns()
        return "; it ".join([f"{self.path}: no usable walk: {cause}", *self.remarks])

    def try_turns(self) -> None:
        """Reads part of the recording again, and remarks on it if it shows walkers only when it is turned."""
        (name, settings), *others = self.cameras.items()
        if others or settings.kind != "thermal":
            return
        trial, from_s = (
            TurnTrial(settings),
            0.0 if math.isinf(self._stirred_s) else self._stirred_s - _LEAD_IN_S,
        )
        for each in replay(name, settings, 0.0):
            if each.time_s > from_s + _TURN_TRIAL_S:
                break
            if each.time_s >= from_s:
                trial.process(each)
        if (turn_deg := trial.rotation_deg()) is not None:
            self._remark(
                f"shows walkers when it is turned: give --rotate {turn_deg}, or set rotate: {turn_deg}"
            )

    def notes(self) -> list[str]:
        return [f"{self.path}: {remark}" for remark in self.remarks]

    def _remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


def _read_ahead(inputs: Iterable[Input]) -> Iterator[Input]:
    """Decoding a video costs as much as analysing it, so it runs on another core."""
    rest = iter(inputs)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, itertools.islice(rest, _READ_AHEAD_FRAMES))
        while batch := coming.result():
            coming = pool.submit(list, itertools.islice(rest, _READ_AHEAD_FRAMES))
            yield from batch
