"""What the empty scene looks like, and how far each pixel strays from it by chance."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numba import njit

from workers.bus.messages import Box
from workers.scene import boxes
from workers.scene.blobs import MAX_BLOBS, Blob, blobs_from
from workers.scene.ghosts import edge_evidence, is_ghost, outline_is_ghost
from workers.scene.pieces import AREA, BOTTOM, TOP, active_regions, bodies_of, cleaned, pieces_of

THRESHOLD_DEVIATIONS = 3.5  # in mean absolute deviations
MIN_THRESHOLD_COUNTS = 6.0  # compressed video shows no noise at all until the next key frame
UPPER_CONTRAST_SHARE, LOWER_CONTRAST_SHARE = 0.2, 0.42
LEVEL_TIME_S = 0.8
NOISE_TIME_S = 3.0
UPDATE_INTERVAL_S = 0.11
_PRIMING_SAMPLES = 9
_SLOWED, _FROZEN = 100, 255
_SQUARE = np.ones((3, 3), np.uint8)


class Background:
    """One level and one deviation per pixel, under a gain and offset that are fitted to every frame."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        """Start from the median of some frames, which leaves out whoever walks through them."""
        height, width = frames[0].shape
        self.cell_px = max(2, round(min(height, width) / 60))
        self._grid_shape = (height // self.cell_px, width // self.cell_px)
        self._held = np.zeros((height, width), np.uint8)
        self._updated_s: float | None = None
        self._gain, self._offset = 1.0, 0.0

        picks = np.linspace(0, len(frames) - 1, min(len(frames), _PRIMING_SAMPLES)).astype(int)
        samples = [frames[index].astype(np.float32) for index in picks]
        middle = samples[len(samples) // 2].copy()
        for sample in samples:
            gain, offset = _fit_levels(sample, middle, self._held)
            sample -= offset
            sample /= gain
        self.level = _median(samples)
        spread = _median([np.abs(sample - self.level) for sample in samples])
        typical = float(np.median(spread[::4, ::4]))
        self.deviation = np.clip(1.3 * cv2.blur(spread, (3, 3)), typical, 3 * typical + 1)
        darkest, brightest = np.percentile(self.level[::4, ::4], [2, 98])
        self._floor = max(MIN_THRESHOLD_COUNTS, 0.025 * float(brightest - darkest))

    def active_cells(self, pixels: np.ndarray) -> np.ndarray:
        """Fit this frame's gain and offset, then mark the grid cells that differ from the background."""
        if pixels.shape != self.level.shape:
            raise ValueError(f"frame {pixels.shape} does not fit the background {self.level.shape}")
        self._gain, self._offset = _fit_levels(pixels, self.level, self._held)
        cells = np.empty(self._grid_shape, np.uint8)
        _mark_cells(
            pixels, self.level, self.deviation, self._gain, self._offset, self._floor, self.cell_px, cells
        )
        return cells

    def subtract(self, pixels: np.ndarray, box: Box) -> np.ndarray:
        """1 where the pixels inside `box` are warmer or colder than the background, else 0."""
        left, top, right, bottom = box
        if not (0 <= left < right <= pixels.shape[1] and 0 <= top < bottom <= pixels.shape[0]):
            raise ValueError(f"box {box} is outside the frame")
        return _subtract(pixels, self.level, self.deviation, self._gain, self._offset, self._floor, *box)

    def blobs(
        self,
        pixels: np.ndarray,
        earlier: np.ndarray | None,
        cells: np.ndarray,
        watched: np.ndarray,
        min_area_px: int,
    ) -> tuple[list[Blob], bool]:
        """The figures in the active cells, and whether part of one may be a ghost. Whole ghosts are forgotten."""
        if not pixels.shape == watched.shape == self.level.shape or cells.shape != self._grid_shape:
            raise ValueError("the frame, the mask and the cells must fit the background")
        bodies, masks, is_haunted = _segment(
            pixels, pixels if earlier is None else earlier, earlier is not None, self.level, self.deviation,
            self._gain, self._offset, self._floor, cells, self.cell_px, watched, min_area_px,
        )  # fmt: skip
        return blobs_from(bodies, masks), is_haunted

    def erase_attached_ghosts(self, pixels: np.ndarray, earlier: np.ndarray, blob: Blob) -> None:
        """Forget the still parts of a blob that are ghosts: someone may linger beside the place that they left."""
        left, top, right, bottom = blob.box
        area, outline = np.s_[top:bottom, left:right], blob.outline()
        still = (cv2.absdiff(pixels[area], earlier[area]) < self._floor).view(np.uint8) & blob.mask
        _, parts = cv2.connectedComponents(cv2.medianBlur(still, 3), connectivity=4)
        # Only the blob's own edge tells: a still part's inner edge may lie within a real body.
        part_at_edge = cv2.dilate(parts.astype(np.uint16), _SQUARE)[outline[:, 1] - top, outline[:, 0] - left]
        for part in np.flatnonzero(np.bincount(part_at_edge)[1:] > max(12, 0.25 * (bottom - top))) + 1:
            if outline_is_ghost(pixels, earlier, self.level, self._gain, outline[part_at_edge == part]):
                self._absorb(pixels, blob.box, (parts == part).view(np.uint8))

    def _absorb(self, pixels: np.ndarray, box: Box, mask: np.ndarray) -> None:
        left, top, right, bottom = boxes.padded(box, 1, pixels.shape)
        where = cv2.copyMakeBorder(
            mask, box[1] - top, bottom - box[3], box[0] - left, right - box[2], cv2.BORDER_CONSTANT
        )
        area = np.s_[top:bottom, left:right]
        np.copyto(
            self.level[area], (pixels[area] - self._offset) / self._gain, where=cv2.dilate(where, _SQUARE) > 0
        )

    def update(self, pixels: np.ndarray, time_s: float, people: Iterable[tuple[Box, Blob | None]]) -> None:
        """Learn from the frame: slowly in the boxes round people, and not at all under their blobs."""
        if self._updated_s is None:
            self._updated_s = time_s
        elapsed_s = time_s - self._updated_s
        if elapsed_s < UPDATE_INTERVAL_S:
            return
        self._updated_s = time_s
        self._held[:] = 0
        for box, blob in people:
            if blob is None:
                self._held[box[1] : box[3], box[0] : box[2]] = _FROZEN
            else:
                _hold(self._held, box, blob.mask, blob.box[0], blob.box[1])
        level_rate, noise_rate = (min(0.5, elapsed_s / span_s) for span_s in (LEVEL_TIME_S, NOISE_TIME_S))
        _learn(
            pixels,
            self.level,
            self.deviation,
            self._held,
            self._gain,
            self._offset,
            self._floor,
            level_rate,
            noise_rate,
        )
        self._gain, self._offset = 1.0, 0.0


