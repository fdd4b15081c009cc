"""Draws what the pipeline saw over a frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from workers.common.display import displayable
from workers.vision.segmentation.picture import shrink_of
from workers.vision.segmentation.segmenter import Polygon
from workers.vision.tracking.analyser import TrackedFrame

USED, UNUSED, IGNORED = (90, 230, 90), (60, 170, 255), (200, 90, 200)  # blue, green, red
_MIN_WIDTH_PX = 640


def draw_view(view: TrackedFrame, ignore: Sequence[Polygon]) -> np.ndarray:
    """A colour picture of the camera, or of a rig's left one."""
    grey = displayable(view.frame.pixels)
    zoom = -(-_MIN_WIDTH_PX // grey.shape[1])
    picture = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    cv2.polylines(picture, [np.round(np.multiply(p, zoom)).astype(np.int32) for p in ignore], True, IGNORED)
    zoom *= shrink_of(view.frame)
    used = {id(track.outline) for track in view.tracks if view.walkers.get(track.number) == ""}
    for outline in view.outlines:
        mask = cv2.resize(outline.mask, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
        corner = (zoom * outline.box[0], zoom * outline.box[1])
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
        cv2.drawContours(picture, contours, -1, USED if id(outline) in used else UNUSED)
    for track in view.tracks:
        if track.pin:
            cv2.drawMarker(
                picture, (round(zoom * track.pin[0]), round(zoom * track.pin[1])), USED, markerSize=9
            )
        if track.number in view.walkers and (track.outline or track.merged_with):
            spoilt = view.walkers[track.number]
            caption, is_used = f"track {track.number} {spoilt}".strip(), not spoilt
            left, top, _, _ = track.predicted(view.frame.time_s)
            raised_px = 6 + 16 * sum(other.number < track.number for other in track.merged_with)
            place = (
                min(max(zoom * left, 2), picture.shape[1] - 8 * len(caption)),
                max(zoom * top - raised_px, 14),
            )
            cv2.putText(
                picture,
                caption,
                place,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.5,
                USED if is_used else UNUSED,
                1,
                cv2.LINE_AA,
            )
    return picture
