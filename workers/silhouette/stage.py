"""The silhouette stage: one camera's frames in, tracks and gait cycles out."""

from collections.abc import Sequence

from workers.bus.messages import Cycle
from workers.scene.floor import FloorMap
from workers.scene.scene import CROPPED_SHARE, Polygon, View
from workers.scene.stage import VisionStage
from workers.scene.tracker import Track
from workers.silhouette.cycles import CycleCutter
from workers.silhouette.volume import align

_MAX_HEIGHT_JUMP = 0.15  # more than this in a moment means a lost head or an attached shadow


class _SilhouetteAnalyst(CycleCutter):
    def look(self, view: View, track: Track) -> list[Cycle]:
        height_px = track.box[3] - track.box[1]
        self.must_travel &= view.background is not None or height_px <= CROPPED_SHARE * len(view.picture)
        if track.blob is None or abs(height_px / track.height_px - 1) > _MAX_HEIGHT_JUMP:
            return []
        return self.add(align(track.blob.mask), track.box, view.frame.time_s)


class SilhouetteStage(VisionStage[_SilhouetteAnalyst]):
    def __init__(
        self, camera: str, ignore: Sequence[Polygon], segmented: bool, floor: FloorMap | None = None
    ) -> None:
        super().__init__(camera, ignore, segmented)
        self._floor = floor

    def calibrated_size_px(self) -> tuple[int, int] | None:
        return self._floor.size_px if self._floor else None

    def floor_position_m(self, track: Track) -> tuple[float, float] | None:
        if self._floor is None or self.has_moved or self.spoilt_by(track):
            return None
        return self._floor.position_m(track.centre[0], track.box[3])

    def new_analyst(self, track: Track) -> _SilhouetteAnalyst:
        return _SilhouetteAnalyst(self.camera, track.number)
