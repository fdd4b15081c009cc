"""A camera's roll and barrel distortion: learnt from its walkers, and taken out of their silhouettes."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.segmentation.detections import BOTTOM, MEASURE_COLUMNS, TOP, TRUNK_X
from gaitid.workers.vision.segmentation.fields import describe
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

_REMEMBERED_TRACKS = 32
# Up to the first of each, it is as likely to be the walkers' own doing. From the second, all of it is taken out.
_ROLL_RAMP_DEG, _BARREL_RAMP = (2.5, 4.5), (0.08, 0.14)
_MOST_BARREL = 0.35
_SIDEWAYS_HEIGHTS, _MAX_GROWTH = (
    0.4,
    0.12,
)  # to tell a path's slope by: its length, and the growth in each height of it
_FORWARD_LEAN_DEG, _OWN_LEAN_DEG = 3.5, 4.0  # of the usual walker, and how far an upright one may differ
_HEAD_ROWS, _SHIN_ROWS = 9, 16
_LEAST_CROSSING = 0.8  # in half widths of the picture, to tell how heights fall toward its sides
_MARGIN = 8  # round a silhouette that is being turned
_ONE = np.uint64(1)


class Optics(NamedTuple):
    roll_deg: float = 0.0  # clockwise in the picture
    barrel: float = 0.0  # k, where what shows r half widths from the middle belongs at r (1 + k r²)


class OpticsLearner:
    """For one camera. Each track has one say, so nobody outweighs the others by walking for long."""

    def __init__(self) -> None:
        self.size_px = (1, 1)  # of its pictures
        self.optics = Optics()
        self._rolls_deg: dict[int, float] = {}
        self._barrels: dict[int, float] = {}

    def note(self, track: int, places: np.ndarray, mean_shape: np.ndarray) -> None:
        """A track's latest places, (N, PLACE_COLUMNS), and its mean silhouette over the last stride."""
        slope, growth, crossing_px, barrel = _path_of(places, self.size_px[0])
        if (
            crossing_px < _SIDEWAYS_HEIGHTS * (places[-1, BOTTOM] - places[-1, TOP])
            or abs(growth) > _MAX_GROWTH
        ):
            return
        # A ramp slopes the path alone, and a stoop leans the body alone. A roll does both.
        slope_deg, rightward = math.degrees(math.atan(slope)), places[-1, TRUNK_X] - places[0, TRUNK_X]
        lean_deg = math.degrees(_lean_of(mean_shape)) - math.copysign(_FORWARD_LEAN_DEG, rightward)
        less_deg, more_deg = sorted((slope_deg, lean_deg), key=abs)
        _vote(
            self._rolls_deg,
            track,
            less_deg + min(max(more_deg - less_deg, -_OWN_LEAN_DEG), _OWN_LEAN_DEG) / 2,
        )
        if crossing_px > _LEAST_CROSSING * self.size_px[0] / 2:
            _vote(self._barrels, track, min(max(barrel, 0.0), _MOST_BARREL))
        self.optics = Optics(_settled(self._rolls_deg, _ROLL_RAMP_DEG), _settled(self._barrels, _BARREL_RAMP))

    def straightened(self, silhouettes: np.ndarray, places: np.ndarray) -> np.ndarray | None:
        """(N, 44) as a level camera with a true lens would have shown them. None if this camera is one."""
        roll_deg, barrel = self.optics
        if not (roll_deg or barrel):
            return None
        return _straightened(silhouettes, places, *self.size_px, math.radians(roll_deg), barrel)


def _vote(votes: dict[int, float], track: int, value: float) -> None:
    votes[track] = value
    if len(votes) > _REMEMBERED_TRACKS:
        del votes[next(iter(votes))]


def _settled(votes: dict[int, float], ramp: tuple[float, float]) -> float:
    middle = statistics.median(votes.values() or [0.0])
    return middle * min(max((abs(middle) - ramp[0]) / (ramp[1] - ramp[0]), 0), 1)


