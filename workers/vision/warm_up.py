"""Compiles or loads every kernel, so that the first real walker does not wait for numba."""

from collections.abc import Collection

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.capture.settings import Kind
from gaitid.workers.vision.faults import FaultMonitor
from gaitid.workers.vision.flicker import FlickerFilter
from gaitid.workers.vision.head.follower import HeadFollower
from gaitid.workers.vision.head.geometry import Eye
from gaitid.workers.vision.head.lucas_kanade import lucas_kanade
from gaitid.workers.vision.head.rig import Lens, Pose
from gaitid.workers.vision.head.steps import warm_up_steps
from gaitid.workers.vision.head.vertex import Head, Pair
from gaitid.workers.vision.segmentation.background import Background
from gaitid.workers.vision.segmentation.detections import Expected
from gaitid.workers.vision.segmentation.ghosts import outline_is_ghost
from gaitid.workers.vision.segmentation.learned import LearnedSegmenter
from gaitid.workers.vision.segmentation.learning import Levels
from gaitid.workers.vision.segmentation.outliner import load_network
from gaitid.workers.vision.segmentation.outlines import find_outlines
from gaitid.workers.vision.segmentation.picture import picture_of
from gaitid.workers.vision.segmentation.segmenter import Occupied, WatchedArea
from gaitid.workers.vision.segmentation.spot_checks import SpotChecks
from gaitid.workers.vision.silhouette import period
from gaitid.workers.vision.silhouette.cycles import objection_to, travel_of
from gaitid.workers.vision.silhouette.optics import Optics, OpticsLearner
from gaitid.workers.vision.silhouette.spectrum import SlidingDft
from gaitid.workers.vision.silhouette.volume import align
from gaitid.workers.vision.tracking.association import overlapping, pairs_of


def warm_up(kinds: Collection[Kind]) -> None:
    warm_up_segmentation(kinds)
    warm_up_analysis(kinds)


def warm_up_segmentation(kinds: Collection[Kind]) -> None:
    _scene()
    if "thermal" in kinds or "stereo" in kinds:
        _outlines()


def warm_up_analysis(kinds: Collection[Kind]) -> None:
    if set(kinds) != {"trajectory"}:
        _silhouettes()
    if "stereo" in kinds or "trajectory" in kinds:
        warm_up_steps()
    if "stereo" in kinds:
        _heads()


def _scene() -> None:
    for dtype in (np.uint8, np.uint16):
        pixels = np.ones((32, 32), dtype)
        frame, pair = Frame("", 0.0, 0, pixels), Frame("", 0.0, 0, np.stack([pixels, pixels]))
        background = Background([pixels], WatchedArea(frame, []))
        background.outlines((1 + 99 * np.tri(32, k=-16)).astype(dtype), pixels, has_people=False)
        (outline,) = find_outlines(pixels.astype(np.uint8), 1)
        outline_is_ghost(pixels, pixels, background.level, 1.0, outline.contour().copy())
        picture_of(pair)
        flicker, bands = FlickerFilter(), np.arange(1, 33, dtype=dtype)[:, None] * pixels
        for each in (pixels, bands):
            flicker.steadied(Frame("", 0.0, 0, each))
        faults = FaultMonitor("stereo", None)
        for time_s in (0.0, 1.0):
            faults.judge(pair)
            background.update(pixels, time_s, [Occupied(outline.box, outline)])


def _outlines() -> None:
    (figure,), checks = find_outlines(np.ones((32, 8), np.uint8), 1), SpotChecks()
    empty = np.zeros((32, 32), np.float32)
    for dtype in (np.uint8, np.uint16):
        figure.body = checks.trimmed(
            figure, np.ones((32, 32), dtype), Levels(empty, empty, 1.0, 0.0, 1.0), 1.0
        )
    expected = Expected.as_seen([figure, figure])
    checks.lone_figures(expected, [figure], 0.0)
    overlapping(expected.places, 0.0)
    pairs_of(expected.places, expected.places, np.zeros(2))
    for dtype in (np.uint8, np.uint16):
        frame = Frame("", 0.0, 0, np.tri(32, dtype=dtype))
        segmenter = LearnedSegmenter(WatchedArea(frame, []), load_network())
        segmenter.admit(frame)
        segmenter.admit(None)
        segmenter.segment(frame.pixels, 0.0, expected)


def _silhouettes() -> None:
    mask = np.ones((32, 32), np.uint8)
    # Stripes that repeat every 0.8 s take the period search down all of its branches.
    volume = np.stack([align(np.tril(mask, n % 8)) for n in range(30)])
    times_s = np.arange(30) / 10
    period.find_period(volume, times_s)
    spectrum = SlidingDft(1.0, volume, times_s).spectrum(0.1)
    places, optics = np.array([(n, 0, n + 8, 32, n + 4) for n in range(30)], float), OpticsLearner()
    objection_to(spectrum, len(volume), travel_of(places, times_s, 1.0)[0])
    optics.note(1, places, spectrum[0].real)
    optics.optics = Optics(roll_deg=5.0)
    optics.straightened(volume, places)


def _heads() -> None:
    eye = Eye(Lens(np.eye(3).tolist(), []), Pose.of(np.eye(3), np.zeros(3)))
    for dtype in (np.uint8, np.uint16):
        images = np.zeros((2, 32, 32), dtype)
        HeadFollower((eye, eye), Head(np.ones(3), np.zeros((2, 2)), 1.0), 0.0).follow(
            Pair(images, images), 0.1, 0.0
        )
    patch = np.zeros((32, 32), np.float32)
    lucas_kanade(patch, patch, (9, 9), (9, 9))
