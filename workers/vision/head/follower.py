"""Follows one head from pair to pair.

A textured point on the head, followed by Lucas-Kanade, gives its motion. That point slides as the head
turns, so its offset to the vertex is corrected against the head's outline. Either bridges a loss of the other.
"""

import cv2
import numpy as np

from gaitid.workers.vision.head.geometry import Eye, point_in, triangulate
from gaitid.workers.vision.head.lucas_kanade import Point, Template, lucas_kanade
from gaitid.workers.vision.head.patches import (
    HEAD_RADIUS_M,
    PATCH_CENTRE,
    PATCH_STEP_M,
    filtered,
    patch_offset_m,
    sample,
)
from gaitid.workers.vision.head.vertex import Head, Pair, measure

MIN_SUPPORT = 0.6
MIN_LIKENESS = 0.75
OUTLINE_TIME_S = 0.05  # how quickly the outline overrules the point
RAGGED_OUTLINE_TIME_S = 1.0
MAX_UNSEEN_S = 0.2
MAX_WITHOUT_OUTLINE_S = 0.5
_TRIAL_S = 0.04  # what is lost as soon as it is found was no head, and holds up the search for the real one
_PLAIN_CONTRAST = 2.0
_MAX_SPEED_M_S = 3.0
_MAX_DOUBT, _STRUGGLE_S = 0.35, 0.5


class HeadFollower:
    def __init__(self, eyes: tuple[Eye, Eye], head: Head, time_s: float) -> None:
        self._eyes, self._head = eyes, head
        self.seen_s = self._outlined_s = self._started_s = self._doubted_s = self._missed_s = time_s
        self._velocity_m_s = np.zeros(3)
        self._templates: list[Template] = []
        self._point_offset_m = np.zeros(3)  # from the head's centre to the textured point

    def centre_at(self, time_s: float) -> np.ndarray:
        return self._head.centre_m + self._velocity_m_s * (time_s - self.seen_s)

    def is_lost(self, time_s: float) -> bool:
        if self.seen_s - self._started_s < _TRIAL_S < self._missed_s - self.seen_s:
            return True
        return time_s - self.seen_s > MAX_UNSEEN_S or time_s - self._outlined_s > MAX_WITHOUT_OUTLINE_S

    def is_struggling(self, time_s: float) -> bool:
        """It has only just been found, or its outline has lately been missed, ragged or faint."""
        return time_s - self._doubted_s < _STRUGGLE_S

    def follow(self, pair: Pair, time_s: float, skew_s: float) -> np.ndarray | None:
        """The vertex in metres, or None if this pair does not show it."""
        elapsed_s, lead_m = max(time_s - self.seen_s, 1e-3), self._velocity_m_s * skew_s
        expected_m = self.centre_at(time_s)
        windows = [self._eyes[0].window(expected_m), self._eyes[1].window(expected_m + lead_m)]
        patches = [
            filtered(sample(image, window)) for image, window in zip(pair.images, windows, strict=True)
        ]
        point_m = self._find_point(patches, windows, lead_m)
        centre_m = None if point_m is None else point_m - self._point_offset_m

        head = self._head._replace(centre_m=expected_m if centre_m is None else centre_m)
        if centre_m is None:
            is_new = self.seen_s == self._started_s
            head = measure(
                self._eyes,
                pair,
                head,
                min(0.025 + (_MAX_SPEED_M_S if is_new else 0.5) * elapsed_s, 0.07),
                10,
                lead_m,
            )
        head = measure(self._eyes, pair, head, 0.018, 1.0, lead_m)
        if head.support > MIN_SUPPORT and np.linalg.norm(head.centre_m - expected_m) < 0.25 + elapsed_s:
            # A ragged or faint outline is averaged for longer, but never for longer than there has been one.
            doubt = max(1 - head.support, 1 - head.contrast / _PLAIN_CONTRAST)
            trust_s = OUTLINE_TIME_S + RAGGED_OUTLINE_TIME_S * doubt
            share = min(1.0, elapsed_s / min(trust_s, max(time_s - self._started_s, 1e-3)))
            centre_m = head.centre_m if centre_m is None else centre_m + share * (head.centre_m - centre_m)
            self._outlined_s = time_s
            self._doubted_s = time_s if doubt > _MAX_DOUBT else self._doubted_s
        else:
            head, self._doubted_s = self._head, time_s
            if centre_m is None:
                self._missed_s = time_s
                return None

        point_m = self._choose_point(patches, windows, lead_m, centre_m) if point_m is None else point_m
        if point_m is not None:
            self._point_offset_m = point_m - centre_m
        share = min(1.0, elapsed_s / min(0.08, max(time_s - self._started_s, 1e-3)))
        self._velocity_m_s += share * ((centre_m - self._head.centre_m) / elapsed_s - self._velocity_m_s)
        self._head, self.seen_s = head._replace(centre_m=centre_m), time_s
        return centre_m + np.array([0, 0, HEAD_RADIUS_M])

    def _find_point(
        self, patches: list[np.ndarray], windows: list[np.ndarray], lead_m: np.ndarray
    ) -> np.ndarray | None:
        points = []
        for template, patch, window in zip(self._templates, patches, windows, strict=False):
            found = template.find(patch, _in_patch(window, self._point_offset_m))
            if found and found[1] > MIN_LIKENESS:
                points.append(found[0])
        point_m = self._triangulated(points, windows, lead_m) if len(points) == 2 else None
        if point_m is None or max(abs(c - PATCH_CENTRE) for point in points for c in point) > 7:
            self._templates = []
            return None
        return point_m

    def _choose_point(
        self, patches: list[np.ndarray], windows: list[np.ndarray], lead_m: np.ndarray, centre_m: np.ndarray
    ) -> np.ndarray | None:
        """Shi and Tomasi's best corner near the middle of the head, matched into the right camera."""
        offset_m = centre_m - windows[0][0, 2:]
        if np.abs(windows[0][1:, 2:] @ offset_m).max() > 0.02:
            return None
        x, y = map(round, _in_patch(windows[0], offset_m))
        _, _, _, (dx, dy) = cv2.minMaxLoc(cv2.cornerMinEigenVal(patches[0], 7)[y - 2 : y + 2, x - 2 : x + 3])
        point = (x - 2.0 + dx, y - 2.0 + dy)
        toward = np.cross(windows[0][1, 2:], windows[0][2, 2:])
        surface_m = (
            point_in(windows[0], patch_offset_m(point)) + (toward @ offset_m + 0.9 * HEAD_RADIUS_M) * toward
        )
        match = lucas_kanade(
            patches[0], patches[1], point, _in_patch(windows[1], surface_m - windows[0][0, 2:])
        )
        if match is None or match[1] < MIN_LIKENESS:
            return None
        self._templates = [Template(patches[0], point), Template(patches[1], match[0])]
        return self._triangulated([point, match[0]], windows, lead_m)

    def _triangulated(
        self, points: list[Point], windows: list[np.ndarray], lead_m: np.ndarray
    ) -> np.ndarray | None:
        left, right = (
            point_in(window, patch_offset_m(point)) for window, point in zip(windows, points, strict=True)
        )
        point_m, miss_m = triangulate(
            self._eyes[0].origin_m, left, self._eyes[1].origin_m - lead_m, right - lead_m
        )
        return point_m if miss_m < 0.012 else None


def _in_patch(window: np.ndarray, offset_m: np.ndarray) -> Point:
    right_m, up_m = window[1:, 2:] @ offset_m
    return PATCH_CENTRE + right_m / PATCH_STEP_M, PATCH_CENTRE - up_m / PATCH_STEP_M