@kernel(fastmath=True, error_model="numpy")
def _path_of(places: np.ndarray, width_px: int) -> tuple[float, float, float, float]:
    """The slope of a path in the picture; the log of growth in each height of it; how far across it goes; and k.

    k is from a parabola through the log heights. With a true lens, those of a straight path lie nearly on a line.
    """
    xs = places[:, TRUNK_X] - places[:, TRUNK_X].mean()
    heights = places[:, BOTTOM] - places[:, TOP]
    logs, spread = np.log(heights), (xs * xs).sum() + 1e-9
    slope = (xs * (places[:, TOP] + places[:, BOTTOM])).sum() / 2 / spread
    bends = xs * xs - spread / len(xs) - xs * (xs**3).sum() / spread  # what of x² no line can follow
    barrel = -(bends * logs).sum() / ((bends * bends).sum() + 1e-9) * (width_px / 2) ** 2
    return slope, (xs * logs).sum() / spread * heights.mean(), xs.max() - xs.min(), barrel


@kernel(fastmath=True, error_model="numpy")
def _lean_of(mean_shape: np.ndarray) -> float:
    """Clockwise, in radians: of the line from the shins to the head."""
    middles = np.zeros(2)
    for end, rows in enumerate((mean_shape[:_HEAD_ROWS], mean_shape[-_SHIN_ROWS:])):
        middles[end] = (rows.sum(axis=0) * np.arange(WIDTH)).sum() / (rows.sum() + 1e-9)
    return math.atan2(middles[0] - middles[1], HEIGHT - (_HEAD_ROWS + _SHIN_ROWS) / 2)


@kernel(fastmath=True, error_model="numpy")
def _straightened(
    silhouettes: np.ndarray, places: np.ndarray, width_px: int, height_px: int, roll: float, barrel: float
) -> np.ndarray:
    """Each is drawn again where it belongs, by looking up where each point of it shows, and is then aligned again."""
    straight, measures, half_px = np.zeros_like(silhouettes), np.empty(MEASURE_COLUMNS), width_px / 2
    field = np.empty((HEIGHT + 2 * _MARGIN, WIDTH + 2 * _MARGIN), np.float32)
    turn = complex(math.cos(roll), math.sin(roll))
    for n in range(len(silhouettes)):
        # Points are complex, in half widths from the picture's middle.
        top, bottom = places[n, TOP], places[n, BOTTOM]
        middle = complex(places[n, TRUNK_X] - half_px, (top + bottom - height_px) / 2) / half_px
        shown_step = (bottom - top) / HEIGHT / half_px
        half_height = 0.5j * HEIGHT * shown_step
        head, feet = _undistorted(middle - half_height, barrel), _undistorted(middle + half_height, barrel)
        true_middle, true_step, shrink = _undistorted(middle, barrel), abs(feet - head) / HEIGHT, 1.0
        for y in range(field.shape[0]):
            for x in range(field.shape[1]):
                offset = complex(x + 0.5 - field.shape[1] / 2, y + 0.5 - field.shape[0] / 2)
                point = true_middle + true_step * turn * offset
                bend = barrel * (point.real**2 + point.imag**2)
                for _ in range(
                    1 if x else 3
                ):  # Newton's method for s + bend s³ = 1, from the last point's answer
                    shrink -= (shrink + bend * shrink**3 - 1) / (1 + 3 * bend * shrink**2)
                shown = (shrink * point - middle) / shown_step
                field[y, x] = _cover(silhouettes, n, shown.real + WIDTH / 2, shown.imag + HEIGHT / 2) - 0.5
        describe(field, (0.0, 0.0, 1.0), measures, straight[n])
    return straight


@kernel(fastmath=True)
def _undistorted(point: complex, barrel: float) -> complex:
    return point * (1 + barrel * (point.real**2 + point.imag**2))


@kernel(fastmath=True, inline="always")
def _cover(silhouettes: np.ndarray, n: int, x: float, y: float) -> float:
    """From 0 to 1, between a silhouette's pixels."""
    left, top, cover = math.floor(x - 0.5), math.floor(y - 0.5), 0.0
    for column in range(max(left, 0), min(left + 2, WIDTH)):
        for row in range(max(top, 0), min(top + 2, HEIGHT)):
            is_on = silhouettes[n, column] >> np.uint64(row) & _ONE
            cover += is_on * (1 - abs(x - 0.5 - column)) * (1 - abs(y - 0.5 - row))
    return cover
