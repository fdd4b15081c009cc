"""The calibrate commands."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gaitid.service.cli.common import Options, command, note, progress
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from gaitid.service.calibration.chessboard import Board
    from gaitid.workers.vision.head.rig import Rig

app = typer.Typer(help="Calibrate a stereo rig, its floor, a thermal camera's floor, or a model's decision.")

Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Corners = Annotated[str, typer.Option(help="The chessboard's inner corners, across and down.")]
SquareMm = Annotated[float | None, typer.Option(min=1, max=1000, help="The side of one of its squares.")]


@command(app, "calibrate rig left/ right/ --board 9x6 --square-mm 60 -o rig.yaml")
def rig(
    options: Options,
    left: Annotated[Path, typer.Argument(help="The left camera's chessboard pictures.")],
    right: Annotated[Path, typer.Argument(help="The right camera's, numbered alike.")],
    board: Corners = "9x6",
    square_mm: SquareMm = None,
    output: Output = Path("rig.yaml"),
) -> None:
    """Calibrate a rig from chessboard pairs."""
    from gaitid.service.calibration.chessboard import calibrate_rig

    chessboard = _board(board, square_mm)
    size_px, pairs = _corners(chessboard, left, right)
    found, error_px, error_mm = calibrate_rig(chessboard, size_px, pairs)
    _save_rig(
        options, found, output, pairs=len(pairs), error_px=round(error_px, 3), error_mm=round(error_mm, 2)
    )


@command(app, "calibrate import intrinsics.yml extrinsics.yml --size 640x480 --unit mm", name="import")
def import_files(
    options: Options,
    files: Annotated[
        list[Path],
        typer.Argument(
            help="OpenCV's intrinsics and extrinsics, ROS's left and right, or Kalibr's camchain."
        ),
    ],
    size: Annotated[
        str | None, typer.Option(help="One camera's picture, where the files do not say.")
    ] = None,
    unit: Annotated[
        Literal["m", "cm", "mm"] | None, typer.Option(help="Of their lengths. ROS's is m.")
    ] = None,
    output: Output = Path("rig.yaml"),
) -> None:
    """Convert a calibration made with OpenCV, ROS or Kalibr."""
    from gaitid.service.calibration.foreign import METRES_PER, import_rig

    found = import_rig(
        files, _two_numbers(size, "--size") if size else None, METRES_PER[unit] if unit else None
    )
    _save_rig(options, found, output)


@command(app, "calibrate floor rig.yaml --height-m 3 --tilt-deg 25")
def floor(
    options: Options,
    rig_file: Annotated[Path, typer.Argument(help="Updated in place.")],
    height_m: Annotated[float | None, typer.Option(min=1, max=15, help="Of the left camera.")] = None,
    tilt_deg: Annotated[float | None, typer.Option(min=-10, max=80, help="Down from level.")] = None,
    roll_deg: Annotated[
        float, typer.Option(min=-30, max=30, help="Positive if its right side is lower.")
    ] = 0,
    pictures: Annotated[
        tuple[Path, Path] | None,
        typer.Option(help="Left and right pictures, or folders of them, of a board on the floor."),
    ] = None,
    board: Corners = "9x6",
    square_mm: SquareMm = None,
) -> None:
    """Tell a rig where the floor is: from its height and tilt, or from a board laid on the floor."""
    import numpy as np

    from gaitid.service.calibration import floor
    from gaitid.service.calibration.chessboard import board_error_mm, located, measured
    from gaitid.workers.common import strict_yaml
    from gaitid.workers.vision.head.rig import load_rig

    found = load_rig(rig_file)
    if pictures and height_m is None and tilt_deg is None:
        chessboard = _board(board, square_mm)
        size_px, pairs = _corners(chessboard, *pictures)
        if size_px != found.size_px:
            raise InputError(
                "the pictures are {}x{}, but the calibration is for {}x{}".format(*size_px, *found.size_px)
            )
        if not pairs:
            raise InputError(f"no board of {board} inner corners shows in both pictures")
        boards_m = [measured(found, pair) for pair in pairs]
        if any((points_m[:, 2] < 0).any() for points_m in boards_m):
            raise InputError("the left and right pictures are swapped")
        if (
            worst_mm := max(board_error_mm(chessboard, points_m) for points_m in boards_m)
        ) > 500 * chessboard.square_m:
            raise InputError(
                f"the board measures {worst_mm:.0f} mm out; check --square-mm, and that no pair is swapped"
            )
        found.floor_to_left, error_mm = floor.from_boards(
            np.array([located(chessboard, found, pair) for pair in pairs])
        )
    elif not pictures and height_m is not None and tilt_deg is not None:
        found.floor_to_left, error_mm = floor.from_height_and_tilt(height_m, tilt_deg, roll_deg)
    else:
        raise InputError("give --height-m and --tilt-deg, or --pictures LEFT RIGHT")
    found.calibrated = datetime.now().isoformat()
    strict_yaml.save(rig_file, found)
    height_m, tilt_deg = floor.height_and_tilt(found.floor_to_left)
    record = {"height_m": round(height_m, 3), "tilt_deg": round(tilt_deg, 2), "error_mm": round(error_mm, 1)}
    options.table([{"rig": str(rig_file), **record}])


@command(app, "calibrate thermal --size 320x240 40,200=-2,3 280,200=2,3 250,150=2,6 70,150=-2,6")
def thermal(
    options: Options,
    points: Annotated[
        list[str],
        typer.Argument(help="Four or more of PIXEL_X,PIXEL_Y=FLOOR_X,FLOOR_Y, in the rig's metres."),
    ],
    size: Annotated[str, typer.Option(help="The camera's picture.")],
    output: Output = Path("floor.yaml"),
) -> None:
    """Calibrate a single camera to the floor, so that its tracks and a rig's are joined by position."""
    import numpy as np

    from gaitid.service.calibration.floor import floor_map
    from gaitid.workers.common import strict_yaml

    for point in points:
        if not re.fullmatch(r"{0},{0}={0},{0}".format(r" *-?\d+(\.\d+)? *"), point):
            raise InputError(f"{point!r} is not a point like 40,200=-2,3.5")
    numbers = np.array([re.split("[,=]", point) for point in points], float)
    found, error_mm = floor_map(_two_numbers(size, "--size"), numbers[:, :2].copy(), numbers[:, 2:].copy())
    found.calibrated = datetime.now().isoformat()
    strict_yaml.save(output, found)
    options.table([{"floor": str(output), "points": len(points), "error_mm": round(error_mm, 1)}])