def _median(images: list[np.ndarray]) -> np.ndarray:
    # Half a bubble sort on whole images is ten times quicker than np.median across them.
    images = list(images)
    for settled in range(len(images) // 2 + 1):
        for i in range(len(images) - 1 - settled):
            images[i : i + 2] = np.minimum(*images[i : i + 2]), np.maximum(*images[i : i + 2])
    return images[(len(images) - 1) // 2]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_levels(pixels: np.ndarray, level: np.ndarray, held: np.ndarray) -> tuple[float, float]:
    """Robust line from background to frame, on a sparse grid: gain control and shutter jumps."""
    height, width = level.shape
    old = np.empty(256, np.float32)
    change = np.empty(256, np.float32)
    count = 0
    for i in range(256):
        y, x = (2 * (i // 16) + 1) * height // 32, (2 * (i % 16) + 1) * width // 32
        if not held[y, x]:
            old[count] = level[y, x]
            change[count] = pixels[y, x] - level[y, x]
            count += 1
    if count < 30:
        return 1.0, 0.0
    old, change = old[:count], change[:count]
    centre = old.mean()
    old -= centre
    slope, shift = np.float32(0), change.mean()
    flat_shift = shift
    for _ in range(5):
        scale = np.float32(0)
        for i in range(count):
            scale += abs(change[i] - shift - slope * old[i])
        scale = np.float32(0.5 * scale / count + 0.3)
        total = sum_x = sum_y = sum_xx = sum_xy = np.float32(0)
        for i in range(count):
            ratio = (change[i] - shift - slope * old[i]) / scale
            weight = np.float32(1) / (np.float32(1) + ratio * ratio)
            total += weight
            sum_x += weight * old[i]
            sum_y += weight * change[i]
            sum_xx += weight * old[i] * old[i]
            sum_xy += weight * old[i] * change[i]
        # The ridge keeps the gain at one in a scene too flat to tell.
        slope = np.float32(
            (sum_xy - sum_x * sum_y / total) / (sum_xx - sum_x**2 / total + 10 * total * scale**2)
        )
        shift = (sum_y - slope * sum_x) / total
        flat_shift = sum_y / total
    if abs(slope) < 0.015:  # noise biases the slope down, which would fade a held area over time
        return 1.0, float(flat_shift)
    gain = min(max(1.0 + float(slope), 0.1), 10.0)
    return gain, float(shift - (gain - 1.0) * centre)


@njit(cache=True, nogil=True, fastmath=True)
def _mark_cells(
    pixels: np.ndarray, level: np.ndarray, deviation: np.ndarray, gain: float, offset: float, floor: float,
    cell_px: int, cells: np.ndarray,
) -> None:  # fmt: skip
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    hits = np.empty(pixels.shape[1], np.uint8)
    for row in range(cells.shape[0]):
        hits[:] = 0
        for y in (row * cell_px, row * cell_px + cell_px // 2):  # two rows speak for a cell
            seen, expected, stray = pixels[y], level[y], deviation[y]
            for x in range(len(hits)):
                limit = max(np.float32(THRESHOLD_DEVIATIONS) * stray[x], floor32)
                hits[x] += (
                    abs(np.float32(seen[x]) - gain32 * expected[x] - offset32) > np.float32(1.5) * limit
                )
        cells[row] = 0
        any_hit = np.uint8(0)
        for x in range(len(hits)):
            any_hit |= hits[x]
        if any_hit:
            for column in range(cells.shape[1]):
                count = 0
                for x in range(cell_px):
                    count += hits[np.uint64(column * cell_px + x)]
                cells[row, column] = count >= cell_px


@njit(cache=True, nogil=True, fastmath=True)
def _subtract(
    pixels: np.ndarray, level: np.ndarray, deviation: np.ndarray, gain: float, offset: float, floor: float,
    left: int, top: int, right: int, bottom: int,
) -> np.ndarray:  # fmt: skip
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    contrast = np.empty((bottom - top, right - left), np.float32)
    total, total_squared = np.float32(1e-6), np.float32(0)
    for y in range(top, bottom):
        seen, expected, stray = pixels[y, left:right], level[y, left:right], deviation[y, left:right]
        out = contrast[y - top]
        for x in range(len(out)):
            limit = max(np.float32(THRESHOLD_DEVIATIONS) * stray[x], floor32)
            difference = abs(np.float32(seen[x]) - gain32 * expected[x] - offset32)
            difference *= np.float32(difference > limit)
            out[x] = difference
            total += difference
            total_squared += difference * difference
    # Much fainter than the body is blur round it or, toward the floor, its shadow and reflection.
    body = total_squared / total
    mask = np.empty(contrast.shape, np.uint8)
    for y in range(len(mask)):
        lowness = min(max((y / len(mask) - 0.55) / 0.2, 0.0), 1.0)
        faint = np.float32(body * ((1 - lowness) * UPPER_CONTRAST_SHARE + lowness * LOWER_CONTRAST_SHARE))
        row, kept = contrast[y], mask[y]
        for x in range(len(row)):
            kept[x] = row[x] > faint
    return mask


@njit(cache=True, nogil=True, fastmath=True)
def _learn(
    pixels: np.ndarray, level: np.ndarray, deviation: np.ndarray, held: np.ndarray, gain: float, offset: float,
    floor: float, level_rate: float, noise_rate: float,
) -> None:  # fmt: skip
    gain32, offset32, floor32 = np.float32(gain), np.float32(offset), np.float32(floor)
    seen, expected, stray, frozen = pixels.ravel(), level.ravel(), deviation.ravel(), held.ravel()
    for i in range(len(seen)):
        free = np.float32(1) - np.float32(frozen[i]) * np.float32(1 / _FROZEN)
        predicted = gain32 * expected[i] + offset32
        difference = np.float32(seen[i]) - predicted
        expected[i] = predicted + free * np.float32(level_rate) * difference
        # Capped, so that one passer-by does not blind a pixel; never zero, as denormal numbers are slow.
        surprise = max(min(abs(difference), np.float32(3) * stray[i] + floor32), np.float32(0.01))
        stray[i] += np.float32(frozen[i] == 0) * np.float32(noise_rate) * (surprise - stray[i])


@njit(cache=True, nogil=True)
def _segment(
    pixels: np.ndarray, earlier: np.ndarray, seek_ghosts: bool, level: np.ndarray, deviation: np.ndarray, gain: float,
    offset: float, floor: float, cells: np.ndarray, cell_px: int, watched: np.ndarray, min_area_px: int,
) -> tuple[np.ndarray, np.ndarray, bool]:  # fmt: skip
    height, width = level.shape
    table, runs = np.empty((0, 5), np.int32), np.empty((0, 4), np.int32)
    for left, top, right, bottom in active_regions(cells, cell_px, height, width):
        mask = cleaned(_subtract(pixels, level, deviation, gain, offset, floor, left, top, right, bottom))
        shown = np.empty(mask.shape, np.uint8)
        for y in range(len(mask)):
            row, allowed, out = mask[y], watched[top + y, left:right], shown[y]
            for x in range(len(out)):
                out[x] = row[x] & allowed[x]
        own_table, own_runs = pieces_of(shown, True)
        for piece in own_table:
            piece[0], piece[1], piece[2], piece[3] = (
                piece[0] + left,
                piece[1] + top,
                piece[2] + left,
                piece[3] + top,
            )
        for run in own_runs:
            run[0], run[1], run[2], run[3] = run[0] + top, run[1] + left, run[2] + left, run[3] + len(table)
        table, runs = np.concatenate((table, own_table)), np.concatenate((runs, own_runs))

    edges, suspects = np.zeros((len(table), 3)), 0
    for index in range(len(runs) * seek_ghosts):
        y, start, end, piece = runs[index]
        if y % (1 + (table[piece, BOTTOM] - table[piece, TOP]) // 24) == 0:
            for x in (start + 0, end - 1):
                in_frame, in_background, change = edge_evidence(pixels, earlier, level, gain, x, y)
                edges[piece, 0], edges[piece, 1] = edges[piece, 0] + in_frame, edges[piece, 1] + in_background
                edges[piece, 2] += change
                suspects += in_background > 2 * floor and is_ghost(in_frame, in_background, change, 0.6)
    for y, start, end, piece in runs:
        if is_ghost(edges[piece, 0], edges[piece, 1], edges[piece, 2], 1.2):
            table[piece, AREA] = 0
            for row_y in range(max(y - 1, 0), min(y + 2, height)):
                for x in range(max(start - 1, 0), min(end + 1, width)):
                    level[row_y, x] = (pixels[row_y, x] - offset) / gain
    bodies, masks, _ = bodies_of(table, runs, min_area_px, MAX_BLOBS)
    return bodies, masks, suspects > 3


@njit(cache=True, nogil=True)
def _hold(
    held: np.ndarray, box: tuple[int, int, int, int], mask: np.ndarray, mask_left: int, mask_top: int
) -> None:
    """Slow the learning in a box, and stop it within two pixels of the mask."""
    for y in range(box[1], box[3]):
        row = held[y, box[0] : box[2]]
        for x in range(len(row)):
            row[x] = max(row[x], np.uint8(_SLOWED))
    height, width = mask.shape
    spread = np.zeros(width + 8, np.uint8)
    for y in range(max(-2, -mask_top), min(height + 2, len(held) - mask_top)):
        spread[:] = 0
        inner = spread[4:]
        for near in range(max(y - 2, 0), min(y + 3, height)):
            for x in range(width):
                inner[x] |= mask[near, x]
        first = max(-2, -mask_left)
        row, near_by = held[mask_top + y, mask_left + first : mask_left + width + 2], spread[first + 2 :]
        for x in range(len(row)):
            row[x] |= np.uint8(_FROZEN) * (
                near_by[x] | near_by[x + 1] | near_by[x + 2] | near_by[x + 3] | near_by[x + 4]
            )
