"""Outlines: what segmentation finds and the tracker follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.workers.common import boxes
from gaitid.workers.common.boxes import Box, Extent
from gaitid.workers.vision.segmentation.pieces import bodies_of, pieces_of

MAX_OUTLINES = 64  # the largest are kept, which bounds the work on a frame of noise
_MAX_SLENDERNESS = 9  # height over width; anything thinner is a sliver along an edge
_MIN_STREAK_FILL = 0.13  # of its width squared; anything wide and emptier is a shadow from a low sun


@dataclass(slots=True)
class Body:
    """What is known of a figure that is a person."""

    silhouette: (
        np.ndarray
    )  # (44,) uint64, hidden parts too. It fills the extent's height, and is centred on the trunk
    extent: Extent
    trunk_x_px: float
    certainty: float  # the overlap that the network expects this to have with the truth
    hidden_share: float
    is_framed: bool  # the crop held all of their height
    # From the network's last look at them, if they were alone and their plain foreground agreed with it.
    check: Check | None = None

    @property
    def height_px(self) -> float:
        return self.extent[3] - self.extent[1]


class Check(NamedTuple):
    time_s: float
    fullness: float  # of the foreground: its area over its height squared


@dataclass(slots=True, eq=False)
class Outline:
    """One figure. It carries its own mask, so two may overlap."""

    box: Box
    mask: np.ndarray  # uint8 0 or 1, the size of the box
    area_px: int
    ghostly_points: int = 0  # of its edge, which suggest that a ghost is attached
    is_cut: bool = False  # part of it may be beyond the border, or behind an ignore-mask
    is_cropped: bool = False  # a ready-made silhouette that fills its frame, and so does not travel
    body: Body | None = None  # if the network took it for a person
    is_refused: bool = False  # if it did not
    is_newcomer: bool = False  # a person who was found where nobody was expected
    replaces_a_part: bool = False  # such a one, of whom only the upper body had been followed

    @property
    def extent(self) -> Extent:
        return self.body.extent if self.body else self.box

    @property
    def height_px(self) -> int:
        return self.box[3] - self.box[1]

    @property
    def width_px(self) -> int:
        return self.box[2] - self.box[0]

    @staticmethod
    def joined(parts: Sequence[Outline]) -> Outline:
        box = boxes.union([part.box for part in parts])
        mask = np.zeros((box[3] - box[1], box[2] - box[0]), np.uint8)
        for part in parts:
            part.paint(mask, box[0], box[1])
        is_cropped = any(part.is_cropped for part in parts)
        is_cut = any(part.is_cut for part in parts) and not is_cropped
        area_px, is_refused = sum(part.area_px for part in parts), parts[0].is_refused
        return Outline(box, mask, area_px, is_cut=is_cut, is_cropped=is_cropped, is_refused=is_refused)

    def part(self, box: Box) -> np.ndarray:
        """Of its mask, in a box that lies inside its own."""
        x, y = self.box[:2]
        return self.mask[box[1] - y : box[3] - y, box[0] - x : box[2] - x]

    def shifted(self, x: int, y: int) -> Outline:
        left, top, right, bottom = self.box
        return Outline((left + x, top + y, right + x, bottom + y), self.mask, self.area_px)

    def contour(self) -> np.ndarray:
        """(N, 2) x and y in the picture, round its largest piece."""
        contours, _ = cv2.findContours(
            self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=self.box[:2]
        )
        return max(contours, key=len).reshape(-1, 2)

    def paint(self, canvas: np.ndarray, canvas_left: int = 0, canvas_top: int = 0) -> None:
        left, top, right, bottom = self.box
        canvas[top - canvas_top : bottom - canvas_top, left - canvas_left : right - canvas_left] |= self.mask


def outlines_from(bodies: np.ndarray, masks: np.ndarray) -> list[Outline]:
    """From `pieces.bodies_of`, less reflections, slivers and streaks."""
    outlines = []
    for left, top, right, bottom, area_px, ghostly_points, start in bodies.tolist():
        width, height = right - left, bottom - top
        is_streak = width > 2 * height and area_px < _MIN_STREAK_FILL * width * width
        if area_px and height <= _MAX_SLENDERNESS * width and not is_streak:
            mask = np.ndarray((height, width), np.uint8, masks, start)
            outlines.append(Outline((left, top, right, bottom), mask, area_px, ghostly_points))
    return outlines


def find_outlines(mask: np.ndarray, min_area_px: int) -> list[Outline]:
    """The figures in a mask of 0 and 1, with their small holes filled."""
    if mask.ndim != 2 or mask.dtype != np.uint8 or not mask.size:
        raise ValueError("expected a two-dimensional uint8 mask")
    return outlines_from(*bodies_of(*pieces_of(mask, True), min_area_px, MAX_OUTLINES))
