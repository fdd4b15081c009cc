"""Draws what the pipeline saw over a frame, with a key to its colours."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitid.workers.common.display import displayable
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.picture import shrink_of
from gaitid.workers.vision.segmentation.segmenter import Polygon
from gaitid.workers.vision.tracking.analyser import TrackedFrame

Colour = tuple[int, int, int]  # blue, green, red
USED = (90, 230, 90)
UNUSED = (60, 170, 255)
WAITING = (255, 200, 110)
REFUSED = (90, 90, 255)
IGNORED = (220, 110, 220)
_KEY = {
    USED: "used",
    UNUSED: "not used (says why)",
    WAITING: "not yet a walker",
    REFUSED: "not a person",
    IGNORED: "ignored",
}
_MIN_WIDTH_PX, _KEY_HEIGHT_PX, _LINE_PX = 640, 24, 16
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.48


def draw_view(seen: TrackedFrame, ignore: Sequence[Polygon]) -> np.ndarray:
    """A colour picture of the camera, or of a rig's left one."""
    grey = displayable(seen.frame.pixels)
    zoom = -(-_MIN_WIDTH_PX // grey.shape[1])
    picture = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    to_picture = np.divide(picture.shape[1::-1], seen.frame.size_px)
    cv2.polylines(picture, [np.round(each * to_picture).astype(np.int32) for each in ignore], True, IGNORED)
    for x, y in seen.heads_px:
        cv2.drawMarker(picture, (round(zoom * x), round(zoom * y)), USED, markerSize=9)
    zoom *= shrink_of(seen.frame)
    taken: list[tuple[int, int, int]] = []  # each caption's left, right and baseline
    for track in seen.tracks:
        spoilt = seen.walkers.get(track.number)
        colour = (
            REFUSED if track.last.is_refused else WAITING if spoilt is None else UNUSED if spoilt else USED
        )
        if track.outline:
            _draw_outline(picture, track.outline, zoom, colour)
        if spoilt is not None and (track.outline or track.is_merged):
            left, top, _, _ = track.predicted(seen.frame.time_s)
            _draw_caption(
                picture, f"{track.number} {spoilt}".strip(), (zoom * left, zoom * top - 5), colour, taken
            )
    return np.vstack([picture, _key(picture.shape[1])])


def _draw_outline(picture: np.ndarray, outline: Outline, zoom: int, colour: Colour) -> None:
    left, top = (zoom * edge for edge in outline.box[:2])
    mask = (cv2.resize(255 * outline.mask, None, fx=zoom, fy=zoom) > 127).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    cv2.drawContours(picture, contours, -1, colour)


def _draw_caption(
    picture: np.ndarray, text: str, place: tuple[int, int], colour: Colour, taken: list[tuple[int, int, int]]
) -> None:
    """Inside the picture, and below any caption that it would cover."""
    (width, height), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    x, y = min(max(place[0], 2), picture.shape[1] - width - 2), max(place[1], _LINE_PX)
    while any(
        x < right and left < x + width and abs(y - baseline) < _LINE_PX for left, right, baseline in taken
    ):
        y += _LINE_PX
    taken.append((x, x + width, y))
    cv2.rectangle(picture, (x - 2, y - height - 1), (x + width + 2, y + 3), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (x, y), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)


def _key(width_px: int) -> np.ndarray:
    strip, x = np.zeros((_KEY_HEIGHT_PX, width_px, 3), np.uint8), 8
    for colour, meaning in _KEY.items():
        cv2.rectangle(strip, (x, 7), (x + 10, 17), colour, cv2.FILLED)
        cv2.putText(strip, meaning, (x + 16, 17), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)
        x += 34 + cv2.getTextSize(meaning, _FONT, _FONT_SCALE, 1)[0][0]
    return strip
