"""Finding one walker in footage: every track in it, ranked. Each core reads a recording, or a piece of a long one."""

import functools
import math
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from gaitid.service.analysis.offline import Analysis
from gaitid.service.analysis.walks import RecordedWalk
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.model import Model, Summary, summary_of
from gaitid.workers.matching.ranking import scores_of

_PIECE_S = 300.0
_LEAD_IN_S = 5.0  # for the background to be learnt
_SEAM_S = 1.0  # two pieces may date one track so differently
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm")


class Piece(NamedTuple):
    """The tracks that begin within this time."""

    path: Path
    from_s: float = 0.0
    to_s: float = math.inf

    @property
    def is_whole(self) -> bool:
        return self == Piece(self.path)


class Candidate(NamedTuple):
    recording: Path
    track: int | None  # None in a video that was read in pieces, as `inspect` would number it otherwise
    start_s: float
    end_s: float
    summary: Summary
    snapshot: bytes | None


class Findings(NamedTuple):
    candidates: list[Candidate]
    unusable: int  # tracks that gave no silhouettes
    notes: list[str]
    failures: list[str]


class Reader(NamedTuple):
    given: dict[str, Any]
    model_path: Path | None
    with_snapshots: bool

    def read(self, piece: Piece) -> Findings:
        def opened(remark: Callable[[str], None]) -> Any:
            return open_recording(piece.path, None, remark, max(piece.from_s - _LEAD_IN_S, 0.0))

        cv2.setNumThreads(1)
        analysis = Analysis(piece.path, self.given, opener=None if piece.is_whole else opened)
        candidates, failures, model = [], [], _model_at(self.model_path)
        try:
            for each in analysis.passes(with_snapshots=self.with_snapshots, until_s=piece.to_s + _SEAM_S):
                if each.walk.cycles and piece.from_s - _SEAM_S <= each.start_s < piece.to_s + _SEAM_S:
                    track, summary = (
                        each.track if piece.is_whole else None,
                        summary_of(model.describe(each.walk.cycles)),
                    )
                    candidates.append(
                        Candidate(piece.path, track, each.start_s, each.end_s, summary, each.snapshot)
                    )
        except InputError as error:
            failures.append(str(error))
        return Findings(candidates, len(analysis.reasons), analysis.notes(), failures)


def pieces_of(paths: Sequence[Path], given: dict[str, Any]) -> Iterator[Piece]:
    for path in paths:
        count = max(1, round(_seekable_s(path, given) / _PIECE_S))
        edges_s = [*(_PIECE_S * np.arange(count)).tolist(), math.inf]
        yield from (Piece(path, *edges_s[number : number + 2]) for number in range(count))


@contextmanager
def reading(pieces: Sequence[Piece], reader: Reader) -> Iterator[Iterator[Findings]]:
    """Gives each one's findings in turn. Other processes begin on them at once."""
    processes = min(len(os.sched_getaffinity(0)), len(pieces))
    if processes == 1:
        yield map(reader.read, pieces)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        yield pool.map(reader.read, pieces)
    finally:
        pool.terminate_workers()


def gathered(
    pieces: Sequence[Piece], findings: Iterator[Findings], on_progress: Callable[[int], None]
) -> Findings:
    candidates, unusable, notes, failures = list[Candidate](), 0, list[str](), list[str]()
    earlier: list[Candidate] = []
    for done, (piece, found) in enumerate(zip(pieces, findings, strict=True), 1):
        candidates += _without_repeats(found.candidates, earlier if piece.from_s else [])
        earlier, unusable = found.candidates, unusable + found.unusable
        notes, failures = notes + found.notes, failures + found.failures
        on_progress(done)
    return Findings(candidates, unusable, list(dict.fromkeys(notes)), list(dict.fromkeys(failures)))


def ranked(query: list[RecordedWalk], candidates: list[Candidate]) -> list[tuple[float, Candidate]]:
    """With their scores, the best first."""
    if not candidates:
        return []
    scores = scores_of(
        query[0].model, [each.summary for each in query], [each.summary for each in candidates]
    )
    return [(round(float(scores[place]), 3), candidates[place]) for place in np.argsort(-scores)]


def _without_repeats(candidates: list[Candidate], earlier: list[Candidate]) -> Iterator[Candidate]:
    """A track that begins at a seam is in both pieces. Each earlier one accounts for one."""
    waiting = list(earlier)
    for each in candidates:
        gaps_s = [abs(each.start_s - other.start_s) + abs(each.end_s - other.end_s) for other in waiting]
        if min(gaps_s, default=math.inf) < _SEAM_S:
            del waiting[int(np.argmin(gaps_s))]
        else:
            yield each


def _seekable_s(path: Path, given: dict[str, Any]) -> float:
    try:
        return (
            open_recording(path, given.get("fps")).seekable_s
            if path.suffix.lower() in _VIDEO_SUFFIXES
            else 0.0
        )
    except InputError:
        return 0.0  # whoever reads it says why


@functools.cache
def _model_at(path: Path | None) -> Model:
    return Model(path)
