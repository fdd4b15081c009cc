"""Draws what the pipeline saw over a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from workers.display import displayable
from workers.scene.picture import shrink_of
from workers.scene.scene import Polygon, View
from workers.scene.stage import VisionStage

USED, UNUSED, IGNORED = (90, 230, 90), (60, 170, 255), (200, 90, 200)  # blue, green, red
_MIN_WIDTH_PX = 640


def captions(stage: VisionStage[Any], view: View) -> dict[int, tuple[str, bool]]:
    """Each walker's caption, and whether this frame of it was used."""
    notes = {track.number: stage.spoilt_by(track) for track in view.tracks if stage.is_walker(track)}
    return {number: (f"track {number} {note}".strip(), not note) for number, note in notes.items()}


def draw_view(view: View, labels: Mapping[int, tuple[str, bool]], ignore: Sequence[Polygon]) -> np.ndarray:
    """A colour picture of the camera, or of a rig's left one."""
    grey = displayable(view.frame.pixels)
    zoom = -(-_MIN_WIDTH_PX // grey.shape[1])
    picture = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    cv2.polylines(picture, [np.round(np.multiply(p, zoom)).astype(np.int32) for p in ignore], True, IGNORED)
    zoom *= shrink_of(view.frame)
    used = {id(track.blob) for track in view.tracks if labels.get(track.number, ("", False))[1]}
    for blob in view.blobs:
        mask = cv2.resize(blob.mask, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
        corner = (zoom * blob.box[0], zoom * blob.box[1])
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
        cv2.drawContours(picture, contours, -1, USED if id(blob) in used else UNUSED)
    for track in view.tracks:
        if track.pin:
            cv2.drawMarker(
                picture, (round(zoom * track.pin[0]), round(zoom * track.pin[1])), USED, markerSize=9
            )
        if track.number in labels and (track.blob or track.merged_with):
            caption, is_used = labels[track.number]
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
