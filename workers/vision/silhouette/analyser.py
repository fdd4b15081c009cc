"""Makes gait cycles of each track's outlines."""

import math

import numpy as np

from gaitid.workers.bus.messages import Cycle
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.picture import scale_of
from gaitid.workers.vision.silhouette.cycles import MAX_GAP_S, CycleCutter, Silhouette
from gaitid.workers.vision.silhouette.floor import FloorMap
from gaitid.workers.vision.silhouette.optics import OpticsLearner
from gaitid.workers.vision.silhouette.volume import align
from gaitid.workers.vision.tracking.analyser import Finding, TrackedFrame
from gaitid.workers.vision.tracking.jumps import JumpDetector
from gaitid.workers.vision.tracking.track import Track, centre_of

MIN_HEIGHT_PX = 32
CUT, OCCLUDED, TOO_SMALL = "cut by the border", "occluded", "too small"
NOT_A_PERSON, UNCLEAR = "not a person", "unclear outline"
_MAX_HIDDEN_SHARE, _MIN_CERTAINTY = 0.35, 0.6  # of one frame
_MAX_HEIGHT_JUMP = 0.15  # more than this in a moment means a lost head or an attached shadow
_PARTIAL_SHARE = 0.65  # of its usual area; with less, part of it is behind something
_AREA_TIME_S = 0.7
# What it takes to be announced before giving a cycle: going so many heights, if it looks like a person or if not.
_WALKER_TRAVEL, _FIGURE_TRAVEL = 0.15, 1.0
# And for so long. A limb at the border, or a shadow on the wall, may pass for a person until the rest shows.
_WHOLE_WALKER_S, _CUT_WALKER_S, _FIGURE_S = just_over(0.5), just_over(1.0), just_over(0.6)
_MERGED_GROWTH = 3.0  # a blob that is at once so much wider has met a change of light, and has not travelled
_FIGURE_HEIGHT_PX = 0.6 * MIN_HEIGHT_PX
_UPRIGHT = 1.15  # height over width
_SPRAWLING = 1.5  # width over height; somebody in a wheelchair is about square


class SilhouetteAnalyser:
    fault = ""
    head_interval_s: float | None = None

    def __init__(self, camera: str, floor: FloorMap | None) -> None:
        self.calibrated_size_px = floor.size_px if floor else None
        self._camera, self._floor, self.optics = camera, floor, OpticsLearner()

    def survey(self, seen: TrackedFrame) -> None:
        self.optics.size_px = seen.picture.shape[1], len(seen.picture)

    def new_track_analyser(self, track: Track) -> SilhouetteTrackAnalyser:
        return SilhouetteTrackAnalyser(self._camera, track, self._floor, self.optics)


