"""What a competent engineer would write with OpenCV and numpy, to hold our speed against."""

from collections import deque

import cv2
import numpy as np

from gaitid.workers.vision.head.rig import Rig

_SQUARE = np.ones((3, 3), np.uint8)


def _boxes(subtractor: cv2.BackgroundSubtractor, pixels: np.ndarray) -> tuple[np.ndarray, list]:
    mask = cv2.morphologyEx(
        cv2.morphologyEx(subtractor.apply(pixels), cv2.MORPH_OPEN, _SQUARE), cv2.MORPH_CLOSE, _SQUARE
    )
    boxes = map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return mask, sorted(box for box in boxes if box[3] > len(mask) / 8)


class ThermalBaseline:
    """Walkers are told apart only by their order, and period and spectrum are found twice a second."""

    def __init__(self) -> None:
        self._subtractor = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        self._volumes = [deque[np.ndarray](maxlen=80) for _ in range(16)]
        self._count = 0

    def process(self, pixels: np.ndarray) -> list[np.ndarray]:
        if pixels.dtype != np.uint8:
            pixels = cv2.convertScaleAbs(pixels, alpha=0.23, beta=-1790)
        mask, boxes = _boxes(self._subtractor, pixels)
        self._count += 1
        spectra = []
        for volume, (x, y, width, height) in zip(self._volumes, boxes, strict=False):
            left = max(x + width // 2 - height // 3, 0)
            volume.append(cv2.resize(mask[y : y + height, left : left + 2 * height // 3], (20, 30)).ravel())
            if self._count % 15 == 0 and len(volume) > 45:
                frames = np.array(volume, np.float32)
                gram = frames @ frames.T
                energy = gram.diagonal()
                scores = [
                    gram.trace(n) / np.sqrt(energy[n:].sum() * energy[:-n].sum() + 1) for n in range(20, 41)
                ]
                spectra.append(np.abs(np.fft.rfft(frames[-20 - int(np.argmax(scores)) :], axis=0)[:3]))
        return spectra


class StereoBaseline:
    def __init__(self, rig: Rig) -> None:
        lenses = [np.array(part) for lens in (rig.left, rig.right) for part in (lens.matrix, lens.distortion)]
        pose = np.array(rig.left_to_right.rotation), np.reshape(rig.left_to_right.translation_m, (3, 1))
        turn_1, turn_2, *self._projections = cv2.stereoRectify(*lenses, rig.size_px, *pose)[:4]
        self._maps = [
            cv2.initUndistortRectifyMap(
                *lenses[2 * n : 2 * n + 2], turn, self._projections[n], rig.size_px, cv2.CV_16SC2
            )
            for n, turn in enumerate((turn_1, turn_2))
        ]
        self._subtractor = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        self._previous: np.ndarray | None = None

    def process(self, pixels: np.ndarray) -> np.ndarray | None:
        left, right = (
            cv2.remap(image, *maps, cv2.INTER_LINEAR) for image, maps in zip(pixels, self._maps, strict=True)
        )
        previous, self._previous = self._previous, left
        heads = np.array(
            [(x + width / 2, y + 10) for x, y, width, _ in _boxes(self._subtractor, left)[1]], np.float32
        )
        if previous is None or not len(heads):
            return None
        followed = cv2.calcOpticalFlowPyrLK(previous, left, heads, None)[0]
        matched = cv2.calcOpticalFlowPyrLK(left, right, followed, None)[0]
        return cv2.triangulatePoints(*self._projections, followed.T, matched.T)
