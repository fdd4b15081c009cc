"""The service's own stages, chained in one process over a recording."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from gaitid.service.analysis.turns import TurnTrial
from gaitid.service.config import load_config
from gaitid.service.runtime.client import reader
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import (
    UNNAMED_CAMERA,
    CameraMessage,
    Fault,
    Frame,
    Input,
    SourceEnd,
    TrackEnd,
    TrackStart,
)
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.folders import SITE_FILE
from gaitid.workers.capture.recordings import Recording, Remark
from gaitid.workers.capture.replay import replay, replay_opened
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
from gaitid.workers.vision.snapshots import add_snapshots
from gaitid.workers.vision.stage import Stage
from gaitid.workers.vision.stages import stage_for

_READ_AHEAD_FRAMES, _LISTED_TRACKS = 48, 20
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


class Pass(NamedTuple):
    """One track that gave a walk."""

    track: int  # as `inspect` numbers it
    start_s: float
    end_s: float
    walk: Walk
    snapshot: bytes | None  # a JPEG


class Analysis:
    """One recording through its vision stages. It can be run once."""

    def __init__(
        self,
        path: Path,
        given: dict[str, Any],
        on_progress: Callable[[float], None] = lambda _: None,
        opener: Callable[[Remark], Recording] | None = None,
    ) -> None:
        """`opener` gives the frames in the path's place: a part of its video, or an array."""
        self.path, self._on_progress, self._opener = path, on_progress, opener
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

    def messages(self, read_ahead: bool = False, with_snapshots: bool = False) -> Iterator[CameraMessage]:
        inputs = heapq.merge(*map(self._inputs_of, self.cameras), key=lambda message: message.time_s)
        for each in _read_ahead(inputs) if read_ahead else inputs:
            if not isinstance(each, SourceEnd):
                self.frames += 1
            if self.frames % 256 == 0:
                self._on_progress(each.time_s)
            results = self.stages[each.camera].process(each)
            if with_snapshots and results and isinstance(each, Frame):
                add_snapshots(each, results)
            for message in results:
                if isinstance(message, Fault) and message.cause:
                    raise InputError(f"{self.cameras[each.camera].source}: {message.cause}")
                if isinstance(message, TrackStart):
                    self._stirred_s = min(self._stirred_s, message.time_s)
                yield message

    def _inputs_of(self, camera: str) -> Iterator[Input]:
        if self._opener:
            return replay_opened(camera, self._opener(self._remark), self.cameras[camera])
        return replay(camera, self.cameras[camera], 0.0, self._remark)

    def events(self, gallery: Gallery, on_departure: OnDeparture = lambda _: None) -> Iterator[IdentityEvent]:
        identifier = Identifier(gallery, self.cameras, on_departure, self.zones)
        for message in embedded(gallery.model, self.messages(read_ahead=True)):
            for event in identifier.process(message):
                if event.phase == "end" and event.reason:
                    self.reasons.append(event.reason)
                yield event

    def passes(
        self, allows_company: bool = True, with_snapshots: bool = False, until_s: float = math.inf
    ) -> Iterator[Pass]:
        """As each ends. It stops once every track that began before `until_s` has."""
        collector, starts_s = WalkCollector(allows_company), dict[tuple[str, int], float]()
        self.reasons = collector.reasons
        for message in self.messages(with_snapshots=with_snapshots):
            walks = collector.process(message)
            if isinstance(message, TrackStart):
                starts_s[message.camera, message.track] = message.time_s
            elif isinstance(message, TrackEnd):
                start_s = starts_s.pop((message.camera, message.track), message.time_s)
                yield from (_pass_of(walk, message, start_s) for walk in walks)
            if message.time_s > until_s and all(each > until_s for each in starts_s.values()):
                return

    def passes_of_one(self, track: int | None, with_snapshots: bool = False) -> list[Pass]:
        """Of somebody who walks alone, or else of this track."""
        passes = list(self.passes(track is not None, with_snapshots))
        own = [each for each in passes if track in (None, each.track)]
        if passes and not own:
            others = ", ".join(map(str, sorted({each.track for each in passes})[:_LISTED_TRACKS]))
            raise InputError(f"{self.path}: track {track} gave no walk; these did: {others}")
        if track is None or not own:
            return own
        # A number is kept by what follows a jump, and by another camera's track, but either may be somebody else.
        longest = max(own, key=lambda each: each.end_s - each.start_s)
        return [each for each in own if each[:3] == longest[:3] and each.walk.camera == longest.walk.camera]

    def walks(self, track: int | None = None) -> list[Walk]:
        return [each.walk for each in self.passes_of_one(track)]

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
        for each in self._inputs_of(name):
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


def _pass_of(walk: Walk, end: TrackEnd, start_s: float) -> Pass:
    snapshots = [cycle.snapshot for cycle in walk.cycles if cycle.snapshot]
    for cycle in walk.cycles:
        cycle.spectrum = cycle.snapshot = (
            None  # ten times the size of its source, and thousands of walks may wait
        )
    return Pass(end.track, start_s, end.time_s, walk, snapshots[len(snapshots) // 2] if snapshots else None)


def _read_ahead(inputs: Iterable[Input]) -> Iterator[Input]:
    """Decoding a video costs as much as analysing it, so it runs on another core."""
    rest = iter(inputs)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, itertools.islice(rest, _READ_AHEAD_FRAMES))
        while batch := coming.result():
            coming = pool.submit(list, itertools.islice(rest, _READ_AHEAD_FRAMES))
            yield from batch
