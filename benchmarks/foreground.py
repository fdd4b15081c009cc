"""Pixel F-measure of `gaitid inspect --masks` on real video, beside OpenCV's subtractors."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import frames_of, records, require_data

FIRST_SCORED_FRAME = 10


def f_measure(masks: np.ndarray, truth: np.ndarray) -> float:
    found, truth = masks[FIRST_SCORED_FRAME:] > 0, truth[FIRST_SCORED_FRAME:]
    hits, false = (np.count_nonzero(found & (truth == value)) for value in (255, 0))
    return 2 * hits / (hits + false + np.count_nonzero(truth == 255))


def opencv_masks(subtractor: cv2.BackgroundSubtractor, frames: list[np.ndarray]) -> np.ndarray:
    square = np.ones((3, 3), np.uint8)
    masks = (cv2.morphologyEx(subtractor.apply(frame), cv2.MORPH_OPEN, square) for frame in frames)
    return np.array([cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square) == 255 for mask in masks])


def measure(clip: Path) -> dict[str, float]:
    truth, frames = np.load(clip / "truth.npz")["frames"], frames_of(clip / "video.mp4")
    with tempfile.TemporaryDirectory() as folder:
        records("inspect", clip / "video.mp4", "--masks", f"{folder}/masks.npz")
        scores = {"gaitid": f_measure(np.load(f"{folder}/masks.npz")["frames"], truth)}
    for name, create in (
        ("MOG2", cv2.createBackgroundSubtractorMOG2),
        ("KNN", cv2.createBackgroundSubtractorKNN),
    ):
        scores[name] = max(
            f_measure(opencv_masks(create(detectShadows=on), frames), truth) for on in (False, True)
        )
    return scores


if __name__ == "__main__":
    for clip in sorted((require_data() / "foreground").iterdir()):
        print(clip.name, *(f"{name} {score:.3f}" for name, score in measure(clip).items()), sep="  ")
