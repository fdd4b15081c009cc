"""A rig from pairs of chessboard pictures."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaitid.workers.capture.stills import read_image
from gaitid.workers.common.display import displayable
from gaitid.workers.common.errors import InputError
from gaitid.workers.vision.head.rig import Lens, Pose, Rig

MIN_PAIRS = 5
MAX_ERROR_PX = 1.5


@dataclass(frozen=True)
class Board:
    corners: tuple[int, int]  # inner ones, across and down
    square_m: float

    @property
    def points_m(self) -> np.ndarray:
        down, across = np.mgrid[: self.corners[1], : self.corners[0]].reshape(2, -1)
        return (self.square_m * np.stack([across, down, 0 * across], axis=1)).astype(np.float32)

    def find_in_pair(self, left: Path, right: Path) -> tuple[tuple[int, int], np.ndarray | None]:
        """The pictures' size, and the corners (2, N, 2) if both show the whole board."""
        images = [displayable(read_image(path, cv2.IMREAD_ANYDEPTH)) for path in (left, right)]
        if images[0].shape != images[1].shape:
            raise InputError(f"{left} and {right} differ in size")
        a, b = map(self._find, images)
        size_px = images[0].shape[1], images[0].shape[0]
        if a is None or b is None:
            return size_px, None
        # A board looks the same upside down, so the two may have been numbered from opposite corners.
        return size_px, np.array([a, b if (a[-1] - a[0]) @ (b[-1] - b[0]) > 0 else b[::-1]])

    def _find(self, image: np.ndarray) -> np.ndarray | None:
        found, corners = cv2.findChessboardCorners(image, self.corners)
        if not found:
            return None
        grid = corners.reshape(self.corners[1], self.corners[0], 2)
        square_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        reach = int(np.clip(0.3 * square_px, 2, 11))  # a window that takes in the next corner is misled
        criteria = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 0.001)
        return cv2.cornerSubPix(image, corners, (reach, reach), (-1, -1), criteria).reshape(-1, 2)


def calibrate_rig(
    board: Board, size_px: tuple[int, int], pairs: list[np.ndarray]
) -> tuple[Rig, float, float]:
    """The rig, its RMS error in pixels, and how far the boards that it measures are from true, in mm."""
    if len(pairs) < MIN_PAIRS:
        across, down = board.corners
        raise InputError(
            f"a board of {across}x{down} inner corners shows in {len(pairs)} pairs; {MIN_PAIRS} are needed"
        )
    models, (left, right) = [board.points_m] * len(pairs), (list(side) for side in np.swapaxes(pairs, 0, 1))
    guesses = [
        cv2.calibrateCamera(models, side, size_px, np.eye(3), np.zeros(5))[1:3] for side in (left, right)
    ]
    error_px, matrix_1, distortion_1, matrix_2, distortion_2, rotation, translation, *_ = cv2.stereoCalibrate(
        models, left, right, *guesses[0], *guesses[1], size_px, flags=cv2.CALIB_USE_INTRINSIC_GUESS
    )
    if error_px > MAX_ERROR_PX:
        raise InputError(
            f"the error is {error_px:.1f} px; were the two pictures of each pair taken at the same moment?"
        )
    lenses = (
        Lens(m.tolist(), d.ravel().tolist()) for m, d in ((matrix_1, distortion_1), (matrix_2, distortion_2))
    )
    rig = Rig(size_px, next(lenses), next(lenses), Pose.of(rotation, translation))
    return (
        rig,
        error_px,
        float(np.sqrt(np.mean([board_error_mm(board, measured(rig, pair)) ** 2 for pair in pairs]))),
    )


def measured(rig: Rig, pair: np.ndarray) -> np.ndarray:
    """Corners (2, N, 2) as points (N, 3) in the left camera's frame."""
    rays = [
        cv2.undistortPoints(corners[:, None].astype(float), np.array(lens.matrix), np.array(lens.distortion))
        for corners, lens in zip(pair, (rig.left, rig.right), strict=True)
    ]
    right = np.c_[rig.left_to_right.rotation, rig.left_to_right.translation_m]
    points = cv2.triangulatePoints(np.eye(3, 4), right, rays[0].reshape(-1, 2).T, rays[1].reshape(-1, 2).T)
    return (points[:3] / points[3]).T


def located(board: Board, rig: Rig, pair: np.ndarray) -> np.ndarray:
    """(2, N, 3): the board as each camera alone places it, in the left one's frame.

    Its known shape fixes its tilt far better than the two cameras' small difference in view does.
    """
    placed = []
    for corners, lens, pose in zip(
        pair, (rig.left, rig.right), (None, rig.left_to_right.inverse()), strict=True
    ):
        _, turn, shift = cv2.solvePnP(
            board.points_m, corners, np.array(lens.matrix), np.array(lens.distortion)
        )
        own = Pose.of(cv2.Rodrigues(turn)[0], shift)
        own = own.then(pose) if pose else own
        placed.append(board.points_m @ np.transpose(own.rotation) + own.translation_m)
    return np.array(placed)


def board_error_mm(board: Board, points_m: np.ndarray) -> float:
    """RMS distance from the true board, laid on the points as well as it goes."""
    from scipy.spatial.transform import Rotation

    centred = (each - each.mean(axis=0) for each in (points_m, board.points_m.astype(float)))
    return float(1000 * Rotation.align_vectors(*centred)[1] / np.sqrt(len(points_m)))


def with_left_first(rig: Rig) -> Rig:
    """The same rig, with its cameras exchanged if the first is really the right-hand one."""
    if rig.left_to_right.origin_m[0] > 0:
        return rig
    return Rig(rig.size_px, rig.right, rig.left, rig.left_to_right.inverse())
