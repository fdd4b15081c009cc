"""From changed pixels to whole outlines."""

from dataclasses import dataclass

import cv2
import numpy as np

from workers.bus.messages import Box
from workers.scene import boxes

MAX_BLOBS = 64  # the largest are kept, which bounds the work on a frame of noise


@dataclass(slots=True)
class Blob:
    box: Box
    mask: np.ndarray  # uint8 0 or 1, the size of the box
    area_px: int
    outline: np.ndarray  # (N, 2) x and y in the frame, of the largest piece

    @staticmethod
    def joined(parts: list["Blob"]) -> "Blob":
        if len(parts) == 1:
            return parts[0]
        box = boxes.union([part.box for part in parts])
        mask = np.zeros((box[3] - box[1], box[2] - box[0]), np.uint8)
        for part in parts:
            part.paint(mask, box[0], box[1])
        largest = max(parts, key=lambda part: part.area_px)
        return Blob(box, mask, sum(part.area_px for part in parts), largest.outline)

    def paint(self, canvas: np.ndarray, canvas_left: int = 0, canvas_top: int = 0, value: int = 1) -> None:
        left, top, right, bottom = self.box
        area = canvas[top - canvas_top : bottom - canvas_top, left - canvas_left : right - canvas_left]
        area |= self.mask * np.uint8(value)


def active_regions(cells: np.ndarray, cell_px: int, shape: tuple[int, ...]) -> list[Box]:
    """Boxes, none overlapping another, round the groups of active cells."""
    groups, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    regions: list[Box] = []
    for group in sorted((group for group in groups if len(group) > 3), key=len)[-MAX_BLOBS:]:
        x, y, width, height = cv2.boundingRect(group)
        box = (x * cell_px, y * cell_px, (x + width) * cell_px, (y + height) * cell_px)
        region = boxes.padded(box, (2 + height // 8) * cell_px, shape)
        while touching := [other for other in regions if boxes.overlap_px(region, other)]:
            regions = [other for other in regions if other not in touching]
            region = boxes.union([region, *touching])
        regions.append(region)
    return regions


def cleaned(mask: np.ndarray) -> np.ndarray:
    """Drop speckle, and bridge the thin bands where clothes happen to match the background."""
    mask = cv2.medianBlur(mask, 3)
    reach = mask.shape[0] // 60
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((2 * reach + 3, 2 * (reach // 2) + 3), np.uint8))


def find_blobs(mask: np.ndarray, left: int, top: int, min_area_px: int) -> list[Blob]:
    """The connected pieces of a mask whose corner is at (left, top), with their small holes filled."""
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(left, top))
    blobs = []
    for index, contour in enumerate(contours):
        if tree[0, index, 3] >= 0 or len(contour) < 6:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        if width * height < min_area_px:
            continue
        kept = [contour]
        hole = tree[0, index, 2]
        while hole >= 0:
            # A hole low down is the gap between the legs, closed by a shadow.
            is_low = contours[hole][:, 0, 1].max() > y + 0.75 * height
            if len(contours[hole]) > (0.3 if is_low else 0.7) * height:
                kept.append(contours[hole])
            hole = tree[0, hole, 0]
        piece = np.zeros((height, width), np.uint8)
        cv2.drawContours(piece, kept, -1, 1, cv2.FILLED, offset=(-x, -y))
        if (area_px := cv2.countNonZero(piece)) >= min_area_px:
            blobs.append(Blob((x, y, x + width, y + height), piece, area_px, contour.reshape(-1, 2)))
    return blobs


def stacked(blobs: list[Blob]) -> list[Blob]:
    """Join pieces that lie closely above one another, as a head, a coat and legs do."""
    groups: list[list[Blob]] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area_px)[:MAX_BLOBS]:
        for group in groups:
            if _same_body(
                boxes.union([part.box for part in group]), blob.box, blob.area_px / group[0].area_px
            ):
                group.append(blob)
                break
        else:
            groups.append([blob])
    return [blob for blob in map(Blob.joined, groups) if not _is_sliver(blob)]


def _is_sliver(blob: Blob) -> bool:
    """As a drifting camera leaves along an edge, or a low sun casts on the ground."""
    width, height = blob.box[2] - blob.box[0], blob.box[3] - blob.box[1]
    return (blob.area_px < 0.13 * width**2 and width > 2 * height) or height > 9 * width


def _same_body(body: Box, piece: Box, area_share: float) -> bool:
    shared_width = min(body[2], piece[2]) - max(body[0], piece[0])
    gap = max(body[1], piece[1]) - min(body[3], piece[3])
    height = max(body[3], piece[3]) - min(body[1], piece[1])
    narrower = min(body[2] - body[0], piece[2] - piece[0])
    # Two shapes that are each as slim as a person are two people, one behind the other.
    both_whole = all(b[3] - b[1] > max(2.2 * (b[2] - b[0]), 0.35 * height) for b in (body, piece))
    is_litter = area_share < 0.2 and piece[3] - body[3] > 0.15 * height and piece[1] > body[3]
    return not is_litter and shared_width > 0.5 * narrower and gap < 0.12 * height and not both_whole
