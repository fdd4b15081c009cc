"""One figure, followed from frame to frame."""

import math
from dataclasses import dataclass

from gaitid.workers.common.boxes import Box, Extent
from gaitid.workers.vision.segmentation.outlines import Body, Outline

_SPEED_TIME_S = 0.35
_UNFRAMED_GROWTH = 1.1  # of the next crop, where the last did not hold all of them
_MOMENT_S = 1e-4  # two frames may bear one time
# It has moved once it is both so many pixels, and this much of its height, away.
_STIR_PX, _STIR_SHARE = 3, 0.06


@dataclass(slots=True, eq=False)
class Track:
    number: int
    outline: Outline | None  # None in a frame where it is hidden or merged
    last: Outline  # the latest that it had
    started_s: float
    seen_s: float
    moved_s: float
    anchor: Extent  # where it was at `moved_s`
    height_px: float  # smoothed
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    has_moved: bool = False
    is_merged: bool = False  # in one outline with another track, or hidden behind one
    is_confusable: bool = False  # so like another track in place and size that the two could be exchanged
    is_hiding: bool = False  # such a one is missing, so this outline may hold their limbs
    is_group: bool = False  # known to hold more than one person
    is_resting: bool = (
        False  # not outlined in this frame, as it could give no evidence. `outline` is its last
    )
    has_ended: bool = False

    @staticmethod
    def of(number: int, outline: Outline, time_s: float) -> Track:
        extent = outline.extent
        return Track(number, outline, outline, time_s, time_s, time_s, extent, extent[3] - extent[1])

    @property
    def box(self) -> Box:
        return self.last.box

    @property
    def body(self) -> Body | None:
        """None unless the network takes it for a person."""
        return self.last.body

    @property
    def centre(self) -> tuple[float, float]:
        return centre_of(self.last.extent)

    def shift_px(self, time_s: float) -> tuple[float, float]:
        """How far it should have come since it was last seen."""
        elapsed_s = time_s - self.seen_s
        return self.velocity_px_s[0] * elapsed_s, self.velocity_px_s[1] * elapsed_s

    def predicted(self, time_s: float) -> Box:
        (left, top, right, bottom), (dx, dy) = self.box, map(round, self.shift_px(time_s))
        return left + dx, top + dy, right + dx, bottom + dy

    def expected_place(self, time_s: float) -> tuple[float, ...]:
        """Of a person: their extent at its smoothed height, and the middle of their trunk."""
        assert self.body
        (x, y), (dx, dy), body = self.centre, self.shift_px(time_s), self.body
        height_px = (
            self.height_px if body.is_framed else max(self.height_px, _UNFRAMED_GROWTH * body.height_px)
        )
        scale = height_px / body.height_px
        across, down = scale * (body.extent[2] - body.extent[0]) / 2, height_px / 2
        return (
            x + dx - across,
            y + dy - down,
            x + dx + across,
            y + dy + down,
            x + dx + scale * (body.trunk_x_px - x),
        )

    def see(self, outline: Outline, time_s: float) -> None:
        extent = outline.extent
        (x, y), (old_x, old_y), (vx, vy) = centre_of(extent), self.centre, self.velocity_px_s
        elapsed_s, age_s = time_s - self.seen_s + _MOMENT_S, time_s - self.started_s + _MOMENT_S
        share = min(1.0, elapsed_s / min(age_s, _SPEED_TIME_S))
        # An extent covers the whole body where that is known, and else only what shows. A switch is no motion.
        if outline.replaces_a_part or (outline.body is None) != (self.body is None):
            self.height_px = extent[3] - extent[1]
        else:
            self.velocity_px_s = (
                vx + share * ((x - old_x) / elapsed_s - vx),
                vy + share * ((y - old_y) / elapsed_s - vy),
            )
            self.height_px += share * (extent[3] - extent[1] - self.height_px)
        # Somebody who comes head-on mostly grows.
        growth_px = extent[3] - extent[1] - self.anchor[3] + self.anchor[1] if outline.body else 0.0
        if math.hypot(math.dist((x, y), centre_of(self.anchor)), growth_px) > max(
            _STIR_PX, _STIR_SHARE * self.height_px
        ):
            self.anchor, self.moved_s, self.has_moved = extent, time_s, True
        self.outline, self.last, self.seen_s, self.is_merged = outline, outline, time_s, False


def centre_of(extent: Extent) -> tuple[float, float]:
    return (extent[0] + extent[2]) / 2, (extent[1] + extent[3]) / 2