def _two_numbers(text: str, option: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,4}) *[xX\N{MULTIPLICATION SIGN}] *(\d{1,4})", text)
    if not found or min(map(int, found.groups())) < 3:
        raise InputError(f"{option} takes two numbers from 3 up with an x between them, not {text!r}")
    return int(found[1]), int(found[2])


@command(app, "calibrate decision --model site-model.npz -o calibrated.npz")
def decision(options: Options, output: Output) -> None:
    """Fit the numbers that turn a model's scores into names, on simulated people. `train` does this itself.

    --model may also be an ONNX network that takes silhouettes as OpenGait's do.
    """
    import msgspec

    from gaitid.service.lab.decision.build import save_calibrated
    from gaitid.workers.matching.model import Model, arrays_round

    path = options.config.matching.model_path
    arrays = arrays_round(path) if path and path.suffix.lower() == ".onnx" else Model(path).arrays
    note("Simulating sites; this takes a minute or two.")
    calibration = save_calibrated(arrays, None, output)
    options.emit({"model": str(output), **msgspec.to_builtins(calibration)}, f"wrote {output}: {calibration}")


def _board(corners: str, square_mm: float | None) -> Board:
    from gaitid.service.calibration.chessboard import Board

    if square_mm is None:
        raise InputError("give the side of the board's squares with --square-mm")
    return Board(_two_numbers(corners, "--board"), square_mm / 1000)


def _corners(board: Board, left: Path, right: Path) -> tuple[tuple[int, int], list[np.ndarray]]:
    from gaitid.workers.capture.stills import image_files

    if left.is_dir():
        lefts, rights = (
            {tuple(re.findall(r"\d+", f.stem)[-1:]) or f.stem: f for f in image_files(side)}
            for side in (left, right)
        )
        files = [(lefts[number], rights[number]) for number in lefts if number in rights]
    else:
        files = [(left, right)]
    found = [board.find_in_pair(*pair) for pair in progress(files, "Finding the board")]
    if len({size_px for size_px, _ in found}) != 1:
        raise InputError(f"{left} and {right} need pictures of one size, numbered alike")
    return found[0][0], [corners for _, corners in found if corners is not None]


def _save_rig(options: Options, found: Rig, output: Path, **errors: Any) -> None:
    from gaitid.service.calibration.chessboard import with_left_first
    from gaitid.workers.common import strict_yaml

    ordered = with_left_first(found)
    strict_yaml.save(output, ordered)
    swapped = ordered is not found
    options.table(
        [{"rig": str(output), "baseline_m": round(found.baseline_m, 4), "swapped": swapped, **errors}]
    )
    if swapped:
        note("The first camera is the right-hand one. Frames in that order need swap.")
    note(f"Next: gaitid calibrate floor {output} --height-m H --tilt-deg T")