class SilhouetteTrackAnalyser:
    def __init__(
        self, camera: str, track: Track, floor: FloorMap | None, optics: OpticsLearner | None
    ) -> None:
        self._cutter, self._floor = CycleCutter(camera, track.number, optics), floor
        self._first_centre, self._first_height_px = track.centre, track.height_px
        self._is_walker, self._found = False, Finding()
        self._jumps = JumpDetector(MAX_GAP_S)
        self._scale: np.ndarray | None = None
        self._upright_since_s: float | None = None
        self._unbroken_since_s: float | None = None
        self._width_px = track.last.width_px
        self._confusable_since_s: float | None = None
        self._usual_area_px, self._whole_s = 0.0, -_AREA_TIME_S

    @property
    def objection(self) -> str:
        return self._cutter.objection

    def look(self, seen: TrackedFrame, track: Track) -> Finding:
        if track.is_resting:
            return self._found._replace(features=(), jump=None)
        self._found = self._finding_in(seen, track)
        return self._found

    def _finding_in(self, seen: TrackedFrame, track: Track) -> Finding:
        outline, spoilt, time_s = track.outline, _spoilt_by(track), seen.frame.time_s
        self._scale = scale_of(seen.frame) if self._scale is None else self._scale
        self._is_walker = self._is_walker or self._has_travelled(track, time_s)
        if outline is None or spoilt not in ("", TOO_SMALL) or not self._is_whole(outline, time_s):
            return Finding((), spoilt or OCCLUDED, False, self._is_walker)
        cycles = self._after_a_mix_up(track, time_s)
        is_comparable = not (spoilt or track.is_confusable or outline.is_cropped)
        if is_comparable and (jump := self._jumps.add(outline, time_s)):
            self._cutter.retract(jump.since_s)
            return Finding(cycles + self._cutter.flush(), spoilt, True, self._is_walker, jump)
        if not (spoilt or track.is_hiding):
            self._cutter.must_travel &= not outline.is_cropped
            _, top, _, bottom = outline.extent
            if abs((bottom - top) / track.height_px - 1) <= _MAX_HEIGHT_JUMP:
                cycles += self._cutter.add(_silhouette_of(outline, time_s))
        return Finding(cycles, spoilt, not track.is_confusable, self._is_walker)

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        if self._floor is None or self._scale is None or _spoilt_by(track):
            return None
        return self._floor.position_m(*(self._scale * (track.centre[0], track.last.extent[3])).tolist())

    def flush(self) -> list[Cycle]:
        return self._cutter.flush()

    def _after_a_mix_up(self, track: Track, time_s: float) -> list[Cycle]:
        """Once two people have parted, no cycle may reach back to when they could have been exchanged."""
        since_s = self._confusable_since_s
        self._confusable_since_s = (since_s or time_s) if track.is_confusable else None
        return (
            self._cutter.flush()
            if since_s and not track.is_confusable and time_s - since_s > MAX_GAP_S
            else []
        )

    def _is_whole(self, outline: Outline, time_s: float) -> bool:
        """For outlines that do not say how much is hidden, by their area."""
        if outline.body:
            return True
        is_whole = outline.area_px > _PARTIAL_SHARE * self._usual_area_px
        share = min((time_s - self._whole_s) / _AREA_TIME_S, 1.0) if self._usual_area_px else 1.0
        if is_whole or share == 1:
            self._usual_area_px += share * (outline.area_px - self._usual_area_px)
        if is_whole:
            self._whole_s = time_s
        return is_whole

    def _has_travelled(self, track: Track, time_s: float) -> bool:
        outline = track.outline
        if outline is None or track.height_px < _FIGURE_HEIGHT_PX:
            self._unbroken_since_s = None
            return False
        has_merged, self._width_px = outline.width_px > _MERGED_GROWTH * self._width_px, outline.width_px
        is_sprawling = outline.width_px > _SPRAWLING * outline.height_px  # an animal or a car
        if not (outline.body or track.is_group) and (is_sprawling or has_merged):
            self._first_centre = track.centre
        if outline.is_refused and outline.height_px < MIN_HEIGHT_PX:
            return False
        # Anything looks slim as it slides into the picture.
        is_upright = outline.height_px > _UPRIGHT * outline.width_px and not (
            outline.is_cut or outline.is_refused
        )
        self._upright_since_s = (self._upright_since_s or time_s) if outline.body or is_upright else None
        is_uncut = self._upright_since_s is not None and not outline.is_cut
        self._unbroken_since_s = (self._unbroken_since_s or time_s) if is_uncut else None
        if self._upright_since_s == time_s:
            self._first_height_px = track.height_px
        travel = math.dist(track.centre, self._first_centre) / track.height_px
        upright_s, unbroken_s = (
            time_s - (each or time_s) for each in (self._upright_since_s, self._unbroken_since_s)
        )
        if upright_s > _CUT_WALKER_S or unbroken_s > _WHOLE_WALKER_S:
            # Somebody who comes head-on mostly grows.
            return travel + abs(math.log(track.height_px / self._first_height_px)) > _WALKER_TRAVEL
        return travel > _FIGURE_TRAVEL and time_s - track.started_s > _FIGURE_S


def _spoilt_by(track: Track) -> str:
    outline = track.outline
    if outline is None or track.is_group:
        return OCCLUDED
    if outline.is_cut:
        return CUT
    if outline.height_px < MIN_HEIGHT_PX:
        return TOO_SMALL
    if outline.is_refused:
        return NOT_A_PERSON
    if outline.body and outline.body.hidden_share > _MAX_HIDDEN_SHARE:
        return OCCLUDED
    if outline.body and (outline.body.certainty < _MIN_CERTAINTY or not outline.body.is_framed):
        return UNCLEAR
    return ""


def _silhouette_of(outline: Outline, time_s: float) -> Silhouette:
    if body := outline.body:
        return Silhouette(
            time_s, body.silhouette, (*body.extent, body.trunk_x_px), body.certainty * (1 - body.hidden_share)
        )
    return Silhouette(time_s, align(outline.mask), (*outline.box, centre_of(outline.box)[0]), 1.0)
