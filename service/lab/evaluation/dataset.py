"""A data set's recordings, each run through the service's vision stage."""

import math
import multiprocessing
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gaitid.service.analysis.offline import Analysis
from gaitid.service.lab.evaluation.listing import Entry, entries_of
from gaitid.service.lab.progress import Progress
from gaitid.service.lab.training.examples import Examples
from gaitid.workers.bus.messages import Cycle, camera_of
from gaitid.workers.bus.requests import Walk
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.common.errors import AmbiguousWalker, InputError

DATA_SET_FPS = 25.0  # where the files have none: the rate of the public gait data sets
_FILES_PER_PROCESS = 200


@dataclass
class Sample:
    path: Path
    person: str
    walk: str  # the path below the person's folder, less any view
    view_deg: float  # as labelled, or NaN; for training and scoring, never for matching
    frames: int
    passes: list[Walk]
    failed_passes: int  # walkers who gave no features
    is_video: bool = False  # or else its outlines are ready-made

    @property
    def cycles(self) -> list[Cycle]:
        return [cycle for each in self.passes for cycle in each.cycles]

    def move_to(self, camera: str) -> None:
        """As if it had been recorded there."""
        for walk in self.passes:
            walk.camera = camera
            for feature in (*walk.cycles, *walk.strides):
                feature.camera = camera
            for cycle in walk.cycles:
                cycle.scene = cycle.scene.replace(camera_of(cycle.scene), camera, 1)


def read_samples(
    folder: Path,
    people: str | None,
    given: dict[str, Any],
    progress: Progress,
    need_views: bool = False,
    views_deg: Collection[int] = (),
) -> Iterator[Sample]:
    entries = entries_of(folder, people)
    for path in (each.path for each in entries if need_views and math.isnan(each.view_deg)):
        form = (
            "a view in degrees in its row"
            if folder.is_file()
            else "PERSON/WALK/VIEW, with the view in degrees, as in 001/nm-01/090.npz"
        )
        raise InputError(f"{path}: expected {form}")
    paths = [each for each in entries if not views_deg or each.view_deg in views_deg]
    if not paths:
        raise InputError(f"{folder}: holds no recordings")
    processes = min(len(os.sched_getaffinity(0)), 1 + len(paths) // _FILES_PER_PROCESS)
    with multiprocessing.get_context("spawn").Pool(processes, _one_thread) as pool:
        samples = pool.imap(partial(_read, given), paths, chunksize=1 + len(paths) // 200)
        for _ in progress(paths, "Reading"):
            yield next(samples)


def _read(given: dict[str, Any], entry: Entry) -> Sample:
    path = entry.path
    is_video = path.suffix.lower() != ".csv" and "kind" not in given
    if is_video and len(np.unique(next(open_recording(path).frames)[1])) <= 2:
        given = given | {"kind": "silhouettes"}
    if path.is_dir() or path.suffix.lower() in (".npy", ".npz"):
        given = {"fps": DATA_SET_FPS} | given
    analysis = Analysis(path, given)
    try:
        passes = analysis.walks()
    except AmbiguousWalker:
        passes = []
    failed = len(analysis.reasons) or int(not passes)
    if given.get("kind") == "silhouettes":  # such a file is one walk, however many tracks its specks make
        passes, failed = sorted(passes, key=lambda each: len(each.cycles))[-1:], int(not passes)
    return Sample(*entry, analysis.frames, passes, failed, given.get("kind") != "silhouettes")


def _one_thread() -> None:
    cv2.setNumThreads(1)


def recorded_examples(samples: Iterable[Sample]) -> Examples:
    people: dict[str, int] = {}
    walks: dict[str, int] = {}
    labelled = [
        (
            cycle,
            people.setdefault(sample.person, len(people)),
            walks.setdefault(sample.walk, len(walks)),
            sample.view_deg,
        )
        for sample in samples
        for cycle in sample.cycles
    ]
    if len(people) < 2:
        raise InputError("training needs usable walks of two people or more")
    return Examples.of(labelled)
