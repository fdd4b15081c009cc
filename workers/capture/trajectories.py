"""Head trajectories in CSV files, as programs and spreadsheets write them."""

import csv
import math
import re
from array import array
from pathlib import Path

import numpy as np

from gaitid.workers.common.errors import InputError
from gaitid.workers.common.spreadsheets import table_in

MAX_BYTES = 256 << 20
HEAD_HEIGHTS_M = (0.8, 2.4)
_COLUMNS = ["t", "x", "y", "z"]
# A missing value, as people, R, pandas and databases spell it. Spreadsheets' errors, such as #N/A, begin with #.
_MISSING = re.compile(
    r"n[./]?a\.?|<na>|nat|null|none|nil|missing|\\N|[-\N{EN DASH}\N{EM DASH}.?]+|#\D.*|-?1\.#(ind|qnan)0*|-?nan\(ind\)",
    re.IGNORECASE,
)


def read_trajectory(path: Path) -> np.ndarray:
    """Rows of (t, x, y, z) in seconds from the first and in metres. Rows where the head was lost are left out."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if not 0 < path.stat().st_size <= MAX_BYTES:
        raise InputError(f"{path}: the file is empty, or over {MAX_BYTES >> 20} MB")
    try:
        samples = _numbers(path)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}") from error
    samples = samples[np.isfinite(samples).all(axis=1) & samples[:, 1:].any(axis=1)]
    samples = (
        samples[np.unique(samples[:, 0], return_index=True)[1]] if _rises(samples, path) else samples[::-1]
    )
    samples[:, 0] -= samples[0, 0]
    _check_units(samples, path)
    return samples


def _numbers(path: Path) -> np.ndarray:
    values = array("d")
    # Anything but ASCII can only be in a title or a note, so its encoding does not matter.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        names, rows = table_in(file, path, _COLUMNS, _column_of)
        places = [names.index(column) for column in _COLUMNS]
        for where, row in rows:
            cells = [row[place] for place in places]
            are_units = not (values or re.search(r"\d", "".join(cells)))
            if are_units or row[0].startswith("#") or not any(cells[1:]):
                continue
            try:
                values.extend([_number(cell) for cell in cells])
            except ValueError:
                raise InputError(f"{where}: t, x, y and z must be numbers, not {str(cells)[:80]}") from None
    return np.frombuffer(values).reshape(-1, 4)


def _number(cell: str) -> float:
    if not cell or _MISSING.fullmatch(cell):
        return math.nan
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _column_of(heading: str) -> str:
    """Less its unit."""
    name = re.split(r"[\s_(\[]", heading)[0]
    return "t" if name in ("time", "timestamp") else name


def _rises(samples: np.ndarray, path: Path) -> bool:
    steps_s = np.diff(samples[:, 0])
    if not steps_s.any():
        raise InputError(f"{path}: holds fewer than two positions")
    if (steps_s < 0).all():
        return False
    if steps_s.min() < -0.2:
        raise InputError(f"{path}: t goes back after {samples[steps_s.argmin(), 0]:g}; a file holds one walk")
    return True


def _check_units(samples: np.ndarray, path: Path) -> None:
    step_s = np.median(np.diff(samples[:, 0]))
    if step_s > 0.25:
        raise InputError(
            f"{path}: rows are {step_s:g} s apart; t must be in seconds, at 4 rows a second or more"
        )
    low, middle, high = np.percentile(samples[:, 1:], [10, 50, 90], axis=0)
    is_level = (middle > HEAD_HEIGHTS_M[0]) & (middle < HEAD_HEIGHTS_M[1]) & (high - low < 0.4)
    if middle[2] > 3 * HEAD_HEIGHTS_M[1] and high[2] - low[2] < 0.25 * middle[2] and not is_level.any():
        raise InputError(
            f"{path}: z is about {middle[2]:.0f}; give positions in metres, not millimetres or centimetres"
        )
    # A head bobs twice for each sway, which tells a height from a sideways place that looks like one.
    up = max(
        np.flatnonzero(is_level).tolist(),
        key=lambda axis: _pace_hz(samples, axis + 1) * (1.3 if axis == 2 else 1),
        default=None,
    )
    if up is None:
        raise InputError(
            f"{path}: z runs from {low[2]:.2f} to {high[2]:.2f}; it must be the head's height in metres, z up"
        )
    if up != 2:
        raise InputError(f"{path}: {'xy'[up]} looks like the head's height; the up axis must be z")


def _pace_hz(samples: np.ndarray, column: int) -> float:
    values = np.interp(np.arange(0, min(samples[-1, 0], 30) + 0.2, 0.1), samples[:, 0], samples[:, column])
    rises = np.diff(values)
    return 0.02 * (30 + int(np.abs(np.fft.rfft(rises - rises.mean(), 500))[30:150].argmax()))
