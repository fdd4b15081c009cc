"""Tracking in a real crowd: PETS 2009 S2L1 against MOTChallenge's boxes."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import require_data
from gaitid.service.analysis.offline import Analysis
from gaitid.workers.common.boxes import Box, overlap_share
from gaitid.workers.vision.tracking.analyser import TrackedFrame

MIN_OVERLAP = 0.5


def tracked_boxes(video: Path) -> dict[int, dict[int, Box]]:
    """By frame, from 1, and by track."""
    analysis, found = Analysis(video, {}), {}

    def note(seen: TrackedFrame) -> None:
        tracks = (track for track in seen.tracks if track.outline and not track.outline.is_refused)
        found[seen.frame.seq + 1] = {track.number: track.box for track in tracks}

    next(iter(analysis.stages.values())).watchers.append(note)
    for _ in analysis.messages():
        pass
    return found


class Following(NamedTuple):
    recall: float  # the share of the true boxes that are matched
    precision: float  # and of ours
    tracks: int  # of a second or more
    switching: int  # those that are on a second person in over 2% of their frames


def measure(folder: Path) -> Following:
    rows, found = (
        np.loadtxt(folder / "pets-truth.csv", delimiter=",", skiprows=1),
        tracked_boxes(folder / "pets.avi"),
    )
    followed: dict[int, Counter[int]] = defaultdict(Counter)  # by track: the frames on each true person
    for frame, tracks in found.items():
        truth = rows[rows[:, 0] == frame]
        true_boxes = [(x, y, x + width, y + height) for x, y, width, height in truth[:, 2:6]]
        overlaps = np.array(
            [[overlap_share(box, each) for each in true_boxes] for box in tracks.values()], ndmin=2
        )
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            if overlaps[row, column] >= MIN_OVERLAP:
                followed[list(tracks)[row]][int(truth[column, 1])] += 1
    matched = sum(each.total() for each in followed.values())
    astray = {
        track: 1 - max(each.values()) / each.total() for track, each in followed.items() if each.total() >= 10
    }
    switching = sum(share > 0.02 for share in astray.values())
    return Following(matched / len(rows), matched / sum(map(len, found.values())), len(astray), switching)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(measure(require_data() / "crowd"))
