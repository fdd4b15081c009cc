"""Makes gait cycles of each track's outlines."""

from workers.bus.messages import Cycle
from workers.common.timing import just_over
from workers.vision.silhouette.cycles import CycleCutter
from workers.vision.silhouette.floor import FloorMap
from workers.vision.silhouette.volume import align
from workers.vision.tracking.analyser import Finding, TrackedFrame
from workers.vision.tracking.tracker import Track

MIN_HEIGHT_PX = 32
CUT, OCCLUDED = "cut by the border", "occluded"
_MAX_HEIGHT_JUMP = 0.15  # more than this in a moment means a lost head or an attached shadow
_PARTIAL_SHARE = 0.65  # of its usual area; with less, part of it is behind something
_AREA_TIME_S = 0.7
# What it takes to count as a walker before giving a cycle.
_WALKER_S = just_over(0.3)
_WALKER_TRAVEL = 0.2  # body heights
_WALKER_HEIGHT_PX = 0.6 * MIN_HEIGHT_PX
_WALKER_SLENDERNESS, _GROUP_SLENDERNESS = 1.15, 0.7  # height over width
_WALKER_FILL = 0.06  # area over height squared


class SilhouetteAnalyser:
    fault = ""

    def __init__(self, camera: str, floor: FloorMap | None) -> None:
        self.calibrated_size_px = floor.size_px if floor else None
        self._camera, self._floor = camera, floor
        self._analysts: dict[int, SilhouetteAnalyst] = {}

    def analyst_of(self, track: Track) -> "SilhouetteAnalyst":
        if track.number not in self._analysts:
            self._analysts[track.number] = SilhouetteAnalyst(self._camera, track, self._floor)
        return self._analysts[track.number]

    def forget(self, number: int) -> None:
        del self._analysts[number]

    def survey(self, seen: TrackedFrame) -> None:
        pass


class SilhouetteAnalyst:
    def __init__(self, camera: str, track: Track, floor: FloorMap | None) -> None:
        self._cutter, self._floor = CycleCutter(camera, track.number), floor
        self._first_centre = track.centre
        self._is_walker = False
        self._upright_since_s: float | None = None
        self._usual_area_px, self._whole_s = 0.0, -_AREA_TIME_S

    @property
    def objection(self) -> str:
        return self._cutter.objection

    def look(self, seen: TrackedFrame, track: Track) -> Finding:
        outline, spoilt, time_s = track.outline, _spoilt_by(track), seen.frame.time_s
        is_walker = self._is_walker = self._is_walker or self._moves_upright(track, seen)
        if outline is None or spoilt in (CUT, OCCLUDED) or not self._is_whole(outline.area_px, time_s):
            return Finding((), spoilt, False, is_walker)
        cycles = []
        if not spoilt:
            self._cutter.must_travel &= not outline.is_cropped
            if abs(outline.height_px / track.height_px - 1) <= _MAX_HEIGHT_JUMP:
                cycles = self._cutter.add(align(outline.mask), outline.box, time_s)
        return Finding(cycles, spoilt, True, is_walker)

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        if self._floor is None or _spoilt_by(track):
            return None
        return self._floor.position_m(track.centre[0], track.box[3])

    def flush(self) -> list[Cycle]:
        return self._cutter.flush()

    def _is_whole(self, area_px: int, time_s: float) -> bool:
        is_whole = area_px > _PARTIAL_SHARE * self._usual_area_px
        share = min((time_s - self._whole_s) / _AREA_TIME_S, 1.0) if self._usual_area_px else 1.0
        if is_whole or share == 1:
            self._usual_area_px += share * (area_px - self._usual_area_px)
        if is_whole:
            self._whole_s = time_s
        return is_whole

    def _moves_upright(self, track: Track, seen: TrackedFrame) -> bool:
        outline, time_s = track.outline, seen.frame.time_s
        if outline is None or outline.box[0] <= 0 or outline.box[2] >= seen.picture.shape[1]:
            return False  # anything looks slim as it slides into the picture
        height, slenderness = outline.height_px, _GROUP_SLENDERNESS if track.is_group else _WALKER_SLENDERNESS
        if (
            height < max(_WALKER_HEIGHT_PX, slenderness * outline.width_px)
            or outline.area_px < _WALKER_FILL * height**2
        ):
            self._upright_since_s = None
            return False
        if self._upright_since_s is None:
            self._upright_since_s = time_s
        (x, y), (first_x, first_y) = track.centre, self._first_centre
        travel = max(abs(x - first_x), abs(y - first_y)) / height
        return time_s - self._upright_since_s > _WALKER_S and travel > _WALKER_TRAVEL


def _spoilt_by(track: Track) -> str:
    if track.outline is None or track.is_group:
        return OCCLUDED
    if track.outline.is_cut:
        return CUT
    return "too small" if track.outline.height_px < MIN_HEIGHT_PX else ""
