"""Whole outlines: what the tracker follows."""

from dataclasses import dataclass

import cv2
import numpy as np

from workers.bus.messages import Box
from workers.scene import boxes
from workers.scene.pieces import bodies_of, pieces_of

MAX_BLOBS = 64  # the largest are kept, which bounds the work on a frame of noise


@dataclass(slots=True)
class Blob:
    box: Box
    mask: np.ndarray  # uint8 0 or 1, the size of the box
    area_px: int
    ghostly_points: int = 0  # of its edge, which suggest that a ghost is attached

    @staticmethod
    def joined(parts: list["Blob"]) -> "Blob":
        box = boxes.union([part.box for part in parts])
        mask = np.zeros((box[3] - box[1], box[2] - box[0]), np.uint8)
        for part in parts:
            part.paint(mask, box[0], box[1])
        return Blob(box, mask, sum(part.area_px for part in parts))

    def outline(self) -> np.ndarray:
        """(N, 2) x and y in the frame, round its largest piece."""
        contours, _ = cv2.findContours(
            self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=self.box[:2]
        )
        return max(contours, key=len).reshape(-1, 2)

    def paint(self, canvas: np.ndarray, canvas_left: int = 0, canvas_top: int = 0) -> None:
        left, top, right, bottom = self.box
        canvas[top - canvas_top : bottom - canvas_top, left - canvas_left : right - canvas_left] |= self.mask


def blobs_from(bodies: np.ndarray, masks: np.ndarray) -> list[Blob]:
    """From `pieces.bodies_of`, less reflections, and slivers along edges or from a low sun."""
    blobs = []
    for left, top, right, bottom, area_px, ghostly_points, start in bodies.tolist():
        width, height = right - left, bottom - top
        if area_px and height <= 9 * width and (area_px >= 0.13 * width * width or width <= 2 * height):
            mask = np.ndarray((height, width), np.uint8, masks, start)
            blobs.append(Blob((left, top, right, bottom), mask, area_px, ghostly_points))
    return blobs


def find_blobs(mask: np.ndarray, min_area_px: int) -> list[Blob]:
    """The figures in a mask of 0 and 1, with their small holes filled."""
    if mask.ndim != 2 or mask.dtype != np.uint8 or not mask.size:
        raise ValueError("expected a two-dimensional uint8 mask")
    return blobs_from(*bodies_of(*pieces_of(mask, True), min_area_px, MAX_BLOBS))
